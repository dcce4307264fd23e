"""Write lines: plain into a pipe, and with emphasis and within the width on a terminal."""

import os
import re
from collections.abc import Iterable
from typing import Any, Self, TextIO, TypeAlias

import click

from terragraph.disk.files import is_terminal
from terragraph.model.text import visible

Style: TypeAlias = dict[str, Any]

PLAIN: Style = {}
BOLD: Style = {"bold": True}
DIM: Style = {"dim": True}
RED: Style = {"fg": "red"}
YELLOW: Style = {"fg": "yellow"}
_UUID = r"\b([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"


class Line(str):
    """As a string, it is its parts' text. One that `is_row` is cut to a terminal's width."""

    parts: tuple[tuple[str, Style], ...]
    is_row: bool

    def __new__(cls, *parts: tuple[str, Style], is_row: bool = False) -> Self:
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
            shown.append(click.style(text, **style) if style and has_colour and text else text)
        return "".join(shown)


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    # It takes 15 ms to load, which plain text need not pay.
    from wcwidth import wcwidth

    return sum(max(0, wcwidth(each)) for each in text)


def _cut(text: str, columns: int) -> str:
    if _columns(text) <= columns:
        return text
    while text and _columns(text) >= columns:
        text = text[:-1]
    return f"{text}…" if columns > 0 else text


def print_lines(lines: Iterable[str], stream: TextIO) -> None:
    if is_terminal(stream):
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
