"""Follow the sources that have changed since they were read, without being asked."""

import os
from collections.abc import Iterator
from contextlib import suppress

from terragraph.disk.files import is_in_worktree
from terragraph.formats.sources.finder import claude_memory_folder, files_in, kind_by_place
from terragraph.formats.sources.registry import Registry, Source, log_mark, stamps_of
from terragraph.graph.index import Index
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import AUTOMATIC
from terragraph.model.text import counted
from terragraph.store.location import Location
from terragraph.store.log import line_of


def catch_up(index: Index, location: Location) -> list[str]:
    """Needs the context's lock. Returns what the user should hear of.

    What others read changes only when the user imports, so there an outdated rule is just hidden.
    """
    registry = Registry(index.context, location)
    due = {each.key: each for each in registry.in_view() if each.is_due}
    if registry.seen.get(registry.checkout) != log_mark(index):
        due |= {each.key: each for each in _named_in_log(index, registry, location)}
    for folder in [each for each in due.values() if each.is_folder]:
        del due[folder.key]
        due = {each.key: each for each in _new_in(folder, registry)} | due
    notices = _follow(index, registry, location, list(due.values())) if due else []
    registry.seen[registry.checkout] = log_mark(index)
    registry.save()
    return notices


def _named_in_log(index: Index, registry: Registry, location: Location) -> Iterator[Source]:
    """The files of memories that an earlier release, a teammate or a backup brought."""
    known = {each.key: each for each in registry.in_view()}
    yield from (each for each in known.values() if each.awaits_import)
    folders = [registry.checkout]
    if not index.context.is_shared:
        folders.append(claude_memory_folder(location.main_folder))
    for name, memories in registry.unheld(index).items() if registry.checkout else ():
        paths = {os.path.join(top, name): os.path.realpath(top) for top in folders}
        present = (p for p, top in paths.items() if os.path.isfile(p) and is_in_worktree(p, top))
        if path := next(present, None):
            key = registry.key_of(path)
            kind = "rules" if "line" in memories[0].details else kind_by_place(path) or "note"
            source = known.get(key) or Source(*key, name, kind, is_unproven=True)
            yield from [source] if source.is_followed else []


def _new_in(folder: Source, registry: Registry) -> Iterator[Source]:
    registry.put(folder._replace(stamps=stamps_of([folder.path])))
    known = {each.key for each in registry.in_view()}
    with suppress(OSError):
        for path, kind in files_in(folder.path, folder.kind).items():
            key, base = registry.key_of(path), os.path.basename(path)
            # A link that leads elsewhere is read only if the user imports it.
            if kind and key not in known and is_in_worktree(path, folder.checkout or folder.path):
                yield Source(*key, f"{folder.name}/{base}".removeprefix("./"), kind)


def _follow(index: Index, registry: Registry, location: Location, due: list[Source]) -> list[str]:
    # The Markdown parser is loaded only once a file has changed.
    from terragraph.formats.sources.follower import Follower
    from terragraph.formats.sources.reader import Reader
    from terragraph.formats.sources.renames import renamed

    reader, readings = Reader(location, is_for_others=index.context.is_shared), []
    for source in registry.with_twins(due):
        try:
            readings.append(reader.reread(source))
        except FileNotFoundError:
            # It may have been a download, or be on a disk that is not plugged in.
            registry.put(source._replace(stamps=reader.stamps))
        except (InvalidInputError, OSError) as error:
            problem = f"{source.name} cannot be read, so its memories stay as they were. {error}"
            registry.put(source._replace(stamps=reader.stamps, problem=problem))
    gone = [source for source, rules in readings if source.ids and not os.path.exists(source.path)]
    if gone and location.repository and not index.context.is_shared:
        read = {each.source.key for each in readings}
        moved = renamed(gone, index, registry, reader)
        readings += [each for each in moved if each.source.key not in read]
    follower = Follower(index, registry, AUTOMATIC)
    follower.follow(readings)
    if index.context.is_shared:
        for source, _ in readings:
            _await_import(source, follower.previous[source.key], registry, follower.changed)
        return []
    follower.retire(registry.drop_removed_checkouts())
    if events := follower.ledger.events:
        index.append(map(line_of, events), all_or_none=True)
        with suppress(OSError):
            location.note_saved(index.context, {event["memory"] for event in events})
    return follower.warnings + [
        f"{source.name} is no longer there, so {counted(len(ids), 'memory', 'memories')} retired "
        f"until it is. To keep them, run `terragraph memory sources --keep {source.name}`."
        for source, _ in readings
        if (ids := follower.leaving.intersection(source.outdated))
    ]


def _await_import(source: Source, had: list[str], registry: Registry, changed: set[str]) -> None:
    """The events were not written, so the source still has the memories that it had."""
    read, context = registry.sources[source.key], registry.context.name
    if not changed.isdisjoint((*had, *read.ids)):
        step = f"import {source.file} --context {context}"
        step = step if os.path.exists(source.path) else f"sources --remove {source.name}"
        outdated = [each for each in had if each not in read.ids]
        problem = (
            f"{source.name} has changed since it was imported into {context}. "
            f"{'The rules that it has dropped are not served here. ' if outdated else ''}"
            f"To update everyone, run `terragraph memory {step}`."
        )
        registry.put(read._replace(ids=had, outdated=outdated, problem=problem, awaits_import=True))
