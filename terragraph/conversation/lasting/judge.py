"""Weigh the signs of each sentence in a turn, with the weights that tools/fit_lasting.py wrote."""

import os
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import orjson

from terragraph.conversation.lasting.signs import FORMULA, cues_in, signs_around, signs_in, words_in
from terragraph.thesaurus.concept import ENGLISH
from terragraph.thesaurus.english import SIZE, table_in
from terragraph.thesaurus.role_finder import shipped_roles_folder
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import is_word, tokeniser_for
from terragraph.thesaurus.vectors import cosines, direction

FITTED = os.path.join(os.path.dirname(__file__), "fitted.json")
MIN_WORDS, MAX_WORDS = 3, 60
_POLITE_REQUESTS = {"can you", "could you", "would you", "will you", "can we"}
_FLEETING_CUES = {"passing", "unsure", "past"}
_STANDING_CUES = {"onward", "general"}


class Sentence(NamedTuple):
    """`meaning` is the mean of its words' vectors in the `english` table."""

    text: str
    signs: set[str]
    meaning: bytes

    def is_lasting(self) -> bool:
        if FORMULA in self.signs:
            return True
        fitted = _fitted()
        nearness = cosines(self.meaning, bytes.fromhex(fitted["direction"]), SIZE)[0][0]
        odds = sum(fitted["signs"].get(sign, 0) for sign in self.signs)
        return bool(odds + fitted["meaning"] * nearness > fitted["threshold"])


def candidates_among(sentences: list[str]) -> Iterator[Sentence]:
    """Those of one turn's sentences that could last at all."""
    words = list(map(words_in, sentences))
    for at, text in enumerate(sentences):
        if _could_last(text, words[at]):
            signs = signs_in(words[at]) | signs_around(words[:at], words[at + 1 :])
            yield Sentence(text, signs, _meaning_of(text))


def _could_last(text: str, words: list[str]) -> bool:
    # With a quotation left out, or a colon at its end, it is only a part of what was said.
    if not MIN_WORDS <= len(text.split()) <= MAX_WORDS or "“…”" in text or text.endswith(":"):
        return False
    cues = cues_in(words)
    if text.rstrip(" )").endswith("?"):
        is_request = not _POLITE_REQUESTS.isdisjoint(map(" ".join, pairwise(words)))
        return is_request and not cues.isdisjoint({*_STANDING_CUES, "always", "again", "policy"})
    return cues.isdisjoint(_FLEETING_CUES) or not cues.isdisjoint(_STANDING_CUES)


def _meaning_of(text: str) -> bytes:
    tokens = filter(is_word, tokeniser_for(DEFAULT_LANGUAGE).tokens(text))
    vectors = table_in(os.path.join(shipped_roles_folder(), ENGLISH)).vectors(tokens)
    return direction(list(vectors.values()), [1] * len(vectors), SIZE)


@cache
def _fitted() -> Any:
    with open(FITTED, "rb") as file:
        return orjson.loads(file.read())
