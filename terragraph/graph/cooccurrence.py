"""The co-occurrence graph of one role over the contexts in view.

Two concepts share an edge when a memory holds both. Nothing of it is stored: a concept's count is
the size of its bitmap, and an edge's is the size of the intersection of two.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.thesaurus.concept import KINDS, name_key
from terragraph.thesaurus.folder import Compiled
from terragraph.thesaurus.thesaurus import Thesaurus

_NEIGHBOUR_SAMPLE = 12
_NEIGHBOUR_SAMPLE_CHARACTERS = 1_000
_NEIGHBOUR_CANDIDATES = 5
_MAX_NEIGHBOURS = 3


class MemorySet(NamedTuple):
    """Some memories: a bitmap of rows for each context, and how many they are in all."""

    rows: tuple[BitMap, ...]
    size: int

    @classmethod
    def of(cls, rows: Iterable[BitMap]) -> "MemorySet":
        bitmaps = tuple(rows)
        return cls(bitmaps, sum(map(len, bitmaps)))

    def count_shared(self, other: "MemorySet") -> int:
        return sum(map(BitMap.intersection_cardinality, self.rows, other.rows))

    def shared_with(self, other: "MemorySet") -> "MemorySet":
        return MemorySet.of(map(BitMap.__and__, self.rows, other.rows))


def edge_strength(shared: int, first: int, second: int) -> float:
    """From 0 to 1: how much two concepts keep to the same memories."""
    return shared / math.sqrt(first * second) if shared else 0.0


class Graph:
    """Valid for one version of the thesaurus and of each index."""

    def __init__(self, thesaurus: Thesaurus, indexes: list[Index]) -> None:
        self.thesaurus = thesaurus
        self.indexes = indexes
        self.size = sum(len(index.postings.facet(facets.ALL)) for index in indexes)
        self.lengths = [index.postings.lengths(thesaurus.tokeniser.language) for index in indexes]
        self.total_length = sum(length * len(rows) for of in self.lengths for length, rows in of)
        self._holders: dict[Compiled, MemorySet] = {}
        self._neighbours: dict[Compiled, list[tuple[Compiled, float]]] = {}

    def holders(self, concept: Compiled) -> MemorySet:
        if (found := self._holders.get(concept)) is None:
            found = self._holders[concept] = MemorySet.of(
                index.postings.holding(concept.keys, self.thesaurus.tokeniser)
                for index in self.indexes
            )
        return found

    def having(self, key: str) -> MemorySet:
        """The memories with a word, whether or not it is a term of the role."""
        tokeniser = self.thesaurus.tokeniser
        return MemorySet.of(index.postings.holding([key], tokeniser) for index in self.indexes)

    def tokens_in_use(self, tokens: Collection[str]) -> set[str]:
        language = self.thesaurus.tokeniser.language
        return {each for index in self.indexes for each in index.postings.filed(language, tokens)}

    def prepare(self, concepts: Iterable[Compiled]) -> None:
        """Match the phrases of many concepts in one pass over the memories."""
        keys = [key for concept in concepts for key in concept.keys]
        for index in self.indexes:
            index.postings.match_phrases(keys, self.thesaurus.tokeniser)

    def all_concepts(self) -> list[Compiled]:
        """One for each name, those that most memories hold first."""
        by_name: dict[str, Compiled] = {}
        concepts = self.thesaurus.compiled(self.thesaurus.as_written())
        for concept in sorted(concepts, key=lambda concept: KINDS.index(concept.kind)):
            by_name.setdefault(name_key(concept.name), concept)
        self.prepare(by_name.values())
        return sorted(by_name.values(), key=lambda each: (-self.holders(each).size, each.name))

    def rarity(self, memories: int) -> float:
        """The evidence in sharing something that so many memories have."""
        return math.log(1 + (self.size - memories + 0.5) / (memories + 0.5))

    def strong_neighbours(self, concept: Compiled) -> list[tuple[Compiled, float]]:
        """Concepts that recur with this one, and each edge's strength.

        Candidates come from its newest memories, so the cost does not grow with the store.
        """
        if concept not in self._neighbours:
            own = self.holders(concept)
            strengths = []
            for other in self._recurring_with(concept) if own.size > 1 else ():
                theirs = self.holders(other)
                # One that is in all of this concept's memories tells none of them apart.
                if (shared := own.count_shared(theirs)) < own.size:
                    strengths.append((other, edge_strength(shared, own.size, theirs.size)))
            strengths.sort(key=lambda edge: -edge[1])
            self._neighbours[concept] = strengths[:_MAX_NEIGHBOURS]
        return self._neighbours[concept]

    def _recurring_with(self, concept: Compiled) -> list[Compiled]:
        sample = [
            memory.searchable_text[:_NEIGHBOUR_SAMPLE_CHARACTERS]
            for index, rows in zip(self.indexes, self.holders(concept).rows, strict=True)
            for memory in index.records.at(rows[-_NEIGHBOUR_SAMPLE:]).values()
        ]
        seen = Counter(chain.from_iterable(self.thesaurus.concepts_in_each(sample)))
        sampled = seen.pop(concept, 0)
        ranked = sorted(seen, key=lambda other: (-seen[other], other))
        is_partial = sampled < self.holders(concept).size
        recurring = (c for c in ranked if seen[c] > 1 and (is_partial or seen[c] < sampled))
        # A learned word can have the name of another concept, and is no second piece of evidence.
        by_name = {name_key(concept.name): concept}
        for other in islice(recurring, _NEIGHBOUR_CANDIDATES):
            by_name.setdefault(name_key(other.name), other)
        return list(by_name.values())[1:]
