"""Cut Markdown into rules, each with the headings and the lead-in that give it its meaning."""

import re
import textwrap
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from terragraph.model.passages import forbids, leads_into_list
from terragraph.thesaurus.markdown_reader import plain_text

# Quotes are read as plain paragraphs: the parser takes quadratic time over many of them.
_BLOCKS = MarkdownIt("commonmark").disable(["blockquote", "inline", "text_join"]).enable("table")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")
_LABEL = re.compile(r"(?:\*\*|__)[^\n]{1,80}(?:\*\*|__):?|(?:[A-Z][\w/-]*(?: and | |$)){1,6}")
_BOLD_LINE = re.compile(r"(\*\*|__)(?:(?!\1)[^\n]){1,80}\1:?")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z*`])")
# A tag alone on its line, or the start of a fold, encloses rules as a heading does.
_TAG_LINE = re.compile(
    r"(?s)<(?P<closes>/?)(?P<name>[\w-]{2,40})[^<>]{0,100}>(?:\s*<summary>(?P<summary>.*)</summary>)?"
)
_EXHIBITS = ("fence", "code_block", "table")
_LAYOUT_TAGS = ("details", "div", "center", "section")
_MAX_LEAD_CHARACTERS = 300


class Rule(NamedTuple):
    text: str
    line: int
    headings: tuple[str, ...]


def rules_in(text: str, first_line: int = 1) -> list[Rule]:
    """Each list item with what is nested in it, and each paragraph, with its code or table."""
    outline = _Outline(text, first_line)
    for node in SyntaxTreeNode(_BLOCKS.parse(text)).children:
        outline.add(node)
    outline.close_headings(0)
    return [rule for rule in outline.rules if rule.text]


class _Outline:
    def __init__(self, text: str, first_line: int) -> None:
        self.rules: list[Rule] = []
        self._lines = text.split("\n")
        self._closed_tags = set(re.findall(r"</([\w-]+)>", text))
        self._first_line = first_line
        self._headings: dict[int, str] = {}
        self._tags: dict[str, str] = {}
        self._last, self._last_line = "", 0
        # What leads into the list being read, and into the labelled lists of which it is one.
        self._lead = self._outer_lead = ""

    def add(self, node: SyntaxTreeNode) -> None:
        start, end = node.map or (0, 0)
        source = textwrap.dedent("\n".join(self._lines[start:end])).strip()
        if node.type == "hr" or re.fullmatch(r"(?s)<!--.*-->", source):
            return
        kind = node.type
        if node.type == "heading":
            self.close_headings(level := int(node.tag[1]))
            self._headings[level] = plain_text(node.children[0].content)
            self._lead = self._outer_lead = ""
        elif node.type.endswith("_list"):
            self._add_list(node)
        elif (tag := _TAG_LINE.fullmatch(source)) and tag["name"] in self._closed_tags:
            label = tag["summary"] or ("" if tag["name"] in _LAYOUT_TAGS else tag["name"])
            self._tags[tag["name"]] = plain_text(label).replace("_", " ")
            self._lead = self._outer_lead = kind = ""
        else:
            self._add_block(node, source)
        self._tags = {name: e for name, e in self._tags.items() if f"</{name}>" not in source}
        self._last, self._last_line = kind, start

    def _add_block(self, node: SyntaxTreeNode, source: str) -> None:
        start, end = node.map or (0, 0)
        before = self.rules[-1].text if self._last not in ("", "heading") else ""
        is_label = bool(_BOLD_LINE.fullmatch(source))
        if is_label and self._introduces() and len(before) <= _MAX_LEAD_CHARACTERS:
            self._outer_lead = self.rules.pop().text
        elif before and (node.type in _EXHIBITS or self._goes_on(source)):
            if self._introduces() and forbids(before):
                self._lead = _SENTENCE_END.split(before)[-1]
            # An indented block would lose its meaning as code without its indent.
            block = "\n".join(self._lines[start:end]).rstrip()
            self.rules[-1] = self.rules[-1]._replace(text=f"{before}\n\n{block}")
            return
        self._lead, self._outer_lead = "", self._outer_lead if is_label else ""
        self._add(f"{self._outer_lead}\n{source}".strip(), start)

    def _goes_on(self, paragraph: str) -> bool:
        """Nothing shows where a bare "Never:" ends, so all that follows it stays together."""
        if self._last != "paragraph" or self._introduces():
            return self._introduces()
        first = self.rules[-1].text.partition("\n\n")[0]
        is_open = first.rstrip("*_").endswith(":") and len(first.split()) <= 3 and forbids(first)
        return is_open and not leads_into_list(paragraph)

    def close_headings(self, level: int) -> None:
        """A heading with nothing under it, such as "Never force-push", is a rule itself."""
        if self._last == "heading" and level <= (deepest := max(self._headings)):
            heading = self._headings.pop(deepest)
            self._add(heading if len(heading.split()) > 1 else "", self._last_line)
        self._headings = {at: text for at, text in self._headings.items() if at < level}

    def _add(self, text: str, start: int) -> None:
        self.rules.append(
            Rule(text, self._first_line + start, (*self._headings.values(), *self._tags.values()))
        )

    def _introduces(self) -> bool:
        text = self.rules[-1].text if self._last == "paragraph" else ""
        return text.rstrip("*_").endswith((":", "：")) or bool(
            _LABEL.fullmatch(text.rpartition("\n")[2] if self._outer_lead else text)
        )

    def _add_list(self, node: SyntaxTreeNode) -> None:
        """A lead-in, such as "Never:", goes with each item, which alone may mean the opposite."""
        if self._last == "paragraph":
            self._lead = self._take_lead()
        for item in node.children:
            start, end = item.map or (0, 0)
            rest = textwrap.dedent("\n".join(self._lines[start + 1 : end]))
            text = f"{_MARKER.sub('', self._lines[start], count=1)}\n{rest}".strip()
            is_label = text.rstrip("*_").endswith(":") and "\n" not in text and forbids(text)
            if is_label and item.next_sibling:
                self._lead = text
                continue
            if self._lead and text:
                text = f"{self._lead}\n- " + text.replace("\n", "\n  ")
            self._add(text, start)

    def _take_lead(self) -> str:
        """A long paragraph stays a rule, and lends only its bold label and its last sentence."""
        text = self.rules[-1].text
        last = _SENTENCE_END.split(paragraph := text.rpartition("\n\n")[2])[-1]
        is_short = len(text) <= _MAX_LEAD_CHARACTERS
        if not (self._introduces() or leads_into_list(paragraph if is_short else last)):
            return ""
        if is_short:
            return self.rules.pop().text
        label = _BOLD_LINE.match(text)
        return f"{label[0]} {last}" if label and last != text else last
