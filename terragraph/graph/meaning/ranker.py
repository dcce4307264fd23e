"""Score the nominated passages, apply the thresholds, and make hits of their memories."""

import math
from collections.abc import Callable, Iterator
from heapq import nlargest
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.answer import Answer, Excerpt, Hit
from terragraph.graph.explanation import Explainer, Ranked
from terragraph.graph.index import Index
from terragraph.graph.meaning.closeness import NEAR, SIGNALS, Candidate, Closeness
from terragraph.graph.meaning.companions import companies, odds_of
from terragraph.graph.meaning.explanation import PassageExplainer
from terragraph.graph.meaning.fitted import FITTED
from terragraph.graph.meaning.nominator import SHORTLIST, Nominator
from terragraph.graph.meaning.questions import Question, QuestionReader
from terragraph.graph.meaning.relevance import Relevance, evidence_in
from terragraph.graph.passage_index import BY_MODEL, BY_TABLE
from terragraph.graph.query import Query, Sentence
from terragraph.graph.ranker import (
    HOOK_WEIGHT,
    SHARE_OF_BEST,
    Floor,
    Ranker,
    Request,
    Scores,
    silence,
)
from terragraph.thesaurus.english import Table
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.thesaurus import Thesaurus

Embed: TypeAlias = Callable[[list[str]], list[bytes]]

_WEAK_ASSOCIATION, _STRONG_ASSOCIATION = 0.35, 0.6
_SMALL_TALK_WORDS = 2
_MOST_WORDS = 0.5
_COMMON_WORD_FREQUENCY = 1e-4
# What a passage needs of the best one's score to be listed with it, when someone asks.
_SHARE_OF_BEST_PASSAGE = 0.45
# The evidence that a prompt needs, by the setting `inject.eagerness`.
EAGERNESS = {"low": 1.0, "normal": 0.0, "high": -1.0}


class Judged(NamedTuple):
    """A question's best passages, the best first."""

    question: Question
    scores: Scores
    closeness: Closeness
    candidates: list[Candidate]
    relevance: Relevance


class _Chosen(NamedTuple):
    """`priority` is the score, except in a prompt, where it is what the passage's room is worth."""

    priority: float
    candidate: Candidate
    judged: Judged


