"""The evolution log: a folder of JSON Lines files, and the only truth."""

import os
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from typing import BinaryIO, NamedTuple

import orjson

from terragraph.disk.files import (
    DRAFT_SUFFIX,
    Stamp,
    locked,
    make_private_folder,
    private_opener,
    remove_file,
    replacing,
    stamp_of,
    sync_file,
    sync_folder,
)
from terragraph.model.errors import StorageError
from terragraph.model.events import FORGOTTEN, Event, defect_of, timestamp

MAIN_FILE = "cli-agent.jsonl"
SET_ASIDE_FILE = "damaged.txt"
LOST_FILE = "lost.jsonl"
_BLOCK_BYTES = 1 << 20
_MANY_BRACKETS = 200
# Up to this many, looking for each id in a line is quicker than parsing it.
_FEW_IDS = 20


class Damage(NamedTuple):
    """A line of a log's file that is not an event. It stays there, and the rest still loads."""

    file: str
    line: int
    reason: str


class Bookmark(NamedTuple):
    """How far one file has been read, and a checksum of all up to there."""

    name: str
    stamp: Stamp | None = None
    offset: int = 0
    lines: int = 0
    checksum: int = 0


def parse_line(line: bytes) -> Event | str:
    """The event on a line, or why there is none."""
    try:
        event: Event = orjson.loads(line.removeprefix(BOM_UTF8))
        if line.count(b"[") + line.count(b"{") > _MANY_BRACKETS:
            # orjson reads deeper nesting than it writes, and an export wraps an event further.
            orjson.dumps([[[event]]])
    except orjson.JSONDecodeError:
        return "it is not valid JSON"
    except orjson.JSONEncodeError:
        return "it is nested too deeply"
    return defect_of(event) or event


def is_damaged(line: bytes) -> bool:
    return bool(line.removeprefix(BOM_UTF8).strip()) and isinstance(parse_line(line), str)


def _is_torn(line: bytes) -> bool:
    """An editor may drop the last line break, so only a line that is cut short counts as torn."""
    return not line.endswith(b"\n") and is_damaged(line)


