"""How close a passage is to a question, term by term, under a role that extends `english`."""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from operator import attrgetter, itemgetter, mul
from typing import NamedTuple

from terragraph.graph.cooccurrence import Graph
from terragraph.graph.passage_index import Part
from terragraph.graph.weights import BASE_RARITY, Edge, Mention, Option
from terragraph.thesaurus.concept import AUTHORED, SOFTWARE, WORD_KINDS
from terragraph.thesaurus.english import SIZE, Table
from terragraph.thesaurus.matcher import Matcher
from terragraph.thesaurus.vectors import cosines

SIGNALS = ("near", "opening", "category", "phrase", "whole", "edges")
NEAR, OPENING, CATEGORY, PHRASE, WHOLE, EDGES = range(len(SIGNALS))
# A note tends to name its subject first.
_OPENING_WORDS = 2


class Term(NamedTuple):
    """A word of the question, or a phrase. `share` is its part of the question's weight.

    `vector` is empty for a phrase. `cut` has the words that the role says it is not like.
    """

    start: int
    end: int
    key: str
    share: float
    weight: float
    memories: int
    vector: bytes
    mentions: tuple[Mention, ...]
    cut: frozenset[str] = frozenset()


class Found(NamedTuple):
    """A passage that has one of the keys of a term's concept earns `strength` in `signal`."""

    term: int
    signal: int
    strength: float
    option: Option
    mention: Mention


class Candidate:
    """A passage. `by_term` has, for each of the first signals, what each term finds in it."""

    __slots__ = ("by_term", "found", "number", "part", "row", "score", "signals", "slot")

    def __init__(self, slot: int, row: int, number: int, part: Part, whole: float) -> None:
        self.slot, self.row, self.number, self.part = slot, row, number, part
        self.signals = [*[0.0] * WHOLE, whole, 0.0]
        self.by_term: list[list[float]] = []
        self.found: list[Found] = []
        self.score = 0.0

    @property
    def is_authored(self) -> bool:
        """Whether it shares a concept that someone wrote, which needs no further evidence."""
        return any(e.option.link == 1 and e.option.concept.kind == AUTHORED for e in self.found)


