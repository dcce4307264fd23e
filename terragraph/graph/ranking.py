"""The one scorer: which memories answer a query, and in what order."""

from collections.abc import Iterator
from heapq import merge
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph.answer import Answer, Silence
from terragraph.graph.bar import Bar
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.explanation import Explainer, Ranked
from terragraph.graph.postings import union
from terragraph.graph.query import Query, QueryReader, Sentence
from terragraph.graph.selection import Digit, add_up, best_first, digits_of
from terragraph.graph.weights import Edge, Mention, Weights
from terragraph.thesaurus.lexicon import Lexicon

LENGTH_EXPONENT = 0.25
TYPICAL_LENGTH = 16
SHARE_OF_BEST = 0.25


class Request(NamedTuple):
    """`allowed` has the rows that pass the filters, for each context."""

    text: str
    allowed: list[BitMap]
    limit: int
    offset: int = 0
    use_bar: bool = True
    explain: bool = False


class _Scores:
    """The scores that some mentions give, for each context."""

    def __init__(
        self,
        mentions: list[Mention],
        edges: list[Edge],
        allowed: list[BitMap],
        factors: list[list[tuple[float, BitMap]]],
    ) -> None:
        self.edges = edges
        self.candidates = [
            union([mention.reach.rows[at] for mention in mentions]) & rows
            for at, rows in enumerate(allowed)
        ]
        self._factors = factors
        self._totals: list[list[Digit]] = []
        for at in range(len(allowed)):
            terms = [mention.digits[at] for mention in mentions]
            terms += [digits_of(edge.points, edge.holders.rows[at]) for edge in edges]
            self._totals.append(add_up(chain.from_iterable(terms)))

    def groups(self, context: int, among: BitMap) -> Iterator[tuple[float, BitMap]]:
        return best_first(among, self._totals[context], self._factors[context])

    def best(self, context: int, among: BitMap, count: int) -> list[tuple[float, int]]:
        """Scores and rows. Of equals, the one whose text was saved last comes first."""
        found: list[tuple[float, int]] = []
        for score, rows in self.groups(context, among):
            if len(found) >= count and score < found[-1][0]:
                break
            found += [(score, row) for row in (rows if len(rows) <= count else rows[-count:])]
        return sorted(found, reverse=True)[:count]

    def reaching(self, context: int, floor: float) -> BitMap:
        rows = BitMap()
        for score, group in self.groups(context, self.candidates[context]):
            if score < floor:
                break
            rows |= group
        return rows