def _events_with(text: bytes, path: str) -> Iterator[Event]:
    from mmap import ACCESS_READ, mmap

    with open(path, "rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        while (at := data.find(text)) >= 0:
            data.seek(data.rfind(b"\n", 0, at) + 1)
            if not isinstance(event := parse_line(data.readline()), str):
                yield event


def _owner_among(spellings: dict[bytes, str], line: bytes) -> str | None:
    """Which of some memories, by their ids as JSON, a line belongs to. It may be damaged."""
    if len(spellings) > _FEW_IDS and not isinstance(event := parse_line(line), str):
        return spellings.get(orjson.dumps(event["memory"]))
    for spelling, memory_id in spellings.items():
        is_named = spelling in line
        # Another program may have spelled the id with escapes.
        if is_named or (not memory_id.isascii() and b"\\u" in line):
            event = parse_line(line)
            if is_named if isinstance(event, str) else event["memory"] == memory_id:
                return memory_id
    return None


def naming_of(memory_id: str | None) -> str:
    """How the line of a memory's capture, or of any, can be found. A tombstone reads otherwise."""
    return f'"kind":"captured","memory":{orjson.dumps(memory_id).decode() if memory_id else ""}'


def line_of(event: Event) -> bytes:
    # Joining gives a string of the exact size; orjson's own keeps a kilobyte of spare room.
    return orjson.dumps(event) + b"\n"


class EventLog:
    """The files of one store. Call the methods that write only while holding `lock()`."""

    is_private = True

    def __init__(self, folder: str, private_folder: str, *, is_only_copy: bool = False) -> None:
        """Git and a server have other copies of theirs, and both take events away on purpose."""
        self.is_only_copy = is_only_copy
        self.folder = folder
        self.set_aside_path = os.path.join(private_folder, SET_ASIDE_FILE)
        self.lost_path = os.path.join(private_folder, LOST_FILE)
        self._length_path = os.path.join(private_folder, "length")
        self._main_path = os.path.join(folder, MAIN_FILE)
        # The lock is a file of its own, so that it outlives the log being replaced.
        self._lock_path = os.path.join(private_folder, "write.lock")

    def lock(self, *, wait: bool = True) -> AbstractContextManager[None]:
        return locked(self._lock_path) if wait else locked(self._lock_path, wait_seconds=0)

    def stamps(self) -> list[tuple[str, Stamp | None]]:
        """The files in reading order. The one that grows comes last."""
        try:
            names = [name for name in os.listdir(self.folder) if name.endswith(".jsonl")]
        except FileNotFoundError:
            return []
        names.sort(key=lambda name: (name == MAIN_FILE, name))
        return [(name, self._stamp(name)) for name in names]

    def path_of(self, name: str) -> str:
        return self.folder + os.sep + name

    def _stamp(self, name: str) -> Stamp | None:
        stamp = stamp_of(path := self.path_of(name))
        if not name.isprintable() or (stamp is None and self.is_private and os.path.islink(path)):
            raise StorageError(f"{path!r} has an unusable name, or links to nothing. Mend that.")
        return stamp

    def continues(self, bookmarks: list[Bookmark]) -> bool:
        """Whether the log is what the bookmarks have read, with at most something after it."""
        stamps = self.stamps()
        if [name for name, _ in stamps[: len(bookmarks)]] != [mark.name for mark in bookmarks]:
            return False
        return all(
            stamp == mark.stamp or self._starts_as_read(mark, may_grow=mark is bookmarks[-1])
            for mark, (_, stamp) in zip(bookmarks, stamps, strict=False)
        )

    def _starts_as_read(self, mark: Bookmark, *, may_grow: bool) -> bool:
        checksum, left, last = 0, mark.offset, b"\n"
        with open(self.path_of(mark.name), "rb") as file:
            while block := file.read(min(left, _BLOCK_BYTES)):
                checksum, left, last = zlib.crc32(block, checksum), left - len(block), block[-1:]
            rest = file.read(1)
        if left or checksum != mark.checksum:
            return False
        return not rest or (may_grow and b"\n" in (last, rest))

    def read(
        self, bookmarks: list[Bookmark], damage: list[Damage]
    ) -> Iterator[tuple[Event, bytes]]:
        """Each event after the bookmarks, with its line. Updates both lists as it goes."""
        for position, (name, stamp) in enumerate(self.stamps()):
            if position == len(bookmarks):
                bookmarks.append(Bookmark(name))
            _, seen, offset, lines, checksum = bookmarks[position]
            if seen == stamp:
                continue
            path = self.path_of(name)
            with open(path, "rb") as file:
                file.seek(offset)
                for line in file:
                    if _is_torn(line):
                        break
                    event = parse_line(line)
                    if not isinstance(event, str):
                        yield event, line.removeprefix(BOM_UTF8).strip()
                    elif is_damaged(line):
                        damage.append(Damage(name, lines + 1, event))
                    offset += len(line)
                    lines += line.endswith(b"\n")
                    checksum = zlib.crc32(line, checksum)
            bookmarks[position] = Bookmark(name, stamp, offset, lines, checksum)

    def histories_with(self, text: bytes) -> list[list[Event]]:
        """The events of each memory that has the text in one. It needs no index and no lock."""
        paths = [self.path_of(name) for name, stamp in self.stamps() if stamp and stamp[1]]
        ids = {event["memory"] for path in paths for event in _events_with(text, path)}
        found = {i: [e for path in paths for e in _events_with(orjson.dumps(i), path)] for i in ids}
        return [[event for event in found[each] if event["memory"] == each] for each in ids]

    def note_length(self, lines: int) -> None:
        """Remember how many lines were written, so that a log which is cut short shows it."""
        if self.is_only_copy:
            with suppress(OSError), open(self._length_path, "w", opener=private_opener) as file:
                file.write(str(lines))

    def is_cut_short(self) -> bool:
        """Reads all of the log."""
        written = 0
        with suppress(OSError, ValueError), open(self._length_path) as note:
            written = int(note.read())
        for name, _ in self.stamps() if written else ():
            with open(self.path_of(name), "rb") as file:
                written -= sum(not (line.isspace() or _is_torn(line)) for line in file)
        return written > 0

    def keep_lost(self, events: Iterable[Event]) -> None:
        """Keep those of the events that the log no longer has. The file is also the warning."""
        have, gone = set(), set()
        for event, _ in self.read([], []):
            have.add((event["memory"], event["id"]))
            if event["kind"] == FORGOTTEN:
                gone.add(event["memory"])
        with open(self.lost_path, "ab", opener=private_opener) as file:
            for event in events:
                if event["memory"] not in gone and (event["memory"], event["id"]) not in have:
                    file.write(line_of(event))
            file.flush()
            sync_file(file.fileno())
        self.note_length(0)

    def append(self, lines: Iterable[bytes]) -> None:
        """Put a few lines on disk, or leave the log as it was. A crash can keep just the first."""
        make_private_folder(self.folder)
        with open(self._main_path, "ab+", buffering=0, opener=private_opener) as file:
            pending = self._mend_end(file) + b"".join(lines)
            size = file.seek(0, os.SEEK_END)
            try:
                while pending:
                    pending = pending[file.write(pending) :]
                sync_file(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        if not size:
            sync_folder(self.folder)
            sync_folder(os.path.dirname(self.folder))

    def append_all(self, lines: Iterable[bytes]) -> None:
        """Put all of the lines on disk or none, by writing a longer copy of the file."""
        make_private_folder(self.folder)
        self.remove_drafts()
        with replacing(os.path.realpath(self._main_path)) as draft:
            with suppress(FileNotFoundError), open(self._main_path, "rb+") as file:
                line_break = self._mend_end(file)
                file.seek(0)
                draft.writelines(iter(lambda: file.read(_BLOCK_BYTES), b""))
                draft.write(line_break)
            draft.writelines(lines)

    def remove_lines(
        self, path: str, is_unwanted: Callable[[bytes], bool], instead: Iterable[bytes] = ()
    ) -> None:
        self.remove_drafts()
        self.note_length(0)
        with (
            replacing(os.path.realpath(path), private=self.is_private) as draft,
            open(path, "rb") as file,
        ):
            draft.writelines(line.rstrip(b"\n") + b"\n" for line in file if not is_unwanted(line))
            draft.writelines(instead)

    def replace_events(self, events: list[Event]) -> None:
        """Put each event in place of the one that has its id."""
        lines = {(event["memory"], event["id"]): line_of(event) for event in events}
        spellings = {orjson.dumps(memory_id): memory_id for memory_id, _ in lines}
        for name, _ in self.stamps():
            path = os.path.realpath(self.path_of(name))
            with replacing(path) as draft, open(path, "rb") as file:
                for line in file:
                    event = parse_line(line) if _owner_among(spellings, line) else ""
                    key = ("", "") if isinstance(event, str) else (event["memory"], event["id"])
                    draft.write(lines.get(key, line))

    def erase(self, tombstones: dict[str, Event], bookmarks: list[Bookmark]) -> list[Bookmark]:
        """Put a tombstone in place of each line of these memories, and keep every other's place.

        The bookmarks must be at the end of the log. Returns them as they are afterwards.
        """
        self.remove_drafts()
        spellings = {orjson.dumps(memory_id): memory_id for memory_id in tombstones}
        for path in filter(os.path.exists, (self.set_aside_path, self.lost_path)):
            with replacing(path) as draft, open(path, "rb") as file:
                draft.writelines(line for line in file if not _owner_among(spellings, line))
        return [self._erase_in(mark, spellings, tombstones) for mark in bookmarks]

    def _erase_in(
        self, mark: Bookmark, spellings: dict[bytes, str], tombstones: dict[str, Event]
    ) -> Bookmark:
        path = self.path_of(mark.name)
        with open(path, "rb") as file:
            if not any(_owner_among(spellings, line) for line in file):
                return mark
        offset = lines = checksum = 0
        with (
            replacing(os.path.realpath(path), private=self.is_private) as draft,
            open(path, "rb") as file,
        ):
            for line in file:
                if owner := _owner_among(spellings, line):
                    line = line_of(tombstones[owner])
                draft.write(line)
                if line.endswith(b"\n") or not is_damaged(line):
                    offset, lines = offset + len(line), lines + line.endswith(b"\n")
                    checksum = zlib.crc32(line, checksum)
        return Bookmark(mark.name, stamp_of(path), offset, lines, checksum)

    def set_aside(self, lines: Iterable[bytes]) -> None:
        """Keep lines that are leaving the log where a person can still read them."""
        with open(self.set_aside_path, "ab", opener=private_opener) as file:
            file.writelines(line.rstrip(b"\n") + b"\n" for line in lines)
            file.flush()
            sync_file(file.fileno())

    def _mend_end(self, file: BinaryIO) -> bytes:
        """Set a torn last line aside. Returns the line break that the file lacks, if it does."""
        size = start = file.seek(0, os.SEEK_END)
        last_line = b""
        while start and b"\n" not in last_line:
            start = file.seek(max(0, start - 4096 - len(last_line)))
            last_line = file.read()
        if not (last_line := last_line.rpartition(b"\n")[2]):
            return b""
        if not _is_torn(last_line):
            return b"\n"
        self.set_aside([last_line])
        file.truncate(size - len(last_line))
        return b""

    def remove_drafts(self) -> None:
        """Delete what a killed writer left behind."""
        with suppress(FileNotFoundError):
            for name in os.listdir(self.folder):
                if name.endswith(DRAFT_SUFFIX):
                    remove_file(self.path_of(name))


class SharedLog(EventLog):
    """Each change is a new file, so branches merge with no conflict and no merge driver."""

    is_private = False

    def stamps(self) -> list[tuple[str, Stamp | None]]:
        # A link that came with the repository could lead to anyone's private log.
        found = super().stamps()
        return [each for each in found if not os.path.islink(self.path_of(each[0]))]

    def append(self, lines: Iterable[bytes]) -> None:
        self.append_all(lines)

    def append_all(self, lines: Iterable[bytes]) -> None:
        os.makedirs(self.folder, exist_ok=True)
        self.remove_drafts()
        moment = timestamp().replace("-", "").replace(":", "").replace(".", "")
        path = os.path.join(self.folder, f"{moment}-{os.urandom(4).hex()}.jsonl")
        with replacing(path, private=False) as draft:
            # Git merges changes to two lines only if an unchanged one lies between them.
            draft.writelines(b"\n" + line if at else line for at, line in enumerate(lines))


def events_by(username: str, lines: Iterable[bytes]) -> list[Event]:
    return [{**orjson.loads(line), "by": username} for line in b"".join(lines).splitlines()]


def is_among(unwanted: Mapping[str, Collection[str]], line: bytes) -> bool:
    """Whether the line is one of the events that are given by their memory's id and their own."""
    event = parse_line(line)
    return not isinstance(event, str) and event["id"] in unwanted.get(event["memory"], ())
