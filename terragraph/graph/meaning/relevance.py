"""The two thresholds of a role that extends `english`: is the question really about this passage?

Every passage is somewhat like every question, so this weighs the signs that it is more than chance.
"""

import math
from operator import mul
from typing import NamedTuple

from terragraph.graph.meaning.closeness import CATEGORY, NEAR, OPENING, WHOLE, Candidate
from terragraph.graph.meaning.questions import Question
from terragraph.graph.query import Query, is_name
from terragraph.thesaurus.lexicon import PRIOR_TOKENS, Lexicon

LEAST_ASSOCIATION = 0.15
# The place of the passage whose score shows what chance gives.
RIVAL = 10
# The weights were fitted on stores up to this size, and say nothing about larger ones.
_LARGEST_GROWTH = 3.0


class Signs(NamedTuple):
    """docs/quality.md says what each is."""

    one: float
    # Of the passage.
    whole: float
    near: float
    opening: float
    category: float
    covered: float
    strongest: float
    # Of the other passages.
    rivals: float
    closest: float
    # Of the question and its store.
    on_subject: float
    words: float
    store: float
    large_store: float
    typical: float
    unknown: float
    unknown_in_large_store: float
    unknown_names: float
    known_names: float
    is_question: float
    is_sentence: float
    pasted: float
    beside_paste: float


class Relevance:
    """Of one question, whose `candidates` come best first."""

    def __init__(
        self,
        query: Query,
        question: Question,
        candidates: list[Candidate],
        on_subject: float,
        lexicon: Lexicon,
        store_tokens: float,
    ) -> None:
        self._terms = terms = question.terms
        # An everyday word, such as "use", is never the strongest evidence.
        self._telling = [
            at for at, t in enumerate(terms) if not t.vector or not lexicon.is_everyday(t.key)
        ]
        words = [term for term in terms if term.vector] or terms
        tokens = store_tokens + PRIOR_TOKENS
        growth = min(_LARGEST_GROWTH, math.log(tokens / PRIOR_TOKENS))
        typical = sum(lexicon.typicality(query.tokens[t.start], t.memories / tokens) for t in words)
        unknown = sum(term.share for term in words if not term.memories)
        names = [t for t in words if t.start and is_name(query.wording(t.start, t.start + 1))]
        self._shared = {
            "one": 1.0,
            "rivals": candidates[RIVAL].score if len(candidates) > RIVAL else 0.0,
            "closest": max((each.signals[WHOLE] for each in candidates), default=0.0),
            "on_subject": on_subject,
            "words": math.log(len(words)),
            "store": math.sqrt(growth),
            "large_store": growth,
            "typical": typical / math.sqrt(len(words)),
            "unknown": unknown,
            "unknown_in_large_store": unknown * growth,
            "unknown_names": growth if any(not term.memories for term in names) else 0.0,
            "known_names": any(term.memories for term in names),
            "is_question": query.text.rstrip().endswith(("?", "？")),
            "is_sentence": question.is_sentence,
            "pasted": question.is_pasted,
            "beside_paste": question.is_beside_paste,
        }

    def signs(self, candidate: Candidate) -> Signs:
        near = zip(self._terms, candidate.by_term[NEAR], strict=True)
        strengths = (found[at] for found in candidate.by_term for at in self._telling)
        return Signs(
            whole=candidate.signals[WHOLE],
            near=candidate.signals[NEAR],
            opening=candidate.signals[OPENING],
            category=candidate.signals[CATEGORY],
            covered=math.sqrt(sum(term.weight**2 * each**4 for term, each in near)),
            strongest=max(strengths, default=0.0),
            **self._shared,
        )


def evidence_in(signs: Signs, weights: dict[str, float]) -> float:
    """Above 0, the threshold is reached."""
    # However well the question suits the store, the passage must have something of it.
    if signs.strongest < LEAST_ASSOCIATION:
        return -math.inf
    return float(sum(map(mul, signs, map(weights.__getitem__, Signs._fields))))
