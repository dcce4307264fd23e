"""The one scorer: which memories answer a query, and in what order."""

import math
from collections.abc import Iterator
from heapq import merge
from itertools import chain, combinations, islice
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.answer import Answer, Silence
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.explanation import Explainer, Ranked
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.graph.query import Query, QueryReader, Sentence
from terragraph.graph.selection import Scored, Sums, digits_of
from terragraph.graph.similarity import NEAR_IDENTICAL, likeness, words_of
from terragraph.graph.threshold import Threshold
from terragraph.graph.weights import Edge, Mention, Weights
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.thesaurus import Thesaurus

LENGTH_EXPONENT = 0.25
TYPICAL_LENGTH = 16
# Hooks save far more than people do, and must not crowd out what a person chose to keep.
HOOK_WEIGHT = 0.4
# The same for every page and limit, so that pages join up.
CORRECTION_WINDOW = 6
SHARE_OF_BEST = 0.25
# Nobody chooses among the memories added to a prompt, so fewer runners-up go with the best.
SHARE_OF_BEST_FOR_PROMPT = 0.55


class Request(NamedTuple):
    """`allowed` has the rows that pass the filters, for each context.

    `typed` is the part of the text that the person wrote themselves, if that is known.
    """

    text: str
    allowed: list[BitMap]
    limit: int
    offset: int = 0
    use_threshold: bool = True
    explain: bool = False
    for_prompt: bool = False
    typed: str | None = None
    eagerness: str = "normal"


class Floor(NamedTuple):
    """What weak evidence needs: so many points, and one of the mentions."""

    points: int
    mentions: list[Mention]

    def admits(self, slot: int, row: int, points: int) -> bool:
        return points >= self.points and any(row in m.reach.rows[slot] for m in self.mentions)


class Scores(NamedTuple):
    """What some sentences give each memory. The lists have an entry for each context."""

    mentions: list[Mention]
    edges: list[Edge]
    candidates: list[BitMap]
    sums: list[Sums]

    def best(self, among: list[BitMap], count: int) -> list[list[Scored]]:
        return [sums.best(rows, count) for sums, rows in zip(self.sums, among, strict=True)]

    def qualified(self, floor: Floor | None) -> list[BitMap]:
        """The rows that share an authored concept, or else reach the floor."""
        sure = [option.holders for mention in self.mentions for option in mention.authored]
        qualified = []
        for slot, (sums, rows) in enumerate(zip(self.sums, self.candidates, strict=True)):
            found = union([holders.rows[slot] for holders in sure]) & rows
            if floor:
                rows = rows & union([each.reach.rows[slot] for each in floor.mentions])
                found = found | sums.at_least(floor.points, rows)
            qualified.append(found)
        return qualified


