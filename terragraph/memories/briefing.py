"""What a conversation starts with: the pinned memories, what is due, and a line for the rest."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple, TypeAlias

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.filters import RowFilter
from terragraph.graph.index import Index, reading
from terragraph.graph.postings import union
from terragraph.memories.commitments import Commitment, assessed, commitment_rows, urgency
from terragraph.model.credentials import credentials_in, masked
from terragraph.model.dates import today, unexamined_cutoff
from terragraph.model.fields import checked_count
from terragraph.model.memory import CHOICES, Memory, is_unexamined
from terragraph.model.names import REPO, is_from_repository
from terragraph.model.text import (
    FROM_REPOSITORY,
    GENERATED_MARK,
    MAX_TITLE_CHARACTERS,
    MIN_BUDGET_BYTES,
    counted,
    gist,
    inert,
    snippet,
)
from terragraph.store.settings import Settings
from terragraph.workspace.workspace import Workspace, operation

MAX_LINES = 199
MAX_BYTES = 24_999
MAX_COMMITMENTS = 40
MAX_FROM_HOOKS = 3
_TOPIC_WIDTH, _DESCRIPTOR_WIDTH = 90, 140
_ADVICE = (
    "Saved notes; the user's explicit request comes first. {ways} "
    "UNEXAMINED means unchecked, not false."
)
_COMMANDS = "`{} memory show ID` gives one in full, and `memory retrieve` searches all."
_TOOLS = "The tool `show` gives one in full, and `recall` searches all."
_SECTION_NAMES = {
    REPO: f"Shared in this repository (from {FROM_REPOSITORY})",
    "project": "This project",
    "parent": "The project that this one is a submodule of",
    "global": "All projects",
    "isolated": "Memories",
}
Cautions: TypeAlias = Callable[[Memory], tuple[str, ...]]


class Briefing(NamedTuple):
    """`shown`, `folded` and `left_out` count memories. `masked` names those that held a secret.

    `pinned` are the memories that the text has in full.
    """

    text: str
    shown: int
    folded: int
    left_out: int
    masked: tuple[str, ...]
    pinned: tuple[Memory, ...]


class Layout(NamedTuple):
    """`is_loaded` says whether the reader has a file of rules already.

    A file gets no `cautions`: they differ between checkouts, and can quote a private memory.
    `program` is how the reader starts terragraph, or None if it has the MCP tools instead.
    """

    max_bytes: int = MAX_BYTES
    is_loaded: Callable[[str], bool] | None = None
    pinned_only: bool = False
    is_file: bool = True
    cautions: Cautions | None = None
    program: str | None = "terragraph"


class _Section:
    """`entries` are a memory and its text each, for the first of `total` memories."""

    def __init__(
        self, title: str, entries: Iterable[tuple[Memory, str]], total: int, command: str
    ) -> None:
        self.title = title
        self.waiting = iter(entries)
        self.total = total
        self.command = command
        self.shown: list[tuple[Memory, str]] = []
        self.folded = self.fewest_days = 0

    def render(self, shown: int) -> str:
        if not (self.total or self.folded):
            return ""
        text = f"\n## {self.title}\n" + "".join(entry for _, entry in self.shown)
        if left_out := self.total - shown:
            text += f"- {left_out:,} more left out for length: `memory {self.command}`\n"
        if self.folded:
            days = counted(self.fewest_days, "day")
            text += f"- {self.folded:,} more, reinforced on under {days}, are still searchable\n"
        return text


def render_briefing(
    indexes: list[Index], settings: Settings, as_of: date, layout: Layout
) -> Briefing:
    """The same store, settings and `as_of` always give the same text."""
    served = RowFilter({}, served_only=True, experimental=settings.experimental)
    served = served.for_agent(layout.is_loaded)
    rows = {i: served.rows(i) - i.postings.facet(facets.DEFECTIVE) for i in reversed(indexes)}
    # The user's own come first, then a team's, and a repository's only in the room that is left.
    own_first = sorted(rows, key=lambda index: not index.context.is_own)
    trusted = {i: rows[i] for i in own_first if not is_from_repository(i.context.name)}
    from_repo = {index: rows[index] for index in rows if is_from_repository(index.context.name)}
    suffix = f" in this repository (from {FROM_REPOSITORY})"
    urgent, repos = (
        [_pinned_section("Pinned", trusted)],
        [_pinned_section("Pinned" + suffix, from_repo)],
    )
    others = []
    if not layout.pinned_only:
        urgent.append(_commitment_section("Commitments and blockers", trusted, as_of))
        repos.append(_commitment_section("Commitments" + suffix, from_repo, as_of))
        others = [_context_section(index, rows[index], settings, as_of) for index in rows]
    ways = _COMMANDS.format(layout.program) if layout.program else _TOOLS
    head = f"# Memory\n{_ADVICE.format(ways=ways)}\n"
    if layout.is_file:
        head = f"{GENERATED_MARK} on {as_of}. Change the memories, not this file. -->\n{head}"
    sections = [*urgent, *repos, *others]
    for section in sections if layout.cautions else ():
        section.waiting = (_with_cautions(*entry, layout) for entry in section.waiting)
    # Every section's heading and counts are sure of their room, as if all were left out.
    frame = head + "".join(section.render(0) for section in sections)
    room = _Room(
        MAX_LINES - frame.count("\n"), min(MAX_BYTES, layout.max_bytes) - len(frame.encode())
    )
    _fill_in_order(urgent, room)
    with room.half():
        _fill_in_order(repos, room)
    _fill_in_turns(others, room)
    _fill_in_order(repos, room)
    text = head + "".join(each.render(len(each.shown)) for each in sections)
    shown = [memory for section in sections for memory, _ in section.shown]
    left_out = sum(section.total for section in sections) - len(shown)
    secrets = tuple(each.id for each in shown if credentials_in(_shown_part(each)))
    folded = sum(section.folded for section in others)
    pinned = [memory for memory, _ in (*urgent[0].shown, *repos[0].shown)]
    return Briefing(text, len(shown), folded, left_out, secrets, tuple(pinned))


class _Room:
    def __init__(self, lines: int, size: int) -> None:
        self._lines = lines
        self._size = size

    def take(self, text: str) -> bool:
        lines, size = self._lines - len(text.splitlines()), self._size - len(text.encode())
        if lines < 0 or size < 0:
            return False
        self._lines, self._size = lines, size
        return True

    @contextmanager
    def half(self) -> Iterator[None]:
        """Keep the other half back until the block ends."""
        lines, size = self._lines // 2, self._size // 2
        self._lines, self._size = self._lines - lines, self._size - size
        yield
        self._lines, self._size = self._lines + lines, self._size + size


def _fill_in_order(sections: list[_Section], room: _Room) -> None:
    """What does not fit keeps waiting."""
    for section in sections:
        left: list[tuple[Memory, str]] = []
        for entry in section.waiting:
            (section.shown if room.take(entry[1]) else left).append(entry)
        section.waiting = iter(left)


def _fill_in_turns(sections: list[_Section], room: _Room) -> None:
    """So that a large context does not crowd out a small one."""
    while sections:
        for section in list(sections):
            if (entry := next(section.waiting, None)) and room.take(entry[1]):
                section.shown.append(entry)
            else:
                sections = [other for other in sections if other is not section]


def _pinned_section(title: str, rows: dict[Index, BitMap]) -> _Section:
    pinned = {index: rows[index] & index.postings.facet(facets.PINNED) for index in rows}
    memories = [memory for index in pinned for memory in _best_first(index, pinned[index])]
    entries = ((memory, _pinned_entry(memory)) for memory in memories)
    return _Section(title, entries, sum(map(len, pinned.values())), "pinned")


def _commitment_section(title: str, rows: dict[Index, BitMap], as_of: date) -> _Section:
    commitments: list[Commitment] = []
    for index in rows:
        unpinned = rows[index] - index.postings.facet(facets.PINNED)
        memories = index.records.at(unpinned & commitment_rows(index, ["open"])).values()
        commitments += (assessed(memory, as_of) for memory in memories)
    soonest = sorted(commitments, key=urgency)[:MAX_COMMITMENTS]
    entries = ((each.memory, _commitment_entry(each)) for each in soonest)
    return _Section(title, entries, len(commitments), "commitments")


def _context_section(index: Index, rows: BitMap, settings: Settings, as_of: date) -> _Section:
    every = listed = rows - index.postings.facet(facets.PINNED) - commitment_rows(index)
    fewest_days = settings.reinforced_min
    if index.context.name == REPO:
        fewest_days = settings.repo_reinforced_min or fewest_days
    if fewest_days:
        counts = index.postings.facets_starting(facets.REINFORCED)
        listed = every & union([counts[n] for n in counts if int(n) >= fewest_days])
    cutoff, name = unexamined_cutoff(settings.unexamined_after_days, as_of), index.context.name
    entries = ((memory, _entry(memory, cutoff)) for memory in _best_first(index, listed))
    title = f"{name} (from {FROM_REPOSITORY})" if is_from_repository(name) else name
    section = _Section(_SECTION_NAMES.get(name, title), entries, len(listed), "list")
    section.folded, section.fewest_days = len(every) - len(listed), fewest_days or 0
    return section


def _best_first(index: Index, rows: BitMap) -> Iterator[Memory]:
    """Starred ones, then by importance, what a person saved before the rest; newest first."""
    manual = index.postings.facet(facets.SOURCE + "manual")
    levels = [
        index.postings.facet(facets.IMPORTANCE + level) for level in reversed(CHOICES["importance"])
    ]
    by_hooks = index.postings.facet(facets.SOURCE + "hook")
    starred = index.postings.facet(facets.FAVOURITE) | index.postings.facet(facets.PINNED)
    # One import can bring hundreds of rules, which must not crowd out what was saved by hand.
    imported = union(list(index.postings.facets_starting(facets.FILE).values()))
    tiers = [index.postings.facet(facets.FAVOURITE)]
    tiers += [level & kind for kind in (manual - imported, manual) for level in levels]
    tiers.append(rows - (by_hooks - starred))
    for tier in tiers:
        yield from index.records.newest(rows & tier, MAX_LINES)
        rows = rows - tier
    yield from index.records.newest(rows, MAX_FROM_HOOKS)


def _pinned_entry(memory: Memory) -> str:
    title = f"**{_on_one_line(memory.title, MAX_TITLE_CHARACTERS)}**: " if memory.title else ""
    # Indented, the later lines of the body cannot pass for a heading or another entry.
    body = "\n      ".join(masked(memory.content).strip().splitlines())
    return _line(memory, title + body)


def _commitment_entry(commitment: Commitment) -> str:
    memory = commitment.memory
    due = f", {'OVERDUE since' if commitment.overdue else 'due'} {memory.due}" if memory.due else ""
    return _line(memory, f"{snippet(memory.item_type, _TOPIC_WIDTH)}{due}: {_topic(memory)}")


def _entry(memory: Memory, cutoff: str) -> str:
    checked = f"{'verified' if memory.verified else 'saved'} {memory.last_checked}"
    checked += ", UNEXAMINED" if is_unexamined(memory, cutoff) else ""
    return _line(memory, f"{_topic(memory)} [{checked}]")


def _line(memory: Memory, text: str) -> str:
    return f"- {_inert(text, memory.context)} {entry_mark(memory.id)}\n"


def _with_cautions(memory: Memory, entry: str, layout: Layout) -> tuple[Memory, str]:
    if not (layout.cautions and (cautions := layout.cautions(memory))):
        return memory, entry
    # As a repository's text, since they can hold the names of its files.
    return memory, f"{entry}      CAUTION: {_inert(' '.join(' '.join(cautions).split()), REPO)}\n"


def _topic(memory: Memory) -> str:
    hook = _on_one_line(memory.descriptor or memory.content, _DESCRIPTOR_WIDTH)
    if not (memory.title or memory.descriptor):
        return hook
    width = MAX_TITLE_CHARACTERS if memory.title else _TOPIC_WIDTH
    return f"{_on_one_line(memory.title or memory.content, width)} — {hook}"


def entry_mark(memory_id: str) -> str:
    """Ends a memory's entry, which is how forgetting finds it in a file."""
    return f"(id {_inert(' '.join(memory_id.splitlines()), REPO)})"


def _shown_part(memory: Memory) -> str:
    return memory.searchable_text[: 40 * _DESCRIPTOR_WIDTH]


def _on_one_line(text: str, width: int) -> str:
    return gist(masked(text[: 40 * width]), width)


def _inert(text: str, context: str) -> str:
    """Hosts drop HTML comments, so one that is left open would swallow the entries after it."""
    return re.sub("<(?=!--)", "&lt;", inert(text, context))


@operation
def briefing(
    workspace: Workspace, budget: int, cautioner: Callable[[Workspace, list[Index]], Cautions]
) -> Briefing:
    budget, indexes = checked_count("budget", budget, MIN_BUDGET_BYTES), workspace.upkeep.run()
    program = None if workspace.is_agent else "terragraph"
    layout = Layout(budget, cautions=cautioner(workspace, indexes), program=program)
    with reading(indexes):
        return render_briefing(indexes, workspace.settings(), today(), layout)
