"""One run of the command line: its global options, its handle, and how it replies."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from time import monotonic
from typing import Any

import orjson

import terragraph
from terragraph.cli.terminal import PLAIN, RED, YELLOW, Line, print_json_text, print_lines
from terragraph.disk.files import is_terminal
from terragraph.handle import Terragraph
from terragraph.model.errors import TerragraphError
from terragraph.model.memory import Memory

FORMATS = {"text": "text", "human": "text", "json": "json", "json-compact": "json-compact"}

_PROGRESS_DELAY_SECONDS = 0.4


class Session:
    def __init__(self) -> None:
        self.data: str | None = None
        self.config: str | None = None
        self.project: str | None = None
        self.format = "text"
        self.action: str | None = None

    @cached_property
    def handle(self) -> Terragraph:
        return terragraph.open(
            self.data, config=self.config, project=self.project, progress=_progress
        )

    def readable(self, memory: Memory) -> Memory:
        """Only for showing: a session note with its decisions in words."""
        if memory.item_type != "Session":
            return memory
        from terragraph.memories.texts import Texts

        return memory._replace(content=Texts(self.handle.show).plain(memory))

    @property
    def wants_json(self) -> bool:
        return self.format != "text"

    @property
    def can_ask(self) -> bool:
        return not self.wants_json and is_terminal(sys.stdin) and is_terminal(sys.stdout)

    def reply(
        self,
        data: Callable[[], dict[str, Any]],
        lines: Iterable[str],
        warnings: Iterable[str] = (),
        *,
        status: str = "ok",
    ) -> None:
        """Print `data` in JSON mode and `lines` otherwise. Only one of the two is worked out."""
        notes = list(dict.fromkeys((*warnings, *self.store_warnings())))
        if self.wants_json:
            self.print_json({"status": status, "action": self.action, **data(), "warnings": notes})
        else:
            print_lines(lines, sys.stdout)
            print_lines(map(note_line, notes), sys.stderr)

    def store_warnings(self) -> tuple[str, ...]:
        try:
            return self.handle.warnings()
        except TerragraphError as error:
            # The command has done its work, and must not be reported as failed.
            return (str(error),)

    def print_json(self, document: dict[str, Any]) -> None:
        indent = orjson.OPT_INDENT_2 if self.format == "json" else 0
        print_json_text(orjson.dumps(document, _as_json, indent).decode() + "\n", sys.stdout)

    def print_error(self, message: str, kind: str, exit_code: int) -> None:
        message = message.encode(errors="replace").decode()
        if self.wants_json:
            details = {"error": message, "error_type": kind, "exit_code": exit_code}
            self.print_json({"status": "error", "action": self.action, **details})
        print_lines([Line(("Error: ", RED), (message, PLAIN))], sys.stderr)


def note_line(note: str) -> Line:
    return Line(("Note: ", YELLOW), (note, PLAIN))


def _as_json(value: Any) -> Any:
    return value.as_json() if hasattr(value, "as_json") else value._asdict()


@contextmanager
def _progress(label: str, total: int | None) -> Iterator[Callable[[int], object]]:
    """A bar on a terminal, once the work has gone on long enough to be worth loading one."""
    bar, done, started = None, 0, monotonic()

    def advance(amount: int) -> None:
        nonlocal bar, done
        done += amount
        if bar is not None:
            bar.update(amount)
        elif monotonic() - started > _PROGRESS_DELAY_SECONDS:
            from tqdm import tqdm

            bar = tqdm(desc=label, total=total, initial=done, unit="", unit_scale=True, leave=False)

    try:
        yield advance if sys.stderr.isatty() else lambda amount: None
    finally:
        if bar is not None:
            bar.close()
