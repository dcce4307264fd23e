"""Find terms in tokenised text with an Aho-Corasick automaton.

A term is known by its key: its tokens, joined by spaces. The key `root~*` stands for every word
with that root.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import ahocorasick

from terragraph.thesaurus.stems import ROOT_END, root_of
from terragraph.thesaurus.text import is_part, without_parts

FAMILY = ROOT_END + "*"


class Match(NamedTuple):
    """A term that spans `tokens[start:end]`."""

    start: int
    end: int
    key: str


def key_of(tokens: Sequence[str], *, with_derived_words: bool = False) -> str:
    tokens = without_parts(tokens) or tokens
    if with_derived_words and len(tokens) == 1 and tokens[0].find(ROOT_END) > 0:
        return root_of(tokens[0]) + "*"
    return " ".join(tokens)


def is_family(key: str) -> bool:
    return key.endswith(FAMILY) and " " not in key


class Matcher:
    """Finds every occurrence of every key, overlapping ones too."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for key in keys:
            self._automaton.add_word(f" {key[:-1]}" if is_family(key) else f" {key} ", key)
        self._automaton.make_automaton()

    def matches(self, tokens: Sequence[str]) -> list[Match]:
        """In order of their end."""
        if not self._automaton:
            return []
        if not any(map(is_part, tokens)):
            return self._in_order(tokens)
        # The parts of camelCase words go last, so that they do not interrupt a phrase.
        order = sorted(range(len(tokens)), key=lambda at: is_part(tokens[at]))
        found = self._in_order([tokens[at] for at in order])
        placed = (Match(order[start], order[end - 1] + 1, key) for start, end, key in found)
        return sorted(placed, key=lambda match: match.end)

    def _in_order(self, tokens: Sequence[str]) -> list[Match]:
        text = f" {' '.join(tokens)} "
        found = []
        counted = end = 0
        for last, key in self._automaton.iter(text):
            end += text.count(" ", counted, last)
            counted = last
            found.append(Match(end - 1 - key.count(" "), end, key))
        return found

    def keys_in(self, joined_tokens: str) -> set[str]:
        found = self._automaton.iter(f" {joined_tokens} ") if self._automaton else ()
        return {key for _, key in found}