class Closeness:
    def __init__(
        self,
        terms: list[Term],
        edges: list[Edge],
        graph: Graph,
        table: Table,
        weights: Sequence[float],
    ) -> None:
        self._edges = edges
        self._points = (
            sum(each.points for each in {m for term in terms for m in term.mentions}) or 1
        )
        self.terms = terms
        self.weights = weights
        self._table = table
        self._words = [at for at, term in enumerate(terms) if term.vector]
        self._shares = [term.share for term in terms]
        self._found_by_key: dict[str, list[Found]] = {}
        for at, term in enumerate(terms):
            for mention, option in ((m, each) for m in term.mentions for each in m.options):
                signal, strength = _signal_of(term, option, graph)
                for key in option.concept.keys:
                    self._found_by_key.setdefault(key, []).append(
                        Found(at, signal, strength, option, mention)
                    )
        self._matcher = Matcher(self._found_by_key)

    def match(self, candidate: Candidate) -> None:
        """Score it by the concepts that it shares, which is quick, and by its whole vector."""
        keys = self._matcher.keys_in(candidate.part.tokens)
        candidate.found = [each for key in keys for each in self._found_by_key[key]]
        candidate.by_term = by_term = [[0.0] * len(self.terms) for _ in range(WHOLE)]
        if keys:
            for at, signal, strength, _, _ in candidate.found:
                by_term[signal][at] = max(by_term[signal][at], strength)
            # A category stands in for a word that the passage lacks, and adds nothing to the word.
            pairs = zip(by_term[CATEGORY], by_term[NEAR], strict=True)
            by_term[CATEGORY] = [each if near < 1 else 0.0 for each, near in pairs]
            for signal in (NEAR, CATEGORY, PHRASE):
                candidate.signals[signal] = sum(map(mul, by_term[signal], self._shares))
            candidate.signals[EDGES] = (
                sum([e.points for e in self.edges_in(candidate)]) / self._points
            )
        candidate.score = sum(map(mul, candidate.signals, self.weights))

    def edges_in(self, candidate: Candidate) -> list[Edge]:
        """The store's edges between two of the question's concepts that the passage has."""
        named = {each.mention for each in candidate.found if each.option.link == 1}
        return (
            [edge for edge in self._edges if edge.mention in named and edge.other in named]
            if len(named) > 1
            else []
        )

    def associate(self, candidates: list[Candidate]) -> None:
        """Add, for each word, its strongest association with any word of the passage."""
        tokens = [each.part.tokens.split() for each in candidates]
        listed = self._table.vectors(set[str]().union(*tokens))
        column_of = {token: at for at, token in enumerate(listed, 1)}
        strengths = self._strengths(listed)
        known = {term.key for term in self.terms}.union(listed)
        for candidate, own in zip(candidates, tokens, strict=True):
            first = list(islice(filter(known.__contains__, own), _OPENING_WORDS))
            anywhere, at_first = (
                itemgetter(0, 0, *filter(None, map(column_of.get, each))) for each in (own, first)
            )
            near, opening = candidate.by_term[NEAR], candidate.by_term[OPENING]
            for at, row in strengths.items():
                near[at] = near[at] or max(anywhere(row))
                is_first = self.terms[at].key in first
                opening[at] = near[at] if is_first else min(near[at], max(at_first(row)))
            for signal in (NEAR, OPENING):
                candidate.signals[signal] = sum(map(mul, candidate.by_term[signal], self._shares))
            candidate.score = sum(map(mul, candidate.signals, self.weights))

    def has_every_word(self, candidate: Candidate, *, or_like: float = 1) -> bool:
        """Whether it shares a concept for each, or has an association of that strength."""
        shared = {each.term for each in candidate.found if each.option.link == 1}
        shared.update(at for at in self._words if candidate.by_term[NEAR][at] >= or_like)
        return bool(shared) and shared.issuperset(self._words)

    def is_all_written(self, candidate: Candidate) -> bool:
        """Whether it shares a written concept, and each word is in a term that leads to one."""
        written = [each for each in candidate.found if each.option.concept.kind not in WORD_KINDS]
        leading = [each for each in written if each.option.link == 1 or each.signal == PHRASE]
        terms = [self.terms[each.term] for each in leading]
        covered = {at for term in terms for at in range(term.start, term.end)}
        is_shared = any(each.option.link == 1 for each in written)
        return is_shared and all(self.terms[at].start in covered for at in self._words)

    def nearest_words(self, candidate: Candidate) -> dict[int, str]:
        """For each word of the question, the passage's token that is most like it."""
        listed = self._table.vectors(dict.fromkeys(candidate.part.tokens.split()))
        tokens, strengths = ["", *listed], self._strengths(listed)
        return {at: tokens[row.index(max(row))] for at, row in strengths.items()}

    def points_by_term(self, candidate: Candidate) -> list[float]:
        """They add up to its score, less the edges'."""
        vector = self._table.direction_of(self._table.vectors(candidate.part.tokens.split()))
        points = [
            share * sum(map(mul, found, self.weights))
            for share, *found in zip(self._shares, *candidate.by_term, strict=True)
        ]
        # A text's vector is a sum of its words', so its likeness is shared out among them.
        words = self._words
        likeness = cosines(vector, b"".join(self.terms[at].vector for at in words), SIZE)[0]
        pulls = [
            self.terms[at].weight * max(1e-6, each)
            for at, each in zip(words, likeness, strict=True)
        ]
        whole = candidate.signals[WHOLE] * self.weights[WHOLE] / (math.fsum(pulls) or 1)
        for at, pull in zip(words or [0], pulls or [1], strict=True):
            points[at] += whole * pull
        return points

    def _strengths(self, listed: Mapping[str, bytes]) -> dict[int, list[float]]:
        """Each word's association with each listed token, after a 0 that stands for none."""
        words = {at: self.terms[at] for at in self._words}
        own = b"".join(map(attrgetter("vector"), words.values()))
        rows = cosines(own, b"".join(listed.values()), SIZE)
        strengths = {at: [0.0, *row] for at, row in zip(words, rows, strict=True)}
        for at, term in words.items():
            for column, token in enumerate(listed, 1) if term.cut else ():
                if token in term.cut:
                    strengths[at][column] = 0.0
        return strengths


def _signal_of(term: Term, option: Option, graph: Graph) -> tuple[int, float]:
    """What people wrote takes the place of the table's guess, even where it is weaker."""
    if not term.vector:
        return PHRASE, option.link
    if option.link < 1:
        return NEAR, option.link
    if option.concept.kind != SOFTWARE:
        return NEAR, 1.0
    # It is a category: a note on Node does not answer for Java, and least where many notes have it.
    sizes = graph.holders(option.concept).size, term.memories
    shared, asked = (graph.rarity(size) + BASE_RARITY for size in sizes)
    return CATEGORY, min(1.0, shared / asked)