class Ranker:
    """Valid for one version of the thesaurus and of each index."""

    def __init__(
        self, thesaurus: Thesaurus, indexes: list[Index], lexicon: Lexicon, role: str
    ) -> None:
        self.graph = graph = Graph(thesaurus, indexes)
        self._role = role
        self._weights = Weights(graph, lexicon)
        self._reader = QueryReader(graph.thesaurus, lexicon, self._weights, graph)
        self._threshold = Threshold(graph, lexicon)
        self._factors = list(map(_factors, graph.indexes, graph.lengths))

    def answer(self, request: Request) -> Answer:
        query = self._reader.read(request.text)
        count = self._count(request)
        if len(query.sentences) == 1 or not request.use_threshold:
            sentences, scores = query.sentences, self._scores(query.sentences, request)
            best = self._best_for_one(query, scores, request, count)
        else:
            sentences, qualified = self._qualified_by_any(query, request)
            scores = self._scores(sentences, request)
            best = scores.best(qualified, count)
        if not any(best):
            return Answer((), self._role, query.concepts, silence(query, request))
        explainer = Explainer(query, sentences, scores.edges, self.graph.thesaurus)
        ranked = self._corrections_first(list(islice(self._merged(best), count)), scores.mentions)
        page = ranked[request.offset : request.offset + request.limit]
        hits = [explainer.hit(entry, in_full=request.explain) for entry in page]
        return Answer(hits, self._role, query.concepts, None if hits else "past_end")

    @staticmethod
    def _count(request: Request) -> int:
        return max(CORRECTION_WINDOW, request.offset + request.limit)

    def _best_for_one(
        self, query: Query, scores: Scores, request: Request, count: int
    ) -> list[list[Scored]]:
        best = scores.best(scores.candidates, count)
        if not request.use_threshold:
            return best
        floor = self._floor(query, query.sentences[0], best, request)
        found = ((at, row, points) for at, own in enumerate(best) for _, row, points in own)
        if floor and all(floor.admits(*each) for each in found):
            return best
        return scores.best(scores.qualified(floor), count)

    def _qualified_by_any(
        self, query: Query, request: Request
    ) -> tuple[list[Sentence], list[BitMap]]:
        """Judge each sentence alone, so that a long prompt neither drowns nor fakes a match."""
        sentences, qualified = [], [BitMap() for _ in request.allowed]
        judged = set()
        for sentence in query.sentences:
            wording = (*sentence.mentions(), *(query.tokens[at] for at in sentence.words))
            if wording in judged:
                continue
            judged.add(wording)
            scores = self._scores([sentence], request)
            floor = self._floor(query, sentence, scores.best(scores.candidates, 1), request)
            if any(found := scores.qualified(floor)):
                sentences.append(sentence)
                for rows, more in zip(qualified, found, strict=True):
                    rows |= more
        return sentences, qualified

    def _floor(
        self, query: Query, sentence: Sentence, best: list[list[Scored]], request: Request
    ) -> Floor | None:
        """None unless the best memory reaches the threshold."""
        leaders = [(found[0][0], slot) for slot, found in enumerate(best) if found]
        if not leaders:
            return None
        slot = max(leaders)[1]
        _, row, points = best[slot][0]
        mentions = sentence.mentions()
        if all(len(each.authored) == len(each.options) for each in mentions):
            return Floor(0, mentions)
        telling = [each for each in mentions if not each.is_everyday]
        # Everyday words alone make an answer only if the best has no more, and never unasked.
        if any(row in each.reach.rows[slot] for each in telling):
            mentions = telling
        elif request.for_prompt:
            return None
        if self._threshold.is_reached(query, sentence, slot, row):
            share = SHARE_OF_BEST_FOR_PROMPT if request.for_prompt else SHARE_OF_BEST
            return Floor(math.ceil(points * share), mentions)
        return None

    def _scores(self, sentences: list[Sentence], request: Request) -> Scores:
        mentions = list(dict.fromkeys([span.mention for each in sentences for span in each.spans]))
        edges = self._weights.edges(mentions)
        candidates, sums = [], []
        for slot, allowed in enumerate(request.allowed):
            candidates.append(union([each.reach.rows[slot] for each in mentions]) & allowed)
            terms = [mention.digits[slot] for mention in mentions]
            terms += [digits_of(edge.points, edge.holders.rows[slot]) for edge in edges]
            sums.append(Sums(chain.from_iterable(terms), self._factors[slot]))
        return Scores(mentions, edges, candidates, sums)

    def _merged(self, best: list[list[Scored]]) -> Iterator[Ranked]:
        unit, lists = self._weights.points_per_unit, []
        for slot, found in enumerate(best):
            memories = self.graph.indexes[slot].records.at([row for _, row, _ in found])
            lists.append([Ranked(s / unit, slot, row, memories[row]) for s, row, _ in found])
        if len(lists) == 1:
            return iter(lists[0])
        return merge(*lists, key=lambda entry: (entry.score, entry.memory.created_at), reverse=True)

    def _corrections_first(self, ranked: list[Ranked], mentions: list[Mention]) -> list[Ranked]:
        """Of near-identical memories that answer the same terms, the newer goes first."""
        places: dict[tuple[bool, ...], list[int]] = {}
        for at, (_, slot, row, _) in enumerate(ranked[:CORRECTION_WINDOW]):
            answered = tuple([row in mention.holders.rows[slot] for mention in mentions])
            answered += (ranked[at].memory.source == "hook",)
            places.setdefault(answered, []).append(at)
        for group in places.values():
            for first, second in combinations(group, 2):
                older, newer = ranked[first], ranked[second]
                if newer.memory.created_at > older.memory.created_at and self._are_alike(
                    older, newer
                ):
                    ranked[first], ranked[second] = newer, older
        return ranked

    def _are_alike(self, first: Ranked, second: Ranked) -> bool:
        words = (words_of(each.memory, self.graph.thesaurus.tokeniser) for each in (first, second))
        return likeness(*words) >= NEAR_IDENTICAL


def _factors(index: Index, lengths: list[tuple[float, BitMap]]) -> list[tuple[float, BitMap]]:
    factors = [((TYPICAL_LENGTH / length) ** LENGTH_EXPONENT, rows) for length, rows in lengths]
    if not (by_hooks := index.postings.facet(facets.SOURCE + "hook")):
        return factors
    split = [(factor, rows - by_hooks) for factor, rows in factors]
    split += [(factor * HOOK_WEIGHT, rows & by_hooks) for factor, rows in factors]
    return sorted((each for each in split if each[1]), key=lambda each: -each[0])


def silence(query: Query, request: Request) -> Silence:
    if not query.has_terms:
        return "no_concept"
    is_within_reach = any(
        rows.intersect(allowed)
        for mention in {span.mention for sentence in query.sentences for span in sentence.spans}
        for rows, allowed in zip(mention.reach.rows, request.allowed, strict=True)
    )
    return "below_bar" if is_within_reach else "no_memory"
