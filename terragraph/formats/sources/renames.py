"""Find where a source of the checkout has moved to."""

import os
from collections.abc import Iterator
from contextlib import suppress

from terragraph.formats.sources.finder import kind_by_place
from terragraph.formats.sources.reader import Reader
from terragraph.formats.sources.registry import Reading, Registry, Source
from terragraph.graph.index import Index
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import texts_of
from terragraph.store import git

_MAX_CANDIDATES = 200


def renamed(
    gone: list[Source], index: Index, registry: Registry, reader: Reader
) -> Iterator[Reading]:
    """The files that were no sources, and have most of the texts of one that is gone."""
    texts = {
        each.key: {
            text for r in index.records.by_id(each.ids).values() for text in texts_of(r.events)[:1]
        }
        for each in gone
        if each.checkout
    }
    for source in list(_candidates(gone, registry))[:_MAX_CANDIDATES] if texts else ():
        with suppress(InvalidInputError, OSError):
            reading = reader.reread(source)
            own = {rule.content for rule in reading.rules}
            if any(2 * len(had & own) > len(had) for had in texts.values()):
                yield reading


def _candidates(gone: list[Source], registry: Registry) -> Iterator[Source]:
    """Those with the same name, or in a place of the same kind."""
    known = {each.file for each in registry.in_view() if each.ids or not each.is_followed}
    by_name = {os.path.basename(each.file): each.kind for each in gone}
    with suppress(git.GitError):
        for file in git.files_of(registry.checkout):
            kind = by_name.get(os.path.basename(file)) or kind_by_place(f"/{file}")
            if kind in by_name.values() and kind and file not in known:
                yield Source(registry.checkout, file, file, kind)
