"""The sources of one context, and which memories each checkout's copy of a source has.

It is kept on this machine, beside the log. If it is lost, the memories still name their files.
"""

import os
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import orjson

from terragraph.disk.documents import read_record
from terragraph.disk.files import is_settled, stamp_of, write_text
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.model.memory import Memory
from terragraph.model.names import PROJECT, REPO, is_parents
from terragraph.store.contexts import Context
from terragraph.store.location import Location

# The last two are folders: in a "project" only known places count, and in "notes" all Markdown.
Kind: TypeAlias = Literal["rules", "note", "decision", "project", "notes"]
Key: TypeAlias = tuple[str, str]
Stamps: TypeAlias = dict[str, list[int] | None]


def stamps_of(paths: Iterable[str]) -> Stamps:
    """A file that was changed a moment ago gets a stamp that no file has, and so is read again."""
    found = {os.path.abspath(path): stamp_of(path) for path in paths}
    return {path: stamp and [*stamp] if is_settled(stamp) else [] for path, stamp in found.items()}


def log_mark(index: Index) -> int:
    """Changes when the log may name a new source, or someone else may have imported one again."""
    count = len(index.postings.facet(facets.IMPORTED))
    return index.state.events_read if count and index.context.is_shared else count


class Source(NamedTuple):
    """A file or folder in one `checkout`. Outside any, that is empty and `file` is a full path.

    `ids` are its memories. `outdated` are those that it no longer has: all of them if the file is
    gone, or those that stay in a shared context while it `awaits_import`. It `is_unproven` if the
    log names such a file, whose memories may have come from another file of that name.
    """

    checkout: str
    file: str
    name: str
    kind: Kind
    is_named: bool = False
    is_followed: bool = True
    stamps: Stamps | None = None
    ids: Sequence[str] = ()
    outdated: Sequence[str] = ()
    problem: str = ""
    awaits_import: bool = False
    is_unproven: bool = False

    @property
    def key(self) -> Key:
        return self.checkout, self.file

    @property
    def path(self) -> str:
        return os.path.normpath(os.path.join(self.checkout, self.file))

    @property
    def is_folder(self) -> bool:
        return self.kind in ("project", "notes")

    @property
    def is_due(self) -> bool:
        """Whether it is followed, and has changed since it was read."""
        if self.stamps is None or not self.is_followed:
            return self.is_followed
        try:
            return any(
                stamp_of(p) != (s if s is None else tuple(s)) for p, s in self.stamps.items()
            )
        except OSError:
            return True

    def unread(self) -> "Source":
        return Source(*self[:6])


class Reading(NamedTuple):
    """A source, and what it says. The memories have no ids yet."""

    source: Source
    rules: list[Memory]


