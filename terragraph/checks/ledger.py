"""The disposable file that holds what the checks have found for one checkout."""

import os

from pyroaring import BitMap

from terragraph.disk.cache import Cache
from terragraph.disk.files import file_name_for, remove_file
from terragraph.store.location import Location
from terragraph.workspace.caches import Caches

_PREFIX = "checks-"
# Change it with the rules, so that every memory is read again.
_VERSION = "2"
# A `source` is the birth mark of an index, whose rows mean nothing once it is rebuilt.
_SCHEMA = """
CREATE TABLE filed (source INTEGER PRIMARY KEY, rows BLOB);
CREATE TABLE claims (
    key INTEGER, row INTEGER, source INTEGER, PRIMARY KEY (key, row, source)) WITHOUT ROWID;
CREATE TABLE pairs (
    id TEXT, source INTEGER, row INTEGER, other_source INTEGER, other_row INTEGER, kind TEXT);
CREATE INDEX pairs_by_id ON pairs (id);
CREATE TABLE names (id TEXT, source INTEGER, row INTEGER, kind TEXT, name TEXT);
CREATE INDEX names_by_id ON names (id);
CREATE TABLE survey (one INTEGER PRIMARY KEY, head TEXT, stamp TEXT, waited REAL);
CREATE TABLE sightings (
    kind TEXT, name TEXT, path TEXT, successor TEXT, is_excused INTEGER, is_staged INTEGER,
    PRIMARY KEY (kind, name, path, is_staged)) WITHOUT ROWID
"""


def open_ledger(caches: Caches) -> Cache:
    location = caches.location
    worktree = location.repository.worktree if location.repository else ""
    view = ascii((location.personal_name, location.project_id(), worktree))
    path = os.path.join(
        location.home_context.cache_folder, f"{_PREFIX}{file_name_for(view)}.sqlite"
    )
    return caches.file(path, _SCHEMA, _VERSION)


def discard_ledgers(location: Location) -> None:
    """They hold the paths that a memory names, and checksums of its words."""
    folder = location.home_context.cache_folder
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.startswith(_PREFIX):
            remove_file(os.path.join(folder, name))


def filed_rows(ledger: Cache) -> dict[int, BitMap]:
    found = ledger.rows("SELECT source, rows FROM filed")
    return {source: BitMap.deserialize(ledger.unsealed(blob)) for source, blob in found}
