"""Write lines: plain into a pipe, and with emphasis and within the width on a terminal."""

import os
import re
from collections.abc import Iterable
from typing import Self, TextIO
from unicodedata import combining, east_asian_width

from terragraph.model.text import visible

PLAIN, BOLD, DIM, RED, YELLOW = "", "1", "2", "31", "33"
_UUID = r"\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"


class Line(str):
    """As a string, it is its parts' text. One that `is_row` is cut to a terminal's width."""

    parts: tuple[tuple[str, str], ...]
    is_row: bool

    def __new__(cls, *parts: tuple[str, str], is_row: bool = False) -> Self:
        line = super().__new__(cls, "".join(text for text, _ in parts))
        line.parts, line.is_row = parts, is_row
        return line

    def on_terminal(self, width: int, has_colour: bool) -> str:
        shown, room = [], width
        for text, style in self.parts:
            # Eight digits name a memory, and a pipe gets the whole id.
            text = visible(re.sub(_UUID, r"\1", text) if style == DIM else text)
            if self.is_row:
                # However narrow the terminal, the labels leave room for some of the text.
                is_crowding = style == DIM and _columns(text) > 2 * room // 3
                text = _cut(text, 2 * room // 3 - 1) + " " if is_crowding else _cut(text, room)
                room -= _columns(text)
            shown.append(f"\x1b[{style}m{text}\x1b[0m" if style and has_colour and text else text)
        return "".join(shown)


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(each) in ("W", "F") else not combining(each) for each in text)


def _cut(text: str, columns: int) -> str:
    if _columns(text) <= columns:
        return text
    while text and _columns(text) >= columns:
        text = text[:-1]
    return text + "…" * (columns > 0)


def print_lines(lines: Iterable[str], stream: TextIO) -> None:
    if stream.isatty():
        width = os.get_terminal_size(stream.fileno()).columns or 80
        has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        has_colour &= os.name == "posix"
        safe = (
            e.on_terminal(width, has_colour) if isinstance(e, Line) else visible(e) for e in lines
        )
    else:
        safe = (visible(line) for line in lines)
    print_exactly("".join(line if line.endswith("\n") else line + "\n" for line in safe), stream)


def print_json_text(text: str, stream: TextIO) -> None:
    # JSON may leave these control characters raw, and a terminal obeys them.
    if not text.isascii() or "\x7f" in text:
        text = re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", text)
    print_exactly(text, stream)


def print_exactly(text: str, stream: TextIO) -> None:
    """As UTF-8 and with no change of line endings, whatever the locale."""
    if text:
        stream.buffer.write(text.encode(errors="replace"))
        stream.buffer.flush()
