"""Read the Markdown files and folders that a user imports, and start to follow them."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from terragraph.disk.documents import MAX_DOCUMENT_BYTES
from terragraph.disk.files import is_in_worktree, opened_input, read_text
from terragraph.formats import markdown_export
from terragraph.formats.entry import TEXT_SUFFIXES, Item, Routine, Skipped
from terragraph.formats.memory_index import links_beside
from terragraph.formats.sources.finder import Found, find_in, kind_by_place
from terragraph.formats.sources.reader import Reader, file_time, lasting_name, reason_not_to_share
from terragraph.formats.sources.registry import Key, Reading, Registry, Source, stamps_of
from terragraph.graph.index import Index
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import checked_time, timestamp
from terragraph.model.text import BRIEFING_FILE, GENERATED_MARK
from terragraph.store import git
from terragraph.store.location import Location


def is_markdown_source(path: str) -> bool:
    """Otherwise it is read as JSON."""
    if os.path.isdir(path):
        return True
    # A pipe can be read only once.
    if not os.path.isfile(path):
        return path.casefold().endswith(TEXT_SUFFIXES)
    with opened_input(path) as file:
        start = file.read(100).removeprefix(BOM_UTF8).lstrip()
    if start.startswith(markdown_export.HEADING.encode()) or kind_by_place(path):
        return True
    suffix = os.path.splitext(path)[1].casefold()
    is_json = start.startswith((b"{", b"[{", b"[\n", b"[\r", b"[ "))
    return suffix in TEXT_SUFFIXES if suffix not in ("", ".txt") else bool(start) and not is_json


def read_sources(
    location: Location,
    root: str,
    add_source: Callable[[Source, list[Item], str], None],
    *,
    is_for_others: bool,
) -> Iterator[Item | Skipped]:
    """Yields what is skipped, and the memories of our own exports, which are no sources."""
    top = location.project_folder if location.is_in_project else ""
    is_folder = os.path.isdir(root)
    found = find_in(root, is_top=os.path.realpath(root) == top) if is_folder else _named(root)
    reader, has_memories = Reader(location, is_for_others=is_for_others), False
    times = _commit_times(location, [file for file, kind in found.files.items() if kind])
    for file, kind in found.files.items():
        if not kind:
            yield Routine(file, "it is no memory or rule file; name it alone to import it")
            continue
        folder = root if is_folder else os.path.dirname(root)
        if is_for_others and file != root and (reason := reason_not_to_share(file, folder)):
            has_memories = True
            yield Skipped(file, reason)
            continue
        checkout = top if top and is_in_worktree(file, top) else ""
        source = Source(checkout, file, lasting_name(location, file, root), kind, file == root)
        try:
            read = list(reader.read(file, source.name, kind))
            items = [each for each in read if isinstance(each, Item)]
            has_memories = has_memories or bool(read if source.is_named else items)
            is_export = any(each.is_own for each in items)
            yield from (each for each in read if is_export or not isinstance(each, Item))
            if not is_export:
                day = times.get(os.path.realpath(file)) or file_time(file)
                add_source(source._replace(stamps=reader.stamps), items, day)
        except InvalidInputError as error:
            if source.is_named:
                raise InvalidInputError(f"{error} Nothing was imported.") from None
            yield Skipped(file, str(error).removeprefix(file).strip(".:, "))
    if not (has_memories or _has_briefing(root) or _was_imported(location, root)):
        raise InvalidInputError(
            f"{root} holds no memories. Name a folder of Markdown notes, a folder with rule files "
            "such as CLAUDE.md or AGENTS.md, or one file with some text."
        )
    for folder, kind in found.folders.items():
        source = Source("", folder, lasting_name(location, folder, root), kind)
        add_source(
            source._replace(stamps=stamps_of([folder]), is_followed=not is_for_others), [], ""
        )


def placed(
    readings: Iterable[Reading], registry: Registry, index: Index | None, location: Location
) -> list[Reading]:
    """With the sources that have gone from an imported folder, and those that share a rule."""
    found: dict[Key, Reading] = {}
    for source, rules in readings:
        checkout, file = key = registry.key_of(source.file)
        found.setdefault(key, Reading(source._replace(checkout=checkout, file=file), rules))
        for other in registry.copies_of(found[key].source):
            registry.put(other._replace(is_followed=source.is_followed))
    others = registry.under(*(each.path for each, _ in found.values() if each.is_folder))
    if index and (registry.checkout, os.curdir) in found:
        known = {each.key for each in others}
        named = (
            Source(registry.checkout, e, e, "rules", is_unproven=True)
            for e in registry.unheld(index)
        )
        others += [each for each in named if each.key not in known]
    others = [each for each in others if not os.path.lexists(each.path)]
    # What others will read changes only for the files that the user named.
    if not registry.context.is_shared:
        others += registry.with_twins([each for each in registry.in_view() if each.key in found])
    for source in others:
        if source.key not in found and source.is_followed and not source.is_folder:
            with suppress(InvalidInputError, OSError):
                found[source.key] = Reader(location).reread(source)
    return list(found.values())


def _named(file: str) -> Found:
    """A MEMORY.md brings the notes that it lists."""
    found, folder = Found({file: kind_by_place(file) or "rules"}, {}), os.path.dirname(file)
    for link in links_beside(folder) if os.path.basename(file) == BRIEFING_FILE else ():
        if os.path.dirname(link) == "" and os.path.isfile(path := os.path.join(folder, link)):
            found.files.setdefault(path, "note")
    if os.path.basename(file) in links_beside(folder) and not kind_by_place(file):
        found.files[file] = "note"
    return found


def _commit_times(location: Location, files: list[str]) -> dict[str, str]:
    """A checkout gives every file today's time, and only git knows the real one."""
    top = location.repository.worktree if location.repository else None
    inside = [os.path.realpath(each) for each in files if top and is_in_worktree(each, top)]
    with suppress(git.GitError):
        times = git.commit_times(top, inside) if top else {}
        return {path: min(checked_time(time), timestamp()) for path, time in times.items()}
    return {}


def _was_imported(location: Location, root: str) -> bool:
    """Then its being empty is a change to follow."""
    registries = [Registry(context, location) for context in location.contexts()]
    return any(each.ids for registry in registries for each in registry.under(root))


def _has_briefing(folder: str) -> bool:
    """It is rightly empty if the store was."""
    file = os.path.join(folder, BRIEFING_FILE)
    return os.path.isfile(file) and read_text(file, MAX_DOCUMENT_BYTES).startswith(GENERATED_MARK)
