"""Cut Markdown into rules, each with the headings and the lead-in that give it its meaning."""

import re
import textwrap
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from terragraph.thesaurus.markdown_reader import plain_text

# Quotes are read as plain paragraphs: the parser takes quadratic time over many of them.
_BLOCKS = MarkdownIt("commonmark").disable(["blockquote", "inline", "text_join"]).enable("table")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*")
_LABEL = re.compile(r"(?:\*\*|__)[^\n]{1,80}(?:\*\*|__):?|(?:[A-Z][\w/-]*(?: and | |$)){1,6}")
_BOLD_LINE = re.compile(r"(\*\*|__)(?:(?!\1)[^\n]){1,80}\1:?")
_POINTS_AHEAD = re.compile(r"(?i)\b(?:following|below|these|follows)\b")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z*`])")
_EXHIBITS = ("fence", "code_block", "table")
_MAX_LEAD_CHARACTERS = 300


class Rule(NamedTuple):
    text: str
    line: int
    headings: tuple[str, ...]


def rules_in(text: str, first_line: int = 1) -> list[Rule]:
    """Each list item with what is nested in it, and each paragraph, with its code or table."""
    outline = _Outline(text.split("\n"), first_line)
    for node in SyntaxTreeNode(_BLOCKS.parse(text)).children:
        outline.add(node)
    outline.close_headings(0)
    return [rule for rule in outline.rules if rule.text]


class _Outline:
    def __init__(self, lines: list[str], first_line: int) -> None:
        self.rules: list[Rule] = []
        self._lines = lines
        self._first_line = first_line
        self._headings: dict[int, str] = {}
        # The last block's kind and line, and the line that leads into the list being read.
        self._last, self._last_line, self._lead = "", 0, ""

    def add(self, node: SyntaxTreeNode) -> None:
        start, end = node.map or (0, 0)
        source = textwrap.dedent("\n".join(self._lines[start:end])).strip()
        if node.type == "hr" or (
            node.type == "html_block" and re.fullmatch(r"(?s)<!--.*-->", source)
        ):
            return
        is_after_text = self._last not in ("", "heading")
        if node.type == "heading":
            self.close_headings(level := int(node.tag[1]))
            self._headings[level], self._lead = plain_text(node.children[0].content), ""
        elif node.type.endswith("_list"):
            self._add_list(node)
        elif is_after_text and (node.type in _EXHIBITS or self._introduces()):
            # An indented block would lose its meaning as code without its indent.
            block = "\n".join(self._lines[start:end]).rstrip()
            self.rules[-1] = self.rules[-1]._replace(text=f"{self.rules[-1].text}\n\n{block}")
        else:
            self._add(source, start)
            self._lead = ""
        self._last, self._last_line = node.type, start

    def close_headings(self, level: int) -> None:
        """A heading with nothing under it, such as "Never force-push", is a rule itself."""
        if self._last == "heading" and level <= (deepest := max(self._headings)):
            heading = self._headings.pop(deepest)
            self._add(heading if len(heading.split()) > 1 else "", self._last_line)
        self._headings = {at: text for at, text in self._headings.items() if at < level}

    def _add(self, text: str, start: int) -> None:
        self.rules.append(Rule(text, self._first_line + start, tuple(self._headings.values())))

    def _introduces(self) -> bool:
        text = self.rules[-1].text if self._last == "paragraph" else ""
        return text.rstrip("*_").endswith((":", "：")) or bool(_LABEL.fullmatch(text))

    def _add_list(self, node: SyntaxTreeNode) -> None:
        """A lead-in, such as "Never:", goes with each item, which alone may mean the opposite."""
        if self._last == "paragraph":
            self._lead = self._take_lead()
        for item in node.children:
            start, end = item.map or (0, 0)
            rest = textwrap.dedent("\n".join(self._lines[start + 1 : end]))
            text = f"{_MARKER.sub('', self._lines[start], count=1)}\n{rest}".strip()
            if self._lead and text:
                text = f"{self._lead}\n- " + text.replace("\n", "\n  ")
            self._add(text, start)

    def _take_lead(self) -> str:
        """A long paragraph stays a rule, and lends only its bold label and its last sentence."""
        text = self.rules[-1].text
        last = _SENTENCE_END.split(text.rpartition("\n\n")[2])[-1]
        if not (self._introduces() or _POINTS_AHEAD.search(last)):
            return ""
        if len(text) <= _MAX_LEAD_CHARACTERS:
            return self.rules.pop().text
        label = _BOLD_LINE.match(text)
        return f"{label[0]} {last}" if label and last != text else last
