"""What each concept and edge of a query is worth, in whole points, and to which memories."""

import math
from itertools import combinations
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph.cooccurrence import Graph, MemorySet, edge_strength
from terragraph.graph.postings import union
from terragraph.graph.selection import Digit, digits_of
from terragraph.thesaurus.concept import AUTHORED, WORD_KINDS
from terragraph.thesaurus.folder import Compiled
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.thesaurus import Sense

RAREST_POINTS = 240
BASE_RARITY = 0.2
INNER_WORD_WEIGHT = 0.15
OTHER_WORDING_WEIGHT = 0.8
LINK_WEIGHT = 0.5
LEARNED_PHRASE_WEIGHT = 0.25
TELLING_FREQUENCY = 1e-5
WEIGHT_PER_DOUBLING = 0.08
LEAST_WORD_WEIGHT = 0.3
EDGE_WEIGHT = 0.12
EDGE_REACH = 2
NEIGHBOUR_WEIGHT = 0.1
MAX_MENTIONS_FOR_NEIGHBOURS = 2
MAX_HINTS = 25
_LEAST_EDGE_POINTS = 0.5
_SIGNIFICANT_DIGITS = 4


class Wording(NamedTuple):
    """All about a term of a query that decides its worth.

    `keys` are the query's very words for it. `repeats` has a concept once for each wording in
    which the query names it, if there are several: they share it out.
    """

    senses: tuple[Sense, ...]
    keys: tuple[str, ...]
    is_part_of_term: bool
    repeats: tuple[Compiled, ...]


class Option(NamedTuple):
    """A concept through which a memory can answer a term. `link` is under 1 for a hint."""

    concept: Compiled
    link: float
    points: int
    holders: MemorySet


class Mention:
    """A term of the query. A memory scores for it once, by its best option.

    It `is_everyday` if it is only a learned word that any text may have.
    """

    def __init__(self, options: list[Option], index_count: int, *, is_everyday: bool) -> None:
        self.is_everyday = is_everyday
        self.options = sorted(options, key=lambda option: (-option.points, option.concept))
        self.named = [option for option in self.options if option.link == 1]
        self.points = max((option.points for option in self.named), default=0)
        self.holders = _together(self.named, index_count)
        self.reach = _together(self.options, index_count)
        self.authored = [option for option in self.named if option.concept.kind == AUTHORED]
        self.is_written = any(option.concept.kind not in WORD_KINDS for option in self.named)
        self.digits = [self._digits(slot) for slot in range(index_count)]

    def held_by(self, slot: int, row: int) -> list[Option]:
        """The options that a memory has, the best first."""
        if row not in self.reach.rows[slot]:
            return []
        if len(self.options) == 1:
            return self.options
        return [option for option in self.options if row in option.holders.rows[slot]]

    def _digits(self, slot: int) -> list[Digit]:
        if len(self.options) == 1:
            return digits_of(self.options[0].points, self.options[0].holders.rows[slot])
        taken = BitMap()
        columns: dict[int, list[BitMap]] = {}
        for option in self.options:
            for digit, rows in digits_of(option.points, option.holders.rows[slot] - taken):
                columns.setdefault(digit, []).append(rows)
            taken |= option.holders.rows[slot]
        return [(digit, union(column)) for digit, column in columns.items()]


class Edge(NamedTuple):
    """A bonus for holding a mention's concept together with another's, or with a neighbour."""

    mention: Mention
    other: Mention | Compiled
    points: int
    holders: MemorySet


def _together(options: list[Option], index_count: int) -> MemorySet:
    if len(options) == 1:
        return options[0].holders
    return MemorySet.of(union([o.holders.rows[at] for o in options]) for at in range(index_count))


def rounded(points: float) -> int:
    """Few binary digits make the sum quick, and rank needs no more."""
    spare = max(0, int(points).bit_length() - _SIGNIFICANT_DIGITS)
    return max(1, round(points / (1 << spare)) << spare)


