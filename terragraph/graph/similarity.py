"""Notice memories so alike that one probably corrects the other."""

from collections.abc import Callable
from heapq import nlargest
from operator import itemgetter

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.graph.postings import union
from terragraph.graph.selection import Scored, Sums
from terragraph.model.memory import Memory
from terragraph.thesaurus.text import Tokeniser, is_word

NEAR_IDENTICAL = 0.6
_REPEAT = 0.8
# As tokens. "Don't" ends in a "t".
NEGATIONS = frozenset("no~ not~ never~ t~ cannot~ without~ except~ unless~".split())
_COMPARED_CHARACTERS = 2_000
_MAX_WORDS_LOOKED_UP = 24
_CANDIDATES, _CANDIDATES_IN_ALL = 6, 30


def words_of(memory: Memory, tokeniser: Tokeniser) -> set[str]:
    return set(words_in(memory.content, tokeniser))


def words_in(text: str, tokeniser: Tokeniser) -> list[str]:
    return list(filter(is_word, tokeniser.tokens(text[:_COMPARED_CHARACTERS])))


def wording_of(text: str) -> str:
    """The same for two texts that differ only in letter case, spacing and the last full stop."""
    return " ".join(text.casefold().split()).rstrip(".!")


def says_the_same(words: list[str], other: list[str]) -> bool:
    """Whether a text adds nothing to another. Another word or order may be another fact."""
    remaining = iter(other)
    return (
        all(word in remaining for word in words)
        and likeness({*words}, {*other}) >= _REPEAT
        and NEGATIONS.isdisjoint({*other}.difference(words))
    )


def likeness(first: set[str], second: set[str]) -> float:
    """From 0 to 1: the share of their words that two texts have in common."""
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def closest(
    memory: Memory, indexes: list[Index], tokeniser: Tokeniser, is_content: Callable[[str], bool]
) -> Memory | None:
    """The live memory that is most like this one, if any is near-identical."""
    words = words_of(memory, tokeniser)
    telling = sorted(filter(is_content, words))[:_MAX_WORDS_LOOKED_UP]
    found = [
        (score, row, index)
        for index in indexes
        for score, row, _ in sharing_most(
            index, telling, tokeniser, index.postings.facet(facets.LIVE)
        )
    ]
    leaders = nlargest(_CANDIDATES_IN_ALL, found, key=itemgetter(0))
    others = [index.records.at([row])[row] for _, row, index in leaders]
    scored = [
        (likeness(words, words_of(other, tokeniser)), other.created_at, other)
        for other in others
        if other.id != memory.id
    ]
    score, _, best = max(scored, key=lambda entry: entry[:2], default=(0.0, "", None))
    return best if score >= NEAR_IDENTICAL else None


def sharing_most(
    index: Index, words: list[str], tokeniser: Tokeniser, among: BitMap
) -> list[Scored]:
    holders = [index.postings.holding([word], tokeniser) for word in words]
    factors = [(length**-0.5, rows) for length, rows in index.postings.lengths(tokeniser.language)]
    rows = union(holders) & among
    return Sums([(1, each) for each in holders if each], factors).best(rows, _CANDIDATES)
