"""Read new memories into the ledger: what each names, and which earlier ones it is at odds with."""

from collections.abc import Iterator
from itertools import islice

from pyroaring import BitMap

from terragraph.checks.comparison import Statement, keys_of, relation, statement_of
from terragraph.checks.ledger import filed_rows
from terragraph.disk.cache import Cache, as_list, sealed
from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.model.memory import Memory

# A writer waits while a batch is read.
BATCH_ROWS = 100
# These bound the work for one memory, however many others are like it.
_ROWS_PER_KEY, _MAX_CANDIDATES, _MAX_PARTNERS = 16, 8, 4


class Filer:
    """Use it while reading the indexes."""

    def __init__(self, ledger: Cache, indexes: list[Index]) -> None:
        self._ledger = ledger
        self._indexes = {index.birth: index for index in indexes}
        self._statements: dict[tuple[int, int], tuple[Memory, Statement]] = {}

    def drop_other_sources(self) -> None:
        kept = "NOT IN (SELECT value FROM json_each(?1))"
        with self._ledger.writing():
            for table in ("filed", "claims", "names", "pairs"):
                other = f" OR other_source {kept}" if table == "pairs" else ""
                sql = f"DELETE FROM {table} WHERE source {kept}{other}"
                self._ledger.rows(sql, as_list(self._indexes))

    def file(self, index: Index, rows: BitMap, *, with_names: bool) -> None:
        source = index.birth
        keys = {
            row: keys_of(self._keep(source, row, m)) for row, m in index.records.at(rows).items()
        }
        names = {row: list(self._names(source, row)) for row in keys} if with_names else {}
        with self._ledger.writing():
            # Another process may have been quicker.
            filed = filed_rows(self._ledger).get(source, BitMap())
            new = rows - filed
            pairs: list[tuple[object, ...]] = []
            for row in new:
                pairs += self._pairs(source, row, keys[row])
                claims = ((key, row, source) for key in keys[row])
                self._ledger.write_many("INSERT INTO claims VALUES (?, ?, ?)", claims)
            self._ledger.write_many("INSERT INTO pairs VALUES (?, ?, ?, ?, ?, ?)", pairs)
            named = (name for row in new for name in names.get(row, ()))
            self._ledger.write_many("INSERT INTO names VALUES (?, ?, ?, ?, ?)", named)
            blob = sealed((filed | rows).serialize())
            self._ledger.rows("INSERT OR REPLACE INTO filed VALUES (?, ?)", source, blob)

    def _names(self, source: int, row: int) -> Iterator[tuple[object, ...]]:
        from terragraph.checks.names import things_named_in

        memory = self._read(source, row)[0]
        return ((memory.id, source, row, *thing) for thing in things_named_in(memory.content))

    def _pairs(self, source: int, row: int, keys: set[int]) -> Iterator[tuple[object, ...]]:
        """Each pair once for each of its memories."""
        memory, statement = self._read(source, row)
        partners = 0
        for place in islice(self._candidates(keys), _MAX_CANDIDATES):
            other, other_statement = self._read(*place)
            if kind := relation(statement, other_statement):
                yield memory.id, source, row, *place, kind
                yield other.id, *place, source, row, kind
                # A pair under different paths is kept too, since paths can change later.
                if (partners := partners + ({*memory.paths} == {*other.paths})) == _MAX_PARTNERS:
                    return

    def _candidates(self, keys: set[int]) -> Iterator[tuple[int, int]]:
        """First those that share most keys, of which a rare one counts for more."""
        found = self._ledger.rows(
            "SELECT source, row FROM (SELECT source, row, count(*) OVER (PARTITION BY claims.key) "
            "AS holders FROM json_each(?) AS wanted CROSS JOIN claims ON claims.key = wanted.value "
            "AND row IN (SELECT row FROM claims WHERE key = wanted.value ORDER BY row DESC "
            "LIMIT ?)) GROUP BY source, row ORDER BY sum(1.0 / holders) DESC, row DESC",
            *(as_list(keys), _ROWS_PER_KEY),
        )
        for source, row in found:
            if (index := self._indexes.get(source)) and row in index.postings.facet(facets.ALL):
                yield source, row

    def _read(self, source: int, row: int) -> tuple[Memory, Statement]:
        if (source, row) not in self._statements:
            self._keep(source, row, self._indexes[source].records.at([row])[row])
        return self._statements[source, row]

    def _keep(self, source: int, row: int, memory: Memory) -> Statement:
        self._statements[source, row] = memory, statement_of(memory)
        return self._statements[source, row][1]
