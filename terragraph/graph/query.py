"""Read a query into sentences, each with the terms that it names and the words that it has."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from terragraph.graph.answer import TermMatch
from terragraph.graph.weights import Mention, Weights
from terragraph.thesaurus.concept import LEARNED
from terragraph.thesaurus.folder import distinct_names
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.text import Memo
from terragraph.thesaurus.thesaurus import Sense, Thesaurus

MAX_SENTENCE_TOKENS = 80

_SENTENCE_END = re.compile(r"[.?!][\"')\]]*\s|[。？！]|\n\s*\n|\n\s*(?:[-*+]|\d+[.)])\s")
_MAX_REMEMBERED_MENTIONS = 20_000


class Span(NamedTuple):
    """`tokens[start:end]` of the query is a term."""

    start: int
    end: int
    mention: Mention


class Sentence(NamedTuple):
    """`words` are the positions of its content words."""

    spans: list[Span]
    words: list[int]

    def mentions(self) -> list[Mention]:
        return list(dict.fromkeys(span.mention for span in self.spans))

    def is_authored(self) -> bool:
        return any(span.mention.authored for span in self.spans)


class Query(NamedTuple):
    text: str
    tokens: list[str]
    places: list[tuple[int, int]]
    sentences: list[Sentence]
    concepts: tuple[str, ...]
    has_terms: bool

    def wording(self, start: int, end: int) -> str:
        return self.text[self.places[start][0] : self.places[end - 1][1]]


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
    def __init__(self, thesaurus: Thesaurus, lexicon: Lexicon, weights: Weights) -> None:
        self._thesaurus = thesaurus
        self._lexicon = lexicon
        self._weights = weights
        self._mentions: Memo[tuple[tuple[Sense, ...], tuple[int, ...]], Mention] = Memo(
            self._mention, _MAX_REMEMBERED_MENTIONS
        )

    def read(self, text: str) -> Query:
        tokens = self._thesaurus.tokeniser.tokens(text)
        is_content = list(map(self._lexicon.is_content_word, tokens))
        senses = self._senses_by_span(tokens, is_content)
        wordings = dict.fromkeys(senses.values())
        named = [concept for wording in wordings for concept, weight in wording if weight == 1]
        times = Counter(named)
        mentions = {
            wording: self._mentions[
                wording,
                tuple([times[concept] if weight == 1 else 1 for concept, weight in wording]),
            ]
            for wording in wordings
        }
        spans = [Span(*span, mentions[senses[span]]) for span in sorted(senses)]
        places = self._thesaurus.tokeniser.spans(text) if spans else []
        sentences = _sentences(text, places, [s for s in spans if s.mention.options], is_content)
        concepts = tuple(sorted(distinct_names(named)))
        return Query(text, tokens, places, list(sentences), concepts, bool(spans))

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
        return senses

    def _mention(self, key: tuple[tuple[Sense, ...], tuple[int, ...]]) -> Mention:
        senses, times = key
        shared = {sense.concept: n for sense, n in zip(senses, times, strict=True) if n > 1}
        return self._weights.mention(list(senses), shared)


def _sentences(
    text: str, places: list[tuple[int, int]], spans: list[Span], is_content: list[bool]
) -> Iterator[Sentence]:
    """Those with a term that some memory can answer. A term belongs where it starts."""
    start = taken = 0
    for end in _sentence_ends(text, places):
        first = taken
        while taken < len(spans) and spans[taken].start < end:
            taken += 1
        if taken > first:
            yield Sentence(spans[first:taken], [at for at in range(start, end) if is_content[at]])
        start = end


def _sentence_ends(text: str, places: list[tuple[int, int]]) -> Iterator[int]:
    if len(places) > MAX_SENTENCE_TOKENS or _SENTENCE_END.search(text):
        ends = (found.end() for found in _SENTENCE_END.finditer(text))
        boundary, start = next(ends, len(text)), 0
        for position, (offset, _) in enumerate(places):
            if offset >= boundary or position - start >= MAX_SENTENCE_TOKENS:
                yield (start := position)
            while boundary <= offset:
                boundary = next(ends, len(text))
    yield len(places)
