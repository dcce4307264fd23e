"""Find the few passages that are worth scoring term by term."""

from collections.abc import Iterator
from itertools import islice

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.meaning.closeness import WHOLE, Candidate
from terragraph.graph.meaning.questions import Question
from terragraph.graph.passage_index import BY_MODEL, BY_TABLE
from terragraph.graph.postings import union
from terragraph.graph.ranker import Scores
from terragraph.graph.selection import Sums, digits_of
from terragraph.graph.weights import Weights, rounded
from terragraph.thesaurus.english import LENGTH, SIZE, Table
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.vectors import cosines, direction, resized

# The same for every page and limit, so that pages join up.
SHORTLIST = 40
# Up to this many memories, every passage's vector is compared with the question's.
SCANNED = {BY_TABLE: 3_000, BY_MODEL: 20_000}
_ASSOCIATIONS_LOOKED_UP = 4
_SAMPLE = 64


class Nominator:
    """Valid as long as its graph. `source` says whose vectors stand for whole texts."""

    def __init__(
        self,
        graph: Graph,
        table: Table,
        lexicon: Lexicon,
        source: str,
        weights: Weights,
        factors: list[list[tuple[float, BitMap]]],
    ) -> None:
        self._graph = graph
        self._table = table
        self._lexicon = lexicon
        self._source = source
        self._weights = weights
        self._factors = factors
        self._common: tuple[bytes, float] | None = None
        self._scanned: dict[int, tuple[list[int], bytes]] = {}

    def set_off(self, vector: bytes) -> tuple[bytes, float]:
        """Less what the store's passages have in common, which tells none of them apart.

        The number is its likeness to that, and so to the store's subject.
        """
        if not any(vector):
            return vector, 0.0
        size = len(vector)
        if self._common is None:
            sample = []
            for index in self._graph.indexes:
                rows = index.postings.facet(facets.ALL)
                picked = [rows[at] for at in range(0, len(rows), self._graph.size // _SAMPLE + 1)]
                sample += [blob[:size] for _, blob in index.passages.vectors(self._source, picked)]
            common = direction(sample, [1.0] * len(sample), size)
            likeness = sum(cosines(common, b"".join(sample), size)[0])
            # In a store of a few memories, what they have in common is mostly themselves.
            self._common = resized(common, LENGTH), likeness / (len(sample) + _SAMPLE / 2)
        common, weight = self._common
        rest = direction([resized(vector, LENGTH), common], [1, -weight], size)
        return rest, cosines(vector, common, size)[0][0]

    def candidates(
        self, question: Question, scores: Scores, rows_allowed: list[BitMap]
    ) -> Iterator[Candidate]:
        size, is_small = len(question.vector), self._graph.size <= SCANNED[self._source]
        cut = frozenset[str]().union(*(term.cut for term in question.terms))
        for slot, index in enumerate(self._graph.indexes):
            allowed = rows_allowed[slot]
            if is_small:
                named = scores.sums[slot].best(scores.candidates[slot], SHORTLIST)
                rows = {row for _, row, _ in named} | self._most_alike(slot, question, allowed)
            else:
                rows = self._most_associated(slot, question, scores, allowed)
            vectors = dict(index.passages.vectors(self._source, rows))
            parts = list(index.passages.parts(vectors))
            blob = b"".join(vectors[row] for row, _ in parts)
            wholes = iter(cosines(question.vector, blob, size)[0])
            for row, own in parts:
                for at, part in enumerate(own):
                    candidate = Candidate(slot, row, at, part, max(0.0, next(wholes)))
                    if cut and not cut.isdisjoint(tokens := part.tokens.split()):
                        candidate.signals[WHOLE] = self._whole_without(question, tokens, cut)
                    yield candidate

    def _whole_without(self, question: Question, tokens: list[str], cut: frozenset[str]) -> float:
        """A cut association must not come back through the texts' vectors."""
        kept = self._table.direction_of(filter(self._lexicon.is_content_word, set(tokens) - cut))
        asked = self._table.direction_of(term.key for term in question.terms if term.vector)
        return max(0.0, cosines(asked, kept, SIZE)[0][0])

    def _most_alike(self, slot: int, question: Question, allowed: BitMap) -> set[int]:
        size = len(question.vector)
        if slot not in self._scanned:
            found = list(self._graph.indexes[slot].passages.vectors(self._source))
            rows = [row for row, blob in found for _ in range(len(blob) // size)]
            self._scanned[slot] = rows, b"".join([blob for _, blob in found])
        rows, vectors = self._scanned[slot]
        likeness = cosines(question.vector, vectors, size)[0]
        order = sorted(range(len(rows)), key=likeness.__getitem__, reverse=True)
        return set(islice(filter(allowed.__contains__, map(rows.__getitem__, order)), SHORTLIST))

    def _most_associated(
        self, slot: int, question: Question, scores: Scores, allowed: BitMap
    ) -> set[int]:
        """In a large store, a word's strongest associations stand in for all of them."""
        postings, tokeniser = self._graph.indexes[slot].postings, self._graph.thesaurus.tokeniser
        digits = [digit for mention in scores.mentions for digit in mention.digits[slot]]
        reached = [scores.candidates[slot]]
        for term in (each for each in question.terms if each.vector):
            nearest = self._table.associations(term.key)[:_ASSOCIATIONS_LOOKED_UP]
            rows = postings.holding([token for token, _, _ in nearest], tokeniser)
            if rows := rows - union([mention.holders.rows[slot] for mention in term.mentions]):
                worth = self._weights.worth(max(term.memories, len(rows))) * nearest[-1][2]
                digits += digits_of(rounded(worth / 2), rows)
                reached.append(rows)
        best = Sums(digits, self._factors[slot]).best(union(reached) & allowed, 2 * SHORTLIST)
        return {row for _, row, _ in best}
