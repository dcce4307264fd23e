"""Which passages go into a prompt beside the best one: those likeliest to be worth their room.

A task needs rules that it never names, so the score alone is not enough to choose them.
"""

import math
from operator import mul
from typing import NamedTuple

from terragraph.graph.meaning.closeness import NEAR, Candidate
from terragraph.graph.ranker import SHARE_OF_BEST_FOR_PROMPT
from terragraph.thesaurus.text import Tokeniser

_WORDS_OF_RULES = "always avoid don instead must never only prefer rather require should"
# About what a passage's tag and heading add to it.
_FRAME_CHARACTERS = 150


class Company(NamedTuple):
    """Of a passage. `share` is of the best one's score, and `answered` is the best one's `near`."""

    one: float
    share: float
    score: float
    is_rule: float
    answered: float
    place: float
    size: float


def companies(candidates: list[Candidate], tokeniser: Tokeniser) -> list[Company]:
    """The candidates come best first."""
    best, of_rules = candidates[0], tokeniser.distinct_tokens(_WORDS_OF_RULES)
    found = []
    for place, each in enumerate(candidates, 1):
        start, end, _ = each.part.passage
        company = Company(
            one=1.0,
            share=each.score / (best.score or 1),
            score=each.score,
            is_rule=not of_rules.isdisjoint(each.part.tokens.split()),
            answered=best.signals[NEAR],
            place=math.log(place),
            size=math.log(end - start + _FRAME_CHARACTERS),
        )
        found.append(company)
    return found


def odds_of(company: Company, weights: dict[str, float]) -> float:
    """Above 1, the passage is worth its room."""
    if company.share < SHARE_OF_BEST_FOR_PROMPT:
        return 0.0
    return math.exp(sum(map(mul, company, map(weights.__getitem__, Company._fields))))