class Weights:
    """Valid as long as its graph."""

    def __init__(self, graph: Graph, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._graph = graph
        self.points_per_unit = RAREST_POINTS / (graph.rarity(1) + BASE_RARITY) if graph.size else 1

    def mention(self, wording: Wording) -> Mention:
        links = self._with_linked(wording.senses)
        sizes = {concept: self._graph.holders(concept).size for concept in links}
        # A hint is never worth more than the concept that was asked for.
        asked = min((sizes[c] for c in links if links[c] == 1 and sizes[c]), default=0)
        options, word = [], wording.keys[0] if " " not in wording.keys[0] else None
        for concept, link in links.items():
            if not (size := sizes[concept]):
                continue
            share = link / wording.repeats.count(concept) if concept in wording.repeats else link
            if concept.kind in WORD_KINDS and wording.is_part_of_term:
                share *= INNER_WORD_WEIGHT
            elif concept.kind in WORD_KINDS and all(" " in key for key in concept.keys):
                share *= LEARNED_PHRASE_WEIGHT
            if concept.kind in WORD_KINDS and word:
                share *= self._weight_in_language(word)
            worth = share * self.worth(size if link == 1 else max(size, asked))
            if link == 1 and (verbatim := self._verbatim(concept, wording)).size < size:
                if verbatim.size:
                    options.append(Option(concept, link, rounded(worth), verbatim))
                worth *= OTHER_WORDING_WEIGHT
            options.append(Option(concept, link, rounded(worth), self._graph.holders(concept)))
        is_learned = all(option.concept.kind in WORD_KINDS for option in options)
        is_everyday = bool(is_learned and word and self._lexicon.is_everyday(word))
        return Mention(options, len(self._graph.indexes), is_everyday=is_everyday)

    def edges(self, mentions: list[Mention]) -> list[Edge]:
        """Edges among mentions that stand close, and for a short query those to neighbours too."""
        named = [mention for mention in mentions if mention.named]
        if len(named) <= EDGE_REACH + 2:
            pairs = list(combinations(named, 2))
        else:
            pairs = [(a, b) for at, a in enumerate(named) for b in named[at + 1 :][:EDGE_REACH]]
        edges = []
        for first, second in pairs:
            one, other = first.holders, second.holders
            strength = edge_strength(one.count_shared(other), one.size, other.size)
            points = EDGE_WEIGHT * strength * min(first.points, second.points)
            if points >= _LEAST_EDGE_POINTS:
                edges.append(Edge(first, second, rounded(points), one.shared_with(other)))
        # Under `english`, associations do this work.
        if len(named) <= MAX_MENTIONS_FOR_NEIGHBOURS and not self._graph.thesaurus.table:
            asked = {option.concept for mention in named for option in mention.named}
            edges += [edge for mention in named for edge in self._to_neighbours(mention, asked)]
        return edges

    def _to_neighbours(self, mention: Mention, asked: set[Compiled]) -> list[Edge]:
        concept = mention.named[0].concept
        holders = self._graph.holders(concept)
        return [
            Edge(
                mention,
                neighbour,
                rounded(NEIGHBOUR_WEIGHT * strength * mention.points),
                holders.shared_with(self._graph.holders(neighbour)),
            )
            for neighbour, strength in self._graph.strong_neighbours(concept)
            if neighbour not in asked
        ]

    def _verbatim(self, concept: Compiled, wording: Wording) -> MemorySet:
        """The memories that name the concept in the query's own words."""
        return self._graph.holders(concept._replace(keys=wording.keys))

    def _with_linked(self, senses: tuple[Sense, ...]) -> dict[Compiled, float]:
        links: dict[Compiled, float] = {}
        for concept, link in sorted(senses, key=lambda sense: -sense.weight):
            if link == 1 or len(links) < MAX_HINTS:
                links.setdefault(concept, link)
        for concept in [concept for concept in links if links[concept] == 1]:
            for linked in self._graph.thesaurus.linked_with(concept):
                links[linked] = max(LINK_WEIGHT, links.get(linked, 0))
        return links

    def _weight_in_language(self, token: str) -> float:
        """A few memories cannot show that "use" says less than "linter". The language does."""
        doublings = math.log2(self._lexicon.frequency(token) / TELLING_FREQUENCY)
        return max(LEAST_WORD_WEIGHT, min(1.0, 1 - WEIGHT_PER_DOUBLING * doublings))

    def worth(self, memories: int) -> float:
        return (self._graph.rarity(memories) + BASE_RARITY) * self.points_per_unit
