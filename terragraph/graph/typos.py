"""Read an evident typo as the word that was meant."""

from collections.abc import Iterator
from itertools import compress, islice
from typing import TYPE_CHECKING

from terragraph.graph.answer import Typo
from terragraph.graph.cooccurrence import Graph
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import is_part

if TYPE_CHECKING:
    from terragraph.thesaurus.english import Table

# In a shorter word, one wrong letter often makes another word.
_LENGTHS = range(5, 21)
_MAX_WORDS_TRIED = 2
_MAX_QUERY_TOKENS = 200
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


def mend_typos(
    text: str, tokens: list[str], is_content: list[bool], graph: Graph, table: "Table"
) -> tuple[Typo, ...]:
    """Changes `tokens`.

    A typo is evident if neither the language nor the store has the word, and the store has just
    one word that is a single slip away.
    """
    if len(tokens) > _MAX_QUERY_TOKENS:
        return ()
    listed, tokeniser = table.vectors(compress(tokens, is_content)), graph.thesaurus.tokeniser
    unknown = [
        at
        for at, token in compress(enumerate(tokens), is_content)
        if not any(map(is_part, tokens[at : at + 2]))
        and token not in listed
        and not graph.having(key_of([token], with_derived_words=True)).size
    ]
    places = tokeniser.spans(text) if unknown else []
    words = (
        (at, text[slice(*places[at])])
        for at in unknown
        if not graph.thesaurus.named(text[slice(*places[at])])
    )
    plain = ((at, w) for at, w in words if len(w) in _LENGTHS and w.isascii() and w.isalpha())
    typos = []
    for at, word in islice(plain, _MAX_WORDS_TRIED):
        spellings = {tokeniser.tokens(each)[0]: each for each in reversed([*_slips(word.lower())])}
        meant = graph.tokens_in_use(spellings)
        if len(set(map(root_of, meant))) == 1:
            tokens[at] = min(meant)
            typos.append(Typo(word, spellings[tokens[at]]))
    return tuple(typos)


def _slips(word: str) -> Iterator[str]:
    """The first letter is seldom the wrong one."""
    halves = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    yield from (start + end[1] + end[0] + end[2:] for start, end in halves[:-2])
    yield from (start + end[1:] for start, end in halves[:-1])
    yield from (start + letter + end for start, end in halves for letter in _LETTERS)
    yield from (start + letter + end[1:] for start, end in halves[:-1] for letter in _LETTERS)
