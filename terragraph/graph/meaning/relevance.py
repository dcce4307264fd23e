"""The two thresholds of a role that extends `english`: is the question really about this passage?

Every passage is somewhat like every question, so this weighs the signs that it is more than chance.
"""

import math
from operator import mul
from typing import NamedTuple

from terragraph.graph.meaning.closeness import CATEGORY, NEAR, WHOLE, Candidate
from terragraph.graph.meaning.questions import Question
from terragraph.graph.query import Query, is_name
from terragraph.thesaurus.lexicon import Lexicon

# A small store says little about what is typical or rare, so it is padded with imagined text.
_PRIOR_TOKENS = 2_000
_LEAST_RATIO = 0.3
_MOST_SENTENCES = 30
LEAST_ASSOCIATION = 0.15
# The weights were fitted on stores up to this size, and say nothing about larger ones.
_LARGEST_GROWTH = 3.0


class Signs(NamedTuple):
    """Of a question, its store, and a passage."""

    one: float
    whole: float
    near: float
    same: float
    category: float
    covered: float
    strongest: float
    words: float
    store: float
    large_store: float
    typical: float
    unknown: float
    unknown_in_large_store: float
    unknown_names: float
    known_names: float
    rivals: float
    sentences: float
    is_sentence: float
    pasted: float
    beside_paste: float


class Relevance:
    """Of one question. An everyday word, such as "use", is never the strongest evidence."""

    def __init__(
        self, query: Query, question: Question, lexicon: Lexicon, store_tokens: float
    ) -> None:
        self._terms = terms = question.terms
        self._telling = [
            at for at, t in enumerate(terms) if not t.vector or not lexicon.is_everyday(t.key)
        ]
        words = [term for term in terms if term.vector] or terms
        tokens = store_tokens + _PRIOR_TOKENS
        growth = min(_LARGEST_GROWTH, math.log(tokens / _PRIOR_TOKENS))
        frequencies = [lexicon.frequency(query.tokens[term.start]) for term in words]
        ratios = [term.memories / tokens / of for term, of in zip(words, frequencies, strict=True)]
        unknown = sum(term.share for term in words if not term.memories)
        names = [t for t in words if t.start and is_name(query.wording(t.start, t.start + 1))]
        self._of_question = (
            math.log(len(words)),
            math.sqrt(growth),
            growth,
            sum(math.log(_LEAST_RATIO + each) for each in ratios) / math.sqrt(len(words)),
            unknown,
            unknown * growth,
            growth if any(not term.memories for term in names) else 0.0,
            1.0 if any(term.memories for term in names) else 0.0,
        )
        sentences = math.log(min(question.among, _MOST_SENTENCES))
        self._of_prompt = (
            sentences,
            question.among > 1,
            question.is_pasted,
            question.is_beside_paste,
        )

    def signs(self, candidate: Candidate, rivals: float) -> Signs:
        signals = candidate.signals
        near = zip(self._terms, candidate.by_term[NEAR], strict=True)
        covered = math.sqrt(sum(term.weight**2 * each**4 for term, each in near))
        same = sum(
            t.share
            for t, each in zip(self._terms, candidate.by_term[NEAR], strict=True)
            if each == 1
        )
        strongest = max(
            (found[at] for found in candidate.by_term for at in self._telling), default=0.0
        )
        of_passage = (signals[WHOLE], signals[NEAR], same, signals[CATEGORY], covered, strongest)
        return Signs(1.0, *of_passage, *self._of_question, rivals, *self._of_prompt)


def evidence_in(signs: Signs, weights: dict[str, float]) -> float:
    """Above 0, the threshold is reached."""
    # However well the question suits the store, the passage must have something of it.
    if signs.strongest < LEAST_ASSOCIATION:
        return -math.inf
    return float(sum(map(mul, signs, map(weights.__getitem__, Signs._fields))))