class Ranker:
    """Valid as long as its graph."""

    def __init__(self, graph: Graph, lexicon: Lexicon, role: str) -> None:
        self.graph = graph
        self._role = role
        self._weights = Weights(graph)
        self._reader = QueryReader(graph.thesaurus, lexicon, self._weights)
        self._bar = Bar(graph, lexicon)
        self._factors = [
            [((TYPICAL_LENGTH / length) ** LENGTH_EXPONENT, rows) for length, rows in lengths]
            for lengths in graph.lengths
        ]

    def answer(self, request: Request) -> Answer:
        query = self._reader.read(request.text)
        sentences, scores, best = self._rank(query, request)
        ranked = list(islice(self._merged(best), request.offset, request.offset + request.limit))
        if not ranked or scores is None:
            return Answer((), self._role, query.concepts, _silence(query, request, best))
        explainer = Explainer(query, sentences, scores.edges, self.graph.thesaurus)
        hits = [explainer.hit(entry, in_full=request.explain) for entry in ranked]
        return Answer(hits, self._role, query.concepts)

    def _rank(
        self, query: Query, request: Request
    ) -> tuple[list[Sentence], _Scores | None, list[list[tuple[float, int]]]]:
        """The sentences that count, their scores, and the best rows of each context."""
        count = max(1, request.offset + request.limit)
        if len(query.sentences) == 1 and not query.sentences[0].is_authored():
            # The usual case, in which the hits are a prefix of the one ranking that the bar reads.
            scores = self._scores(query.sentences, request)
            best = [scores.best(at, rows, count) for at, rows in enumerate(scores.candidates)]
            floor = self._floor(query, query.sentences[0], best) if request.use_bar else 0
            return query.sentences, scores, [[b for b in of if b[0] >= floor] for of in best]
        sentences, qualified = self._qualified(query, request)
        if not sentences:
            return [], None, []
        scores = self._scores(sentences, request)
        return (
            sentences,
            scores,
            [scores.best(at, rows, count) for at, rows in enumerate(qualified)],
        )

    def _qualified(self, query: Query, request: Request) -> tuple[list[Sentence], list[BitMap]]:
        """Judge each sentence alone, so that a long prompt neither drowns nor fakes a match."""
        sentences, qualified = [], [BitMap() for _ in request.allowed]
        verdicts: dict[tuple[object, ...], list[BitMap]] = {}
        for sentence in query.sentences:
            wording = (*sentence.mentions(), *(query.tokens[at] for at in sentence.words))
            if wording not in verdicts:
                verdicts[wording] = self._qualified_by(query, sentence, request)
                for rows, more in zip(qualified, verdicts[wording], strict=True):
                    rows |= more
            if any(verdicts[wording]):
                sentences.append(sentence)
        return sentences, qualified

    def _qualified_by(self, query: Query, sentence: Sentence, request: Request) -> list[BitMap]:
        mentions = sentence.mentions()
        if not request.use_bar:
            reach = [mention.reach for mention in mentions]
            return [union([r.rows[at] for r in reach]) & a for at, a in enumerate(request.allowed)]
        sure = [option.holders for mention in mentions for option in mention.authored]
        qualified = [union([s.rows[at] for s in sure]) & a for at, a in enumerate(request.allowed)]
        if any(len(mention.authored) < len(mention.options) for mention in mentions):
            scores = self._scores([sentence], request)
            best = [scores.best(at, rows, 1) for at, rows in enumerate(scores.candidates)]
            floor = self._floor(query, sentence, best)
            for at, rows in enumerate(qualified):
                rows |= scores.reaching(at, floor)
        return qualified

    def _floor(
        self, query: Query, sentence: Sentence, best: list[list[tuple[float, int]]]
    ) -> float:
        """The score that weak evidence must reach. Out of reach unless the best clears the bar."""
        leaders = [(*found[0], context) for context, found in enumerate(best) if found]
        if leaders:
            score, row, context = max(leaders)
            if self._bar.is_cleared(query, sentence, context, row):
                return score * SHARE_OF_BEST
        return float("inf")

    def _scores(self, sentences: list[Sentence], request: Request) -> _Scores:
        mentions = list(dict.fromkeys(span.mention for s in sentences for span in s.spans))
        return _Scores(mentions, self._weights.edges(mentions), request.allowed, self._factors)

    def _merged(self, best: list[list[tuple[float, int]]]) -> Iterator[Ranked]:
        lists = []
        for context, found in enumerate(best):
            memories = self.graph.indexes[context].records.at(map(itemgetter(1), found))
            lists.append(
                [
                    Ranked(score / self._weights.points_per_unit, context, row, memories[row])
                    for score, row in found
                ]
            )
        if len(lists) == 1:
            return iter(lists[0])
        return merge(*lists, key=lambda entry: (entry.score, entry.memory.created_at), reverse=True)


def _silence(query: Query, request: Request, best: list[list[tuple[float, int]]]) -> Silence:
    if any(best):
        return "past_end"
    if not query.has_terms:
        return "no_concept"
    reach = {span.mention: span.mention.reach for s in query.sentences for span in s.spans}
    is_within_reach = any(
        rows.intersect(allowed)
        for holders in reach.values()
        for rows, allowed in zip(holders.rows, request.allowed, strict=True)
    )
    return "below_bar" if is_within_reach else "no_memory"
