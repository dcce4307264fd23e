"""Read a query into sentences, each with the terms that it names and the words that it has."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from terragraph.graph.answer import TermMatch, Typo
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.typos import mend_typos
from terragraph.graph.weights import Mention, Weights, Wording
from terragraph.thesaurus.concept import ENGLISH, LEARNED, WORD_KINDS
from terragraph.thesaurus.folder import Compiled, distinct_names
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.stems import ROOT_END
from terragraph.thesaurus.text import is_part
from terragraph.thesaurus.thesaurus import Sense, Thesaurus

if TYPE_CHECKING:
    from terragraph.thesaurus.english import Table

MAX_SENTENCE_TOKENS = 80

_SENTENCE_END = r"[.?!][\"')\]]*\s|[。？！]|\n\s*\n|\n\s*(?:[-*+]|\d+[.)])\s"
_MAX_REMEMBERED_MENTIONS = 20_000
_CALENDAR = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday january february march april may
    june july august september october november december""".split()
)


class Span(NamedTuple):
    """`tokens[start:end]` of the query is a term."""

    start: int
    end: int
    mention: Mention


class Sentence(NamedTuple):
    """`words` are the positions of its content words."""

    start: int
    spans: list[Span]
    words: list[int]

    def mentions(self) -> list[Mention]:
        return list(dict.fromkeys(span.mention for span in self.spans))


class Query(NamedTuple):
    text: str
    tokens: list[str]
    places: list[tuple[int, int]]
    sentences: list[Sentence]
    concepts: tuple[str, ...]
    has_terms: bool
    typos: tuple[Typo, ...]
    is_foreign: bool

    def wording(self, start: int, end: int) -> str:
        return self.text[self.places[start][0] : self.places[end - 1][1]]


def is_name(word: str) -> bool:
    return word[0].isupper() and word.rstrip("s").lower() not in _CALENDAR


def term_matches(text: str, thesaurus: Thesaurus) -> list[TermMatch]:
    """Each place where the text names a concept by one of its own terms."""
    places = thesaurus.tokeniser.spans(text)
    found = []
    for first, last, key in sorted(thesaurus.matches(thesaurus.tokeniser.tokens(text))):
        start, end = places[first][0], places[last - 1][1]
        names = (concept.name for concept, weight in thesaurus.senses(key) if weight == 1)
        found += [TermMatch(text[start:end], name, start, end) for name in names]
    return list(dict.fromkeys(found))


