"""Notice memories so alike that one probably corrects the other."""

from collections.abc import Callable
from itertools import chain

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.graph.selection import Sums
from terragraph.model.memory import Memory
from terragraph.thesaurus.text import Tokeniser, is_word

NEAR_IDENTICAL = 0.6
_COMPARED_CHARACTERS = 2_000
_MAX_WORDS_LOOKED_UP = 24
_CANDIDATES = 6


def words_of(memory: Memory, tokeniser: Tokeniser) -> set[str]:
    return set(filter(is_word, tokeniser.tokens(memory.content[:_COMPARED_CHARACTERS])))


def likeness(first: set[str], second: set[str]) -> float:
    """From 0 to 1: the share of their words that two texts have in common."""
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def closest(
    memory: Memory, indexes: list[Index], tokeniser: Tokeniser, is_content: Callable[[str], bool]
) -> Memory | None:
    """The live memory that is most like this one, if any is near-identical."""
    words = words_of(memory, tokeniser)
    telling = sorted(filter(is_content, words))[:_MAX_WORDS_LOOKED_UP]
    others = chain.from_iterable(_sharing_most(index, telling, tokeniser) for index in indexes)
    scored = [
        (likeness(words, words_of(other, tokeniser)), other.created_at, other)
        for other in others
        if other.id != memory.id
    ]
    score, _, best = max(scored, key=lambda entry: entry[:2], default=(0.0, "", None))
    return best if score >= NEAR_IDENTICAL else None


def _sharing_most(index: Index, words: list[str], tokeniser: Tokeniser) -> list[Memory]:
    holders = [index.postings.holding([word], tokeniser) for word in words]
    factors = [(length**-0.5, rows) for length, rows in index.postings.lengths(tokeniser.language)]
    rows = union(holders) & index.postings.facet(facets.LIVE)
    best = Sums([(1, each) for each in holders], factors).best(rows, _CANDIDATES)
    return list(index.records.at([row for _, row, _ in best]).values())