class MeaningRanker(Ranker):
    """With `embed`, whole texts are compared by the model, and not by the table."""

    def __init__(
        self,
        thesaurus: Thesaurus,
        indexes: list[Index],
        lexicon: Lexicon,
        role: str,
        table: Table,
        embed: Embed | None,
    ) -> None:
        super().__init__(thesaurus, indexes, lexicon, role)
        self._table, self._lexicon, self._embed = table, lexicon, embed
        source = BY_MODEL if embed else BY_TABLE
        self._fitted = FITTED[source]
        self._nominator = Nominator(
            self.graph, table, lexicon, source, self._weights, self._factors
        )
        self._questions = QuestionReader(self.graph, table, lexicon)
        self._by_hooks = [index.postings.facet(facets.SOURCE + "hook") for index in indexes]

    def answer(self, request: Request) -> Answer:
        query = self._reader.read(request.text)
        judged, passing = list[Judged](), list[Judged]()
        answered: set[str] = set()
        for attempt in self.judge(query, request):
            # A query can have two subjects, and its best passage may speak of only one.
            fresh = [e for e in attempt if answered.isdisjoint(t.key for t in e.question.terms)]
            judged += fresh
            passing += [each for each in fresh if self._is_answered(query, each, request)]
            answered = {
                e.question.terms[f.term].key for e in passing for f in e.candidates[0].found
            }
            words = ([query.tokens[at] for at in each.words] for each in query.sentences)
            if passing and not any(map(answered.isdisjoint, words)):
                break
        chosen = self._chosen(judged, passing, request)
        rest = self._rest(judged, passing, request, chosen)
        ranked = list(islice(chain(self._by_memory(chosen), rest), self._count(request)))
        if not ranked:
            near = (each.candidates[0].signals[NEAR] for each in judged if each.candidates)
            is_weak = max(near, default=0.0) > _WEAK_ASSOCIATION
            reason = "below_bar" if is_weak else silence(query, request)
            return Answer((), self._role, query.concepts, reason, query.typos)
        mentions = list(dict.fromkeys(m for each in judged for m in each.scores.mentions))
        page = self._corrections_first(ranked, mentions)[request.offset :][: request.limit]
        hits = [self._hit(query, entry, chosen, judged, request) for entry in page]
        return Answer(hits, self._role, query.concepts, None if hits else "past_end", query.typos)

    def judge(self, query: Query, request: Request) -> Iterator[list[Judged]]:
        """The query as a whole, and then, if the caller reads on, sentence by sentence."""

        def promise(sentence: Sentence) -> float:
            scores = self._scores([sentence], request)
            best = (found[0][0] for found in scores.best(scores.candidates, 1) if found)
            return max(best, default=0.0) / math.sqrt(len(sentence.words) + 1)

        for questions in self._questions.read(query, request.typed, promise):
            vectors = [each.vector for each in questions]
            if self._embed:
                vectors = self._embed([each.text for each in questions])
            yield [
                self._judged(query, question, vector, request)
                for question, vector in zip(questions, vectors, strict=True)
            ]

    def _judged(self, query: Query, question: Question, vector: bytes, request: Request) -> Judged:
        vector, on_subject = self._nominator.set_off(vector)
        question = question._replace(vector=vector)
        graph, scores = self.graph, self._scores([question.sentence], request)
        weights = [self._fitted["score"][name] for name in SIGNALS]
        closeness = Closeness(question.terms, scores.edges, graph, self._table, weights)
        pool = list(self._nominator.candidates(question, scores, request.allowed))
        for candidate in pool:
            closeness.match(candidate)
        best = nlargest(SHORTLIST, pool, key=lambda each: (self._weighted(each), each.row))
        closeness.associate(best)
        best.sort(key=attrgetter("score", "row"), reverse=True)
        relevance = Relevance(query, question, best, on_subject, self._lexicon, graph.total_length)
        return Judged(question, scores, closeness, best, relevance)

    def _is_answered(self, query: Query, judged: Judged, request: Request) -> bool:
        if not (judged.candidates and request.use_threshold):
            return bool(judged.candidates)
        if query.is_foreign and self._passes_strictly(query, judged, request):
            return True
        best = judged.candidates[0]
        if request.for_prompt:
            evidence = self._evidence(judged, best, "injected")
            is_enough = evidence >= EAGERNESS[request.eagerness] and not self._is_small_talk(judged)
            is_plain = request.eagerness != "low" and not judged.question.is_beside_paste
            return is_enough or (is_plain and judged.closeness.is_all_written(best))
        asked = max(self._evidence(judged, best, each) for each in ("asked", "injected"))
        is_plain = judged.closeness.has_every_word(best, or_like=_STRONG_ASSOCIATION)
        return asked > 0 or is_plain or judged.closeness.is_all_written(best)

    def _passes_strictly(self, query: Query, judged: Judged, request: Request) -> bool:
        """The fitted thresholds know only English, and the store may be in the query's language."""
        if judged.relevance.signs(judged.candidates[0]).unknown >= _MOST_WORDS:
            return False
        leaders = judged.scores.best(judged.scores.candidates, 1)
        return self._floor(query, judged.question.sentence, leaders, request) is not None

    def _is_small_talk(self, judged: Judged) -> bool:
        """Like "continue" or "lgtm": a word or two, which are common or lead nowhere for sure."""
        terms, near = judged.question.terms, judged.candidates[0].by_term[NEAR]
        return len(terms) <= _SMALL_TALK_WORDS and all(
            term.vector
            and (
                found < _STRONG_ASSOCIATION
                or self._lexicon.frequency(term.key) > _COMMON_WORD_FREQUENCY
            )
            and not any(mention.is_written for mention in term.mentions)
            for term, found in zip(terms, near, strict=True)
        )

    def _evidence(self, judged: Judged, candidate: Candidate, threshold: str) -> float:
        return evidence_in(judged.relevance.signs(candidate), self._fitted[threshold])

    def _chosen(
        self, judged: list[Judged], passing: list[Judged], request: Request
    ) -> dict[tuple[int, int], list[_Chosen]]:
        """The passages that qualify, by memory. Memories and passages have their best first."""
        found = []
        for each in (each for each in judged if each.candidates):
            is_answered = any(each is other for other in passing)
            priorities, least = self._priorities(each, request)
            found += [
                _Chosen(priority * self._weight(candidate), candidate, each)
                for candidate, priority in zip(each.candidates, priorities, strict=True)
                if (is_answered and priority > least) or candidate.is_authored
            ]
        chosen: dict[tuple[int, int], list[_Chosen]] = {}
        for entry in sorted(found, key=lambda entry: -entry.priority):
            own = chosen.setdefault((entry.candidate.slot, entry.candidate.row), [])
            if all(other.candidate.number != entry.candidate.number for other in own):
                own.append(entry)
        return chosen

    def _priorities(self, judged: Judged, request: Request) -> tuple[list[float], float]:
        """One for each candidate, and what they must exceed. The best is always first."""
        candidates = judged.candidates
        if not request.for_prompt:
            least = self._weighted(candidates[0]) * _SHARE_OF_BEST_PASSAGE
            return [each.score for each in candidates], least if request.use_threshold else 0.0
        found = companies(candidates, self.graph.thesaurus.tokeniser)
        odds = [odds_of(each, self._fitted["companions"]) for each in found]
        leader = max(candidates, key=self._weighted)
        odds[candidates.index(leader)] = max(*odds, 1) + leader.score
        return odds, 1.0

    def _weight(self, candidate: Candidate) -> float:
        return HOOK_WEIGHT if candidate.row in self._by_hooks[candidate.slot] else 1.0

    def _weighted(self, candidate: Candidate) -> float:
        return candidate.score * self._weight(candidate)

    def _by_memory(self, chosen: dict[tuple[int, int], list[_Chosen]]) -> Iterator[Ranked]:
        for (slot, row), (best, *_) in chosen.items():
            memory = self.graph.indexes[slot].records.at([row])[row]
            yield Ranked(self._weighted(best.candidate), slot, row, memory)

    def _rest(
        self,
        judged: list[Judged],
        passing: list[Judged],
        request: Request,
        chosen: dict[tuple[int, int], list[_Chosen]],
    ) -> Iterator[Ranked]:
        """Past the shortlist come the other memories that share enough concepts, by those alone."""
        left = [BitMap() for _ in request.allowed]
        for each in judged:
            is_full = len(each.candidates) == SHORTLIST and any(each is e for e in passing)
            is_full = is_full and (each.candidates[-1].slot, each.candidates[-1].row) in chosen
            leaders = each.scores.best(each.scores.candidates, 1) if is_full else []
            best = max(chain(*leaders), default=(0.0, 0, 0))
            points = math.ceil(best[2] * SHARE_OF_BEST) if request.use_threshold else 0
            floor = Floor(points, each.scores.mentions) if is_full else None
            for rows, more in zip(left, each.scores.qualified(floor), strict=True):
                rows |= more
        for slot, row in chosen:
            left[slot].discard(row)
        if not any(left):
            return
        scores = self._scores([each.question.sentence for each in judged], request)
        last = min((own[0].candidate.score for own in chosen.values()), default=1.0)
        ranked = list(self._merged(scores.best(left, self._count(request))))
        yield from (each._replace(score=last * each.score / ranked[0].score) for each in ranked)

    def _hit(
        self,
        query: Query,
        ranked: Ranked,
        chosen: dict[tuple[int, int], list[_Chosen]],
        judged: list[Judged],
        request: Request,
    ) -> Hit:
        if not (own := chosen.get((ranked.slot, ranked.row))):
            sentences = [each.question.sentence for each in judged]
            explainer = Explainer(query, sentences, [], self.graph.thesaurus)
            return explainer.hit(ranked, in_full=request.explain)
        _, best, by = own[0]
        wide = PassageExplainer(
            query, by.question.sentence, by.scores.edges, self.graph, by.closeness
        )
        is_sure = best.is_authored or by.closeness.has_every_word(best)
        return wide.hit_of(ranked, best, in_full=request.explain)._replace(
            is_loose=not is_sure and self._evidence(by, best, "injected") < 0,
            passages=tuple(Excerpt(*each.candidate.part.passage, each.priority) for each in own),
        )