class QueryReader:
    def __init__(
        self, thesaurus: Thesaurus, lexicon: Lexicon, weights: Weights, graph: Graph
    ) -> None:
        self._graph = graph
        self._thesaurus = thesaurus
        self._lexicon = lexicon
        self._mentions = lru_cache(_MAX_REMEMBERED_MENTIONS)(weights.mention)

    def read(self, text: str) -> Query:
        tokens = self._thesaurus.tokeniser.tokens(text)
        is_content = list(map(self._lexicon.is_content_word, tokens))
        typos: tuple[Typo, ...] = ()
        table = self._thesaurus.table
        foreign = self._lexicon.foreign_function_words(text) if table else set()
        if foreign:
            is_content = [e and t not in foreign for e, t in zip(is_content, tokens, strict=True)]
        elif table:
            typos = mend_typos(text, tokens, is_content, self._graph, table)
        senses = self._senses_by_span(tokens, is_content)
        for at in range(len(tokens) - 1):
            # A camelCase word that the role does not know counts only as its parts.
            if is_part(tokens[at + 1]) and not is_part(tokens[at]) and (at, at + 1) not in senses:
                is_content[at] = False
        named = [c for wording in dict.fromkeys(senses.values()) for c, w in wording if w == 1]
        spans = self._spans(tokens, senses, Counter(named))
        places = self._thesaurus.tokeniser.spans(text) if spans or table else []
        ends = _sentence_ends(text, places)
        found = _sentences(ends, [span for span in spans if span.mention.options], is_content)
        # Under `english`, a word can lead to a memory that lacks it.
        sentences = [each for each in found if each.spans or (table and each.words)]
        concepts = tuple(sorted(distinct_names(named)))
        return Query(text, tokens, places, sentences, concepts, bool(spans), typos, bool(foreign))

    def _senses_by_span(
        self, tokens: list[str], is_content: list[bool]
    ) -> dict[tuple[int, int], tuple[Sense, ...]]:
        senses: dict[tuple[int, int], tuple[Sense, ...]] = {}
        for start, end, key in self._thesaurus.matches(tokens):
            found = self._thesaurus.senses(key)
            # "Mostly" can be learned, and shares its root with "most".
            if end - start == 1 and not is_content[start]:
                found = [sense for sense in found if sense.concept.kind != LEARNED]
            if earlier := senses.get((start, end)):
                senses[start, end] = tuple(dict.fromkeys((*earlier, *found)))
            elif found:
                senses[start, end] = tuple(found)
        if table := self._thesaurus.table:
            self._add_english(tokens, is_content, senses, table)
        return senses

    def _add_english(
        self,
        tokens: list[str],
        is_content: list[bool],
        senses: dict[tuple[int, int], tuple[Sense, ...]],
        table: "Table",
    ) -> None:
        """Each word of the table is a term. Where the role has learned it, it is one already."""
        words = table.words(compress(tokens, is_content))
        for at, token in compress(enumerate(tokens), is_content):
            known = senses.get((at, at + 1), ())
            if words[token].spelling and (LEARNED, 1) not in [(c.kind, w) for c, w in known]:
                key = key_of([token], with_derived_words=True)
                concept = Compiled(words[token].spelling, ENGLISH, (key,), ())
                senses[at, at + 1] = (*known, Sense(concept, 1.0))
            # A small number says nothing alone, but "Postgres 14" is not "Postgres 16".
            number = "".join(tokens[at + 1 : at + 2]).removesuffix(ROOT_END)
            if number.isdecimal() and not is_content[at + 1] and (at, at + 2) not in senses:
                name, key = (
                    f"{words[token].spelling or token.replace(ROOT_END, '')} {number}",
                    key_of(tokens[at : at + 2]),
                )
                senses[at, at + 2] = (Sense(Compiled(name, ENGLISH, (key,), ()), 1.0),)

    def _spans(
        self,
        tokens: list[str],
        senses: dict[tuple[int, int], tuple[Sense, ...]],
        times_named: Counter[Compiled],
    ) -> list[Span]:
        in_terms = {
            position
            for (start, end), found in senses.items()
            if end - start > 1 and any(sense.concept.kind not in WORD_KINDS for sense in found)
            for position in range(start, end)
        }
        for start, end in senses:
            # A known word of two parts may be a name, which others write as "honeybadger".
            marks = [is_part(token) for token in tokens[start : start + 4]]
            if end - start == 1 and marks[:3] == [False, True, True] and not any(marks[3:]):
                in_terms.update((start + 1, start + 2))
        places: dict[tuple[Sense, ...], list[tuple[int, int]]] = {}
        for place in sorted(senses):
            places.setdefault(senses[place], []).append(place)
        spans = []
        for found, where in places.items():
            keys = tuple(sorted({key_of(tokens[start:end]) for start, end in where}))
            is_inner = all(end - start == 1 and start in in_terms for start, end in where)
            repeats = [c for c, _ in found if times_named[c] > 1 for _ in range(times_named[c])]
            mention = self._mentions(Wording(found, keys, is_inner, tuple(repeats)))
            spans += [Span(start, end, mention) for start, end in where]
        return sorted(spans, key=itemgetter(0, 1))


def _sentences(
    ends: Iterator[int], spans: list[Span], is_content: list[bool]
) -> Iterator[Sentence]:
    """A term belongs where it starts."""
    start = taken = 0
    for end in ends:
        first = taken
        while taken < len(spans) and spans[taken].start < end:
            taken += 1
        words = [at for at in range(start, end) if is_content[at]]
        yield Sentence(start, spans[first:taken], words)
        start = end


def _sentence_ends(text: str, places: list[tuple[int, int]]) -> Iterator[int]:
    # Most queries have no such mark before their end, and are spared compiling the pattern.
    may_have_end = any(mark in text.rstrip("?.!") for mark in ".?!。？！\n")
    if len(places) > MAX_SENTENCE_TOKENS or (may_have_end and re.search(_SENTENCE_END, text)):
        ends = (found.end() for found in re.finditer(_SENTENCE_END, text))
        boundary, start = next(ends, len(text)), 0
        for position, (offset, _) in enumerate(places):
            if offset >= boundary or position - start >= MAX_SENTENCE_TOKENS:
                yield (start := position)
            while boundary <= offset:
                boundary = next(ends, len(text))
    yield len(places)
