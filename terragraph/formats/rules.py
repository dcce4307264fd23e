"""Instruction files such as CLAUDE.md, AGENTS.md and Cursor rules, as one memory for each rule."""

import re
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple

from terragraph.formats.entry import Item, Routine, Skipped
from terragraph.formats.front_matter import Document, document_of
from terragraph.formats.outline import Rule, rules_in
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import without_private
from terragraph.model.passages import forbids
from terragraph.model.text import HEADING_DIVIDER, MAX_TITLE_CHARACTERS, snippet
from terragraph.thesaurus.markdown_text import with_plain_markers

_CODE = re.compile(r"(?s)(`{1,9}|~~~).*?\1")
_INCLUDE = re.compile(r"(?<![^\s(])@((?:[~\w./-]|\\ )*\w)")
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,])+")
_EVERY_FILE = ("*", "**", "**/*")
_HOSTS = r"(?:claude|codex|gemini|copilot|cursor|cline|windsurf|agents?|assistants?)"
# A title that only says what the file is would keep apart two copies of one rule.
_FILE_LABEL = re.compile(
    rf"(?i)(?:(?:{_HOSTS}|ai|code|coding|github|local|md|repository|project|for|rules|"
    r"instructions|guidelines|guide)\b\W*){1,8}"
)
_FILE_NAME = re.compile(r"\A(?:AGENTS|CLAUDE|GEMINI)\.md\s*[:\u2013\u2014-]\s*(?=\S)")
_BOILERPLATE = re.compile(
    rf"(?i)\Athis (?:file|document) (?:provides|contains|gives) (?:\w+ ){{0,2}}?"
    rf"(?:guidance|instructions|guidelines|context) (?:to|for) [^\n]{{0,40}}?\b{_HOSTS}\b"
    r"(?:[^.\n]|\.(?=\S)){0,150}(?:\.|\Z)\s*"
)
_STATUS = r"(?:accepted|proposed|draft|approved|rejected|deprecated|active)"
_NO_RULE = re.compile(
    r"(?i)(?:\W{0,4}(?:date|created|(?:last )?(?:updated|modified|reviewed))[*_]*:[*_ ]*"
    r"(?:[\d./-]{6,10}|(?:\d\d? )?\w+ (?:\d\d?, )?\d{4})[*_.\s]*"
    rf"|\W{{0,4}}(?:status[*_]*:[*_ ]*)?{_STATUS}[*_.\s]*"
    r"|(?:table of )?contents:?\s*"
    # A link within the page, and a badge.
    r"|(?:[-*] |\d+\. )?\[[^]\n]*\]\(#[^)\n]*\)\s*"
    r"|\[?!\[[^]\n]*\]\([^)\n]*\)(?:\]\([^)\n]*\))?\s*)++"
)


class Include(NamedTuple):
    """An `@path` that brings another file in. One that `is_alone` on its line must be a file."""

    target: str
    place: str
    paths: list[str]
    is_alone: bool
    # The headings and lead-in above it that forbid what the included file lists.
    forbidding: tuple[str, ...]


def read_rules(
    path: str, name: str, text: str, folder: str = "", by: Include | None = None
) -> Iterator[Item | Skipped | Include]:
    """`name` is for provenance. It covers `folder`, unless it is included `by` another file."""
    document = document_of((yield from public_part(path, text)))
    paths = _scope(document, folder) or (by.paths if by else [])
    tags, description = document.take_tags(), document.properties.get("description")
    about = (description,) if isinstance(description, str) else ()
    for rule in rules_in(document.body, document.first_line):
        above = filter(forbids, about) if rule.headings else about
        rule = rule._replace(headings=(*(by.forbidding if by else ()), *above, *rule.headings))
        place, prose = f"{path}, line {rule.line}", _CODE.sub("code", rule.text)
        is_alone = not (words := _INCLUDE.sub("", prose).strip())
        forbidding = tuple(filter(forbids, (*rule.headings, words.strip("-\n "))))
        for target in _INCLUDE.findall(prose):
            yield Include(target.replace("\\ ", " "), place, paths, is_alone, forbidding)
        rule = rule._replace(text=_BOILERPLATE.sub("", rule.text))
        if not rule.text or _NO_RULE.fullmatch(rule.text):
            yield Routine(place, "it is about the file, and is no rule")
        elif not is_alone:
            fields = rule_fields(rule, name)
            fields["details"] |= document.details()
            yield Item(place, {**fields, "paths": paths, "tags": tags}, path)


def public_part(path: str, text: str) -> Generator[Skipped, None, str]:
    """A private part can span rules or sit in a heading, so it goes before the text is parsed."""
    text = with_plain_markers(text)
    try:
        public = without_private(text, keep_lines=True)
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None
    if public != text:
        yield Skipped(f"a part of {path}", "it is marked <private>")
    return public


def rule_fields(rule: Rule, name: str) -> dict[str, Any]:
    headings = [each for each in rule.headings if each]
    headings = headings[1:] if headings and _FILE_LABEL.fullmatch(headings[0]) else headings
    headings[:1] = [_FILE_NAME.sub("", each) for each in headings[:1]]
    # Any heading may be the one that forbids, so a long path shortens each and drops none.
    width = MAX_TITLE_CHARACTERS
    if len(HEADING_DIVIDER.join(headings)) > width:
        width = width // len(headings) - len(HEADING_DIVIDER)
    return {
        "content": rule.text,
        "title": HEADING_DIVIDER.join(snippet(each, width) for each in headings),
        "item_type": "Preference",
        "provenance": f"{name}:{rule.line}",
        "details": {"file": name, "line": rule.line},
    }


def _scope(document: Document, folder: str) -> list[str]:
    """The globs of a file in a subfolder start at that folder."""
    given = [document.properties.pop(key, None) for key in ("globs", "paths", "applyto")]
    globs = [glob for value in given for glob in _globs(value)]
    is_always = str(document.properties.get("alwaysapply")).casefold() == "true"
    if is_always or document.properties.get("trigger") == "always_on" or {*globs} & {*_EVERY_FILE}:
        globs = []
    if not folder:
        return globs
    within = (glob if "/" in glob else f"**/{glob}" for glob in globs or ["./**"])
    return [
        glob if glob.startswith(f"{folder}/") else f"{folder}/{glob.removeprefix('./').lstrip('/')}"
        for glob in within
    ]


def _globs(value: object) -> list[str]:
    if isinstance(value, str):
        is_list = value.startswith("[") and value.endswith("]")
        value = _GLOB.findall(value[1:-1] if is_list else value)
    globs = value if isinstance(value, list) else []
    return [glob for each in globs if isinstance(each, str) and (glob := each.strip(" \"'"))]