class Registry:
    """`checkout` is the one in view, if the context belongs to a project.

    `seen` has the `log_mark` at which each checkout last looked for sources in the log.
    """

    def __init__(self, context: Context, location: Location) -> None:
        self.context = context
        is_projects = context.name in (PROJECT, REPO) or is_parents(context.name)
        is_here = is_projects and not location.is_elsewhere
        self.checkout = location.owner_of(context).project_folder if is_here else ""
        stored = read_record(context.sources_path)
        try:
            self.sources = {(row[0], row[1]): Source(*row) for row in stored.get("sources", ())}
            self.seen: dict[str, int] = dict(stored.get("seen", ()))
        except (TypeError, ValueError, LookupError):
            self.sources, self.seen = {}, {}
        self._checkouts = {self.checkout, *(checkout for checkout, _ in self.sources)}

    def save(self) -> None:
        # A server follows no file of its own disk for a user.
        if not (self.context.remote and self.context.remote.is_mirror):
            stored = {"sources": list(map(tuple, self.sources.values())), "seen": self.seen}
            write_text(self.context.sources_path, orjson.dumps(stored).decode())

    def put(self, source: Source) -> None:
        self.sources[source.key] = source

    def key_of(self, path: str) -> Key:
        """A link that leads out of the checkout is known by its target, which git cannot change."""
        folder, base = os.path.split(os.path.abspath(path))
        own, real = os.path.join(os.path.realpath(folder), base), os.path.realpath(path)
        top = os.path.join(self.checkout, "")
        if not self.checkout or not os.path.join(real, "").startswith(top):
            return "", real
        inside = own if own.startswith(top) else real
        return self.checkout, os.path.relpath(inside, self.checkout).replace(os.sep, "/")

    def in_view(self) -> list[Source]:
        """With an unread one for each source that only other checkouts have read."""
        own = {key: each for key, each in self.sources.items() if key[0] in ("", self.checkout)}
        for other in self.sources.values() if self.checkout else ():
            if other.checkout and (key := (self.checkout, other.file)) not in own:
                own[key] = other.unread()._replace(checkout=self.checkout)
        return list(own.values())

    def under(self, *paths: str) -> list[Source]:
        """Those in view that are at one of the paths, or inside one."""
        tops = tuple(
            os.path.join(os.path.normpath(os.path.join(*self.key_of(p))), "") for p in paths
        )
        return [each for each in self.in_view() if os.path.join(each.path, "").startswith(tops)]

    def copies_of(self, source: Source) -> list[Source]:
        """The same source in every checkout."""
        keys = (
            ((each, source.file) for each in self._checkouts) if source.checkout else [source.key]
        )
        return [self.sources[key] for key in keys if key in self.sources]

    def drop_removed_checkouts(self) -> set[str]:
        """Returns the memories that only they had."""
        before, removed = self.held(), {e for e in self._checkouts if e and not os.path.isdir(e)}
        self.sources = {key: each for key, each in self.sources.items() if key[0] not in removed}
        return before - self.held()

    def drop_replaced(self) -> None:
        """Forget the missing files whose memories all have another source, as after a move."""
        outside = [each for each in self.sources.values() if each.ids and not each.checkout]
        missing = {each.key for each in outside if not os.path.exists(each.path)}
        held = {i for key, each in self.sources.items() if key not in missing for i in each.ids}
        for key in [key for key in missing if held.issuperset(self.sources[key].ids)]:
            del self.sources[key]

    def with_twins(self, sources: list[Source]) -> list[Source]:
        """Also those that share a memory with them, which may now be its only file."""
        ids, keys = {i for each in sources for i in each.ids}, {each.key for each in sources}
        others = (each for each in self.in_view() if each.is_followed and each.key not in keys)
        return [*sources, *(each for each in others if not ids.isdisjoint(each.ids))]

    def is_due(self, index: Index) -> bool:
        """Whether a source, or the log's list of them, has changed since it was read."""
        if self.seen.get(self.checkout, 0) != log_mark(index) and (self.checkout or self.sources):
            return True
        return any(each.is_due for each in self.in_view())

    def held(self) -> set[str]:
        return {memory_id for each in self.sources.values() for memory_id in each.ids}

    def unheld(self, index: Index, besides: Iterable[Source] = ()) -> dict[str, list[Memory]]:
        """By their file's name, the imported memories that no source has, or only `besides`."""
        held = self.held().difference(*(each.ids for each in besides))
        rows = index.postings.facet(facets.IMPORTED) - index.records.rows_of(held)
        by_name: dict[str, list[Memory]] = {}
        for memory in index.records.at(rows).values():
            by_name.setdefault(memory.details["file"], []).append(memory)
        return by_name

    def hidden(self) -> set[str]:
        """The memories that are live in the log, and that this checkout's files do not have."""
        own = [each for each in self.sources.values() if each.checkout in ("", self.checkout)]
        if self.context.is_shared:
            return {memory_id for each in own if each.awaits_import for memory_id in each.outdated}
        if not self.checkout or len(own) == len(self.sources):
            return set()
        return self.held().difference(*(each.ids for each in own))
