"""Many contexts' indexes as one, so that a question is scored once and not once for each.

Their rows are numbered end to end, in the order of the view. So the numbers, like the counts,
depend on nothing that is out of view.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import TypeVar
from weakref import proxy

from pyroaring import BitMap

from terragraph.graph.answer import Answer
from terragraph.graph.index import Index
from terragraph.graph.passage_index import Part, PassageIndex
from terragraph.graph.postings import Postings, union
from terragraph.graph.ranker import Ranker, Request
from terragraph.graph.records import Records
from terragraph.model.memory import Memory
from terragraph.server.caches.digest import is_left_out
from terragraph.server.caches.digested_index import DigestedIndex
from terragraph.thesaurus.text import Tokeniser

Value = TypeVar("Value")


class JoinedIndex(Index):
    """Has only what a ranker reads."""

    def __init__(self, members: list[DigestedIndex]) -> None:
        self.members = members
        sizes = (each.state.events_read + 1 for each in members[:-1])
        self.starts = list(accumulate(sizes, initial=0))
        # In a cycle, megabytes of bitmaps would wait for the collector after each question.
        self.records = _Records(proxy(self))
        self.postings = _Postings(proxy(self))
        self.passages = _Passages(proxy(self))

    def joined(self, rows: Iterable[BitMap]) -> BitMap:
        """From a bitmap for each member."""
        return union([own.shift(at) for own, at in zip(rows, self.starts, strict=True) if own])

    def split(self, rows: Iterable[int]) -> dict[int, list[int]]:
        """Each member's own rows, by its place."""
        own = defaultdict(list)
        for row in rows:
            place = bisect_right(self.starts, row) - 1
            own[place].append(row - self.starts[place])
        return own

    def gathered(
        self, rows: Iterable[int], read: Callable[[Index, list[int]], Iterable[tuple[int, Value]]]
    ) -> Iterator[tuple[int, Value]]:
        for place, own in self.split(rows).items():
            for row, value in read(self.members[place], own):
                yield self.starts[place] + row, value


class JoinedRanker(Ranker):
    """Takes requests that have rows for each member."""

    def __init__(self, index: JoinedIndex, ranker: Ranker) -> None:
        self.graph = ranker.graph
        self._index = index
        self._ranker = ranker

    def answer(self, request: Request) -> Answer:
        return self._ranker.answer(request._replace(allowed=[self._index.joined(request.allowed)]))


class _Records(Records):
    def __init__(self, index: JoinedIndex) -> None:
        self._index = index

    def at(self, rows: list[int] | BitMap) -> dict[int, Memory]:
        return dict(self._index.gathered(rows, lambda index, own: index.records.at(own).items()))


class _Passages(PassageIndex):
    def __init__(self, index: JoinedIndex) -> None:
        self._index = index

    def vectors(
        self, source: str, rows: Iterable[int] | None = None
    ) -> Iterator[tuple[int, bytes]]:
        if rows is None:
            rows = self._index.joined(each.rows.all for each in self._index.members)
        return self._index.gathered(rows, lambda index, own: index.passages.vectors(source, own))

    def parts(self, rows: Iterable[int]) -> Iterator[tuple[int, list[Part]]]:
        return self._index.gathered(rows, lambda index, own: index.passages.parts(own))


class _Postings(Postings):
    def __init__(self, index: JoinedIndex) -> None:
        self._index = index
        self._remembered = {}
        placed = list(zip(index.members, index.starts, strict=True))
        self._words = [(e.rows.contents.words, at) for e, at in placed if e.rows.contents]
        self._large = [(each, at) for each, at in placed if not each.rows.contents]

    def facet(self, name: str) -> BitMap:
        if ("", name) not in self._remembered:
            own = (each.postings.facet(name) for each in self._index.members)
            self._remembered["", name] = self._index.joined(own)
        return self._remembered["", name]

    def lengths(self, language: str) -> list[tuple[float, BitMap]]:
        steps = defaultdict(list)
        for member, start in zip(self._index.members, self._index.starts, strict=True):
            for length, rows in member.rows.lengths:
                steps[length].append(rows.shift(start))
        return [(length, union(steps[length])) for length in sorted(steps)]

    def filed(self, language: str, tokens: Iterable[str]) -> list[str]:
        wanted = set(tokens)
        return [t for each in self._index.members for t in each.postings.filed(language, wanted)]

    def holding(self, keys: Iterable[str], tokeniser: Tokeniser) -> BitMap:
        self.match_phrases(keys := list(keys), tokeniser)
        found = [self._rows(tokeniser.language, key) for key in keys]
        found += [each.postings.holding(keys, tokeniser).shift(at) for each, at in self._large]
        return union(found)

    def match_phrases(self, keys: Iterable[str], tokeniser: Tokeniser) -> None:
        """Asks only the members in which some memory has all of a phrase's words."""
        space, asked = tokeniser.language, defaultdict(list)
        for phrase in {
            key for key in keys if is_left_out(key) and (space, key) not in self._remembered
        }:
            for place in self._index.split(self._candidates(space, phrase)):
                asked[place].append(phrase)
            self._remembered[space, phrase] = BitMap()
        for place, phrases in asked.items():
            postings, start = self._index.members[place].postings, self._index.starts[place]
            postings.match_phrases(phrases, tokeniser)
            for each in phrases:
                self._remembered[space, each] |= postings.holding([each], tokeniser).shift(start)

    def _rows(self, space: str, key: str) -> BitMap:
        """In the members whose words are in memory."""
        if (space, key) not in self._remembered:
            self._remembered[space, key] = union(
                [BitMap.deserialize(own[key]).shift(at) for own, at in self._words if key in own]
            )
        return self._remembered[space, key]
