"""Instruction files such as CLAUDE.md, AGENTS.md and Cursor rules, as one memory for each rule."""

import re
import textwrap
from collections.abc import Generator, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from terragraph.formats.entry import Item, Skipped
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import without_private
from terragraph.model.text import snippet
from terragraph.thesaurus.markdown_reader import plain_text
from terragraph.thesaurus.markdown_text import split_front_matter, with_plain_markers

# Quotes are read as plain paragraphs: the parser takes quadratic time over many of them.
_BLOCKS = MarkdownIt("commonmark").disable(["blockquote", "inline", "text_join"])
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")
_INCLUDE = re.compile(r"@[~\w./-]+")
_LABEL = re.compile(r"(?:\*\*|__)[^\n]{1,80}(?:\*\*|__):?|(?:[A-Z][\w/-]*(?: and | |$)){1,6}")
# Cursor writes globs bare, and YAML would take the star of `*.py` for an alias.
_BARE_VALUE = re.compile(r"(?m)^(globs|description): *(?![\"'|>\s]|\[ *[\"'\]])(.+)$")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,])+")
_FIELD_WIDTH = 300


class Rule(NamedTuple):
    text: str
    line: int
    heading: str | None


def read_rules(path: str, name: str, text: str, paths: list[str]) -> Iterator[Item | Skipped]:
    """`name` is the file's name for provenance, and `paths` what its place says it applies to."""
    text = yield from public_part(path, text)
    head, separator, rest = text.partition("\n---") if text.startswith("---") else ("", "", text)
    quoted = _BARE_VALUE.sub(
        lambda line: f"{line[1]}: '{line[2].replace(chr(39), chr(39) * 2)}'", head
    )
    properties, body, first_line = split_front_matter(
        quoted + separator + rest, path, only_if_it_has=("globs", "paths", "description")
    )
    paths = _globs(properties.get("globs") or properties.get("paths")) or paths
    description = properties.get("description")
    for rule in rules_in(body, first_line):
        if _INCLUDE.fullmatch(rule.text):
            yield Skipped(f"{path}, line {rule.line}", "it includes another file; import that too")
        else:
            title = description if isinstance(description, str) else None
            yield rule_item(rule._replace(heading=rule.heading or title), path, name, paths)


def public_part(path: str, text: str) -> Generator[Skipped, None, str]:
    """A private part can span rules or sit in a heading, so it goes before the text is parsed."""
    text = with_plain_markers(text)
    try:
        public = without_private(text, keep_lines=True)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error} Nothing was imported.") from None
    if public != text:
        yield Skipped(f"a part of {path}", "it is marked <private>")
    return public


def rule_item(rule: Rule, path: str, name: str, paths: list[str]) -> Item:
    fields = {
        "content": rule.text,
        "title": rule.heading and snippet(rule.heading, _FIELD_WIDTH),
        "item_type": "Preference",
        "provenance": f"{name}:{rule.line}",
        "paths": paths,
        "details": {"file": name, "line": rule.line},
    }
    return Item(f"{path}, line {rule.line}", {k: v for k, v in fields.items() if v}, path)


def rules_in(text: str, first_line: int = 1) -> list[Rule]:
    """Each list item with what is nested in it, and each paragraph with the code it introduces."""
    lines = text.split("\n")
    rules: list[Rule] = []
    heading, last_kind, last_start = None, "heading", 0
    for node in SyntaxTreeNode(_BLOCKS.parse(text)).children:
        start, end = node.map or (0, 0)
        source = "\n".join(lines[start:end]).strip()
        introduces = last_kind == "paragraph" and (
            rules[-1].text.endswith(":") or bool(_LABEL.fullmatch(rules[-1].text))
        )
        if node.type == "hr" or (
            node.type == "html_block" and re.fullmatch(r"(?s)<!--.*-->", source)
        ):
            continue
        if node.type == "heading":
            heading = plain_text(node.children[0].content)
        elif node.type.endswith("_list"):
            lead_in = (
                rules.pop().text if introduces and len(rules[-1].text) <= _FIELD_WIDTH else None
            )
            rules += _items(node, lines, Rule(lead_in or "", first_line, heading))
        elif introduces or (node.type in ("fence", "code_block") and last_kind == "paragraph"):
            start = last_start
            rules[-1] = rules[-1]._replace(text="\n".join(lines[start:end]).strip())
        else:
            rules.append(Rule(source, first_line + start, heading))
        last_kind, last_start = node.type, start
    return [rule for rule in rules if rule.text]


def _items(node: SyntaxTreeNode, lines: list[str], template: Rule) -> Iterator[Rule]:
    """The template's text, such as "Never:", leads into each item: alone it may mean otherwise."""
    for item in node.children:
        start, end = item.map or (0, 0)
        rest = textwrap.dedent("\n".join(lines[start + 1 : end]))
        text = f"{_MARKER.sub('', lines[start], count=1)}\n{rest}".strip()
        if template.text and text:
            text = f"{template.text}\n- " + text.replace("\n", "\n  ")
        yield template._replace(text=text, line=template.line + start)


def _globs(value: object) -> list[str]:
    if isinstance(value, str):
        is_list = value.startswith("[") and value.endswith("]")
        value = _GLOB.findall(value[1:-1] if is_list else value)
    globs = value if isinstance(value, list) else []
    return [glob.strip() for glob in globs if isinstance(glob, str) and glob.strip()]
