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
_BREAKS = (r"\n", r"(?<=[.?!。])\s+", r"\s+")


class Passage(NamedTuple):
    """`text[start:end]`. `leads` are its headings, and the line that introduces its list."""

    start: int
    end: int
    leads: tuple[Extent, ...] = ()

    def read_from(self, text: str) -> str:
        return "\n".join(text[start:end] for start, end in (*self.leads, (self.start, self.end)))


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
        is_introduced = last is not None and text[last.end - 3 : last.end].rstrip("*_")[-1:] == ":"
        if last and not is_member and (is_introduced or _is_fence(text[start : start + 3])):
            start, leads = found.pop().start, last.leads
        elif not is_member:
            introduction = ()
        elif last and not introduction and (is_introduced or text[last.start] == "|"):
            is_short = last.end - last.start <= _MAX_LEAD_CHARACTERS
            introduction = (found.pop()[:2],) if is_short else _last_sentence(text, last)
        elif last and introduction and _is_header(text[last.start : last.end]):
            introduction += (found.pop()[:2],)
        leads = tuple(dict.fromkeys(leads + introduction))
        found += [Passage(*place, leads) for place in _pieces(text, start, end)]
    return found or [Passage(*place) for place in _pieces(text, 0, len(text))]


def _is_header(block: str) -> bool:
    return block[0] == "|" and _is_ruler(block.rpartition("\n")[2])


def _is_ruler(line: str) -> bool:
    return line[0] == "|" and not line.strip("|-: ")


def _last_sentence(text: str, passage: Passage) -> tuple[Extent, ...]:
    """Of a long introduction. A wide table's header is too long to repeat."""
    start = max(text.rfind(each, passage.start, passage.end) for each in (". ", ".\n")) + 2
    is_short = start > passage.start and passage.end - start <= _MAX_LEAD_CHARACTERS
    return ((start, passage.end),) if is_short and text[passage.start] != "|" else ()


def open_fence_in(text: str) -> str:
    """The marks that would close the code block in which the text ends, if it ends in one."""
    fences = [line.lstrip()[:3] for line in text.splitlines() if _is_fence(line)]
    return fences[-1] if len(fences) % 2 else ""


def _heading_level(block: str) -> int:
    marks = len(block) - len(block.lstrip("#"))
    return marks if block[marks : marks + 1] == " " and len(block) <= _MAX_LEAD_CHARACTERS else 0


def _is_fence(line: str) -> bool:
    return line.lstrip().startswith(("```", "~~~"))


def _blocks(text: str) -> Iterator[Extent]:
    """Headings, paragraphs, code, rows of tables, and list items with what is nested in them."""
    start = end = at = 0
    is_in_code, is_open = False, False
    for line in text.splitlines(keepends=True):
        if content := line.rstrip():
            is_heading = not is_in_code and _heading_level(content)
            goes_on = is_open and not (is_heading or re.match(_BLOCK_START, line))
            if not (is_in_code or _is_ruler(content) or goes_on or line[0].isspace()):
                yield from [(start, end)] if end > start else []
                start = at
            is_in_code ^= _is_fence(line)
            end, is_open = at + len(content), not (is_heading or _is_fence(line))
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
