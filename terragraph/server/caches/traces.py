"""Which contexts each user's own cache may hold traces of, even ones that have left their view.

An erasure discards just those caches. To discard them all would cost everyone else their cautions.
"""

import os
from collections.abc import Collection, Iterable

from terragraph.checks.ledger import discard_ledgers
from terragraph.disk.files import make_private_folder, private_opener, remove_file
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.upkeep.eraser import LocalEraser

_FOLDER = "views"


def start_noting(location: Location) -> None:
    """Nothing says what a cache from before then holds."""
    if not os.path.isdir(folder := _folder_in(location)):
        discard_ledgers(location)
        make_private_folder(folder)


def note_view(location: Location, cache_path: str) -> None:
    """Call it before the cache is written to."""
    path = os.path.join(_folder_in(location), _stem(os.path.basename(cache_path)))
    with open(path, "a+b", opener=private_opener) as file:
        file.seek(0)
        if new := _keys(each.server_id for each in location.contexts()) - {*file.read().split()}:
            file.write(b" " + b" ".join(new))


def discard_traces(location: Location, context_ids: Collection[str]) -> None:
    folder, keys, stems = _folder_in(location), _keys(context_ids), set()
    for stem in os.listdir(folder) if keys else ():
        with open(os.path.join(folder, stem), "rb") as file:
            if not keys.isdisjoint(file.read().split()):
                stems.add(stem)
    for entry in list(os.scandir(location.home_context.cache_folder)):
        if _stem(entry.name) in stems:
            remove_file(entry.path)


class TeamEraser(LocalEraser):
    def _erase_records_of(self, context: Context, ids: list[str]) -> None:
        """A server has no hooks or emitted files, and its database has a memory's past."""
        discard_traces(self._location, [context.server_id])


def _folder_in(location: Location) -> str:
    return os.path.join(location.home_context.cache_folder, _FOLDER)


def _stem(name: str) -> str:
    return name.partition(".")[0]


def _keys(context_ids: Iterable[str]) -> set[bytes]:
    return {each.encode() for each in context_ids}
