"""Cut a memory into the passages that are ranked and injected, at Markdown's own boundaries.

A Markdown parser would add 15 ms to every capture, and only the starts of lines matter here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

Extent: TypeAlias = tuple[int, int]

# A text of this size is one passage, and a long block is cut into pieces of about this size.
PASSAGE_CHARACTERS = 450
_MOST_CHARACTERS = 1_200
_MAX_LEAD_CHARACTERS = 200
_BLOCK_START = r"(?:[-*+]|\d{1,3}[.)]) |\|"
_MAX_LABEL_CHARACTERS = 60
_POINTS_AHEAD = r"(?i)\b(?:following|follows|below|these)\b"
_FORBIDS = (
    r"(?i)\b(?:never|avoid|forbidden|prohibited|banned|(?:do|must|should) not|don.ts?|not allowed"
    r"|bad|wrong|deprecated|anti-?patterns?|mistakes)\b|[\u274c\U0001f6ab]"
)
_FENCE = r" *(`{3,}(?!.*`)|~{3,})(.*)"
_BREAKS = (r"\n", r"(?<=[.?!。])\s+", r"\s+")


class Passage(NamedTuple):
    """`text[start:end]`. `leads` are its headings, and the line that introduces its list."""

    start: int
    end: int
    leads: tuple[Extent, ...] = ()

    def read_from(self, text: str) -> str:
        return "\n".join(text[start:end] for start, end in (*self.leads, (self.start, self.end)))


def forbids(text: str) -> bool:
    """Whether what comes under it is likely to mean the opposite without it."""
    return bool(re.search(_FORBIDS, text))


def leads_into_list(text: str) -> bool:
    """Whether the items after it need it: it is a label, points ahead to them, or forbids them."""
    end = text.rstrip("*_")[-1:]
    is_label = end not in ".!?`)\u3002" and len(text) <= _MAX_LABEL_CHARACTERS
    return is_label or end in ":\uff1a" or forbids(text) or bool(re.search(_POINTS_AHEAD, text))


def passages_of(text: str) -> list[Passage]:
    """At least one. Only a block that is too long by itself is cut inside."""
    if len(text) <= PASSAGE_CHARACTERS:
        return [Passage(0, len(text))]
    found: list[Passage] = []
    headings: dict[int, Extent] = {}
    introduction: tuple[Extent, ...] = ()
    for start, end in _blocks(text):
        if level := _heading_level(text[start:end]):
            headings = {at: headings[at] for at in headings if at < level} | {level: (start, end)}
            introduction = ()
            continue
        leads = tuple(headings.values())
        is_member = re.match(_BLOCK_START, text[start : start + 6])
        last = found[-1] if found and not text[found[-1].end : start].strip() else None
        before = text[last.start : last.end] if last else ""
        is_introduced = before.rstrip("*_").endswith(":")
        if (
            last
            and not is_member
            and (is_introduced or _fence_after(text[start:end].split("\n")[0]))
        ):
            start, leads = found.pop().start, last.leads
        elif not is_member:
            introduction = ()
        elif last and _is_header(before) and len(before) <= _MAX_LEAD_CHARACTERS:
            introduction += (found.pop()[:2],)
        elif last and not introduction and (is_introduced or not re.match(_BLOCK_START, before)):
            sentence = max(gap.end() for gap in re.finditer(r"\A|[.?!]\s+", before))
            is_short = len(before) <= _MAX_LEAD_CHARACTERS
            if is_short and is_introduced:
                introduction = (found.pop()[:2],)
            elif leads_into_list(lead := before if is_short else before[sentence:]):
                introduction = ((last.end - len(lead), last.end),)
        leads = tuple(dict.fromkeys(leads + introduction))
        found += [Passage(*place, leads) for place in _pieces(text, start, end)]
    return found or [Passage(*place) for place in _pieces(text, 0, len(text))]


def _is_header(block: str) -> bool:
    return block[0] == "|" and _is_ruler(block.rpartition("\n")[2])


def _is_ruler(line: str) -> bool:
    return line[0] == "|" and not line.strip("|-: ")


def open_fence_in(text: str) -> str:
    """The marks that would close the code block in which the text ends, if it ends in one."""
    fence = ""
    for line in text.splitlines():
        fence = _fence_after(line, fence)
    return fence


def _fence_after(line: str, fence: str = "") -> str:
    """The marks of the code block that is open after the line, given the one before it."""
    if not (("```" in line or "~~~" in line) and (found := re.match(_FENCE, line))):
        return fence
    if not fence:
        return found[1]
    is_closing = found[1].startswith(fence) and not found[2].strip()
    return "" if is_closing else fence


def _heading_level(block: str) -> int:
    if len(block) > _MAX_LEAD_CHARACTERS:
        return 0
    title, _, underline = block.partition("\n")
    if _is_underline(underline) and not re.match(_BLOCK_START, title):
        return 1 if underline[0] == "=" else 2
    marks = len(block) - len(block.lstrip("#"))
    return marks if block[marks : marks + 1] == " " else 0


def _is_underline(line: str) -> bool:
    return len(line) > 1 and not (line.strip("=") and line.strip("-"))


def _blocks(text: str) -> Iterator[Extent]:
    """Headings, paragraphs, code, rows of tables, and list items with what is nested in them."""
    start = end = at = 0
    fence, is_open = "", False
    for line in text.splitlines(keepends=True):
        if content := line.rstrip():
            is_heading = not fence and _heading_level(content)
            goes_on = is_open and not (is_heading or re.match(_BLOCK_START, line))
            if not (fence or _is_ruler(content) or goes_on or line[0].isspace()):
                yield from [(start, end)] if end > start else []
                start = at
            was_in_code, fence = fence, _fence_after(content, fence)
            end = at + len(content)
            is_open = not (is_heading or was_in_code or _is_underline(content))
        else:
            is_open = False
        at += len(line)
    yield from [(start, end)] if end > start else []


def _pieces(text: str, start: int, end: int, breaks: tuple[str, ...] = _BREAKS) -> Iterator[Extent]:
    """At the ends of lines or, failing that, of sentences or words."""
    if end - start <= _MOST_CHARACTERS:
        yield start, end
    elif not breaks:
        starts = range(start, end, PASSAGE_CHARACTERS)
        yield from ((at, min(end, at + PASSAGE_CHARACTERS)) for at in starts)
    else:
        for gap in re.compile(breaks[0]).finditer(text, start, end):
            if gap.start() - start >= PASSAGE_CHARACTERS:
                yield from _pieces(text, start, gap.start(), breaks[1:])
                start = gap.end()
        yield from _pieces(text, start, end, breaks[1:]) if start < end else ()
