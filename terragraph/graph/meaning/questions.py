"""Turn a query into questions: weighted terms, with a vector that stands for them all."""

import math
from collections.abc import Callable, Iterator
from heapq import nlargest
from typing import NamedTuple

from terragraph.graph.cooccurrence import Graph, MemorySet
from terragraph.graph.meaning.closeness import Term
from terragraph.graph.passage_index import BY_TABLE
from terragraph.graph.query import Query, Sentence
from terragraph.graph.weights import BASE_RARITY, Mention
from terragraph.thesaurus.english import SIZE, Table
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.text import is_part
from terragraph.thesaurus.vectors import direction

# Beyond this many words, a text has several subjects, and is asked only sentence by sentence.
_ONE_SUBJECT_WORDS = 30
_MAX_WORDS = 80
_MAX_SENTENCES = 4
_MAX_PASTED_WORDS = 12
_PASTED_WEIGHT = 0.5
# Of the parts of a camelCase word that is known as a whole.
_PART_WEIGHT = 0.2
_LANGUAGE_EXPONENT = 0.25
_CONTEXT_MEMORIES = 8


class Question(NamedTuple):
    """`sentence` is the whole query, joined, unless the question `is_sentence` of a longer one.

    It `is_pasted` if it has words that were not typed, and `is_beside_paste` if the query has.
    """

    sentence: Sentence
    text: str
    terms: list[Term]
    vector: bytes
    is_pasted: bool
    is_sentence: bool = False
    is_beside_paste: bool = False


class QuestionReader:
    """Valid as long as its graph."""

    def __init__(self, graph: Graph, table: Table, lexicon: Lexicon) -> None:
        self._graph = graph
        self._table = table
        self._lexicon = lexicon
        self._meanings: dict[str, bytes] = {}

    def read(
        self, query: Query, typed: str | None, promise: Callable[[Sentence], float]
    ) -> Iterator[list[Question]]:
        """The query as a whole, and then sentence by sentence.

        `typed` is what the person wrote themselves, if that is known. `promise` rates a sentence.
        """
        words = [at for sentence in query.sentences for at in sentence.words]
        own = self._graph.thesaurus.tokeniser.distinct_tokens(typed or "")
        first = {query.tokens[at]: at for at in reversed(words)}
        pasted = {at for token, at in first.items() if token not in own}
        has_paste = bool(pasted) and typed is not None
        is_all_pasted = has_paste and len(pasted) == len(first)
        if len(pasted) == len(first):
            pasted.clear()
        own_words = {*first.values()} - pasted
        distinct = {tuple(query.tokens[at] for at in s.words): s for s in query.sentences}
        sentences = [s for key, s in distinct.items() if key[1:] and (not pasted or own >= {*key})]
        if query.sentences and (len(own_words) <= _ONE_SUBJECT_WORDS or not sentences[1:]):
            own_words = {*sorted(own_words)[:_MAX_WORDS]}
            additions = [set(), *filter(None, [self._most_telling(query, pasted)])]
            joined = (self._joined(query, own_words, each) for each in additions)
            yield [
                each._replace(is_beside_paste=has_paste, is_pasted=each.is_pasted or is_all_pasted)
                for each in joined
            ]
        if sentences[1:]:
            best = nlargest(_MAX_SENTENCES, sentences, key=promise)
            yield [
                self._question(query, each, set())._replace(
                    is_sentence=True, is_beside_paste=has_paste
                )
                for each in best
            ]

    def _joined(self, query: Query, own: set[int], pasted: set[int]) -> Question:
        words = own | pasted
        wanted = {query.tokens[at] for at in words}
        spans = []
        for sentence in query.sentences:
            is_whole = wanted.issuperset(query.tokens[at] for at in sentence.words)
            spans += [span for span in sentence.spans if is_whole or span.start in words]
        return self._question(
            query, Sentence(query.sentences[0].start, spans, sorted(words)), pasted
        )

    def _most_telling(self, query: Query, pasted: set[int]) -> set[int]:
        """Of pasted words, the few that are most typical of the store."""
        sizes = {
            span.start: span.mention.holders.size
            for sentence in query.sentences
            for span in sentence.spans
            if span.start in pasted and span.end == span.start + 1 and span.mention.holders.size
        }
        ranked = sorted(sizes, key=lambda at: -self._importance(query.tokens[at], sizes[at]))
        return set(ranked[:_MAX_PASTED_WORDS])

    def _question(self, query: Query, sentence: Sentence, pasted: set[int]) -> Question:
        of_word: dict[int, list[Mention]] = {at: [] for at in sentence.words}
        phrases: dict[Mention, tuple[int, int]] = {}
        for start, end, mention in sentence.spans:
            if end - start > 1 or start not in of_word:
                phrases.setdefault(mention, (start, end))
            # A phrase that someone wrote stands for its words, and a learned one only adds to them.
            for at in range(start, end) if end - start == 1 or mention.is_written else ():
                of_word.get(at, []).append(mention)
        first = {query.tokens[at]: at for at in reversed(sentence.words)}
        words = self._table.words(first)
        terms = []
        for token, at in sorted(first.items(), key=lambda each: each[1]):
            having = self._graph.having(key_of([token], with_derived_words=True))
            factor = _PASTED_WEIGHT if at in pasted else 1.0
            if is_part(token) and _whole_of(query, at) in of_word:
                factor *= _PART_WEIGHT
            share = factor * self._importance(token, having.size)
            vector = words[token].vector if words[token].spelling else self._meaning(token, having)
            ties = self._graph.thesaurus.written_ties(token)
            cut = frozenset(other for other, worth in ties.items() if not worth)
            weight = factor * words[token].weight * math.sqrt(share / factor)
            mentions = tuple(of_word[at])
            terms.append(Term(at, at + 1, token, share, weight, having.size, vector, mentions, cut))
        total = sum(term.share for term in terms)
        vector = direction([term.vector for term in terms], [term.weight for term in terms], SIZE)
        for mention, (start, end) in phrases.items():
            size, key = mention.holders.size, " ".join(query.tokens[start:end])
            share = self._importance(key, size)
            terms.append(Term(start, end, key, share, 0.0, size, b"", (mention,)))
        total = total or sum(term.share for term in terms)
        terms = [term._replace(share=term.share / total) for term in terms]
        return Question(sentence, _text_of(query, terms, pasted), terms, vector, bool(pasted))

    def _importance(self, key: str, memories: int) -> float:
        """A few memories cannot show that "use" says less than "linter". The language does."""
        in_language = max(map(self._lexicon.rarity, key.split()))
        return math.pow(in_language, _LANGUAGE_EXPONENT) * (
            self._graph.rarity(memories) + BASE_RARITY
        )

    def _meaning(self, token: str, having: MemorySet) -> bytes:
        """A project's own word means what the passages that have it are about."""
        if token not in self._meanings:
            vectors = []
            for index, rows in zip(self._graph.indexes, having.rows, strict=True):
                newest = rows[-_CONTEXT_MEMORIES:]
                parts = dict(index.passages.parts(newest))
                for row, blob in index.passages.vectors(BY_TABLE, newest):
                    own = (at for at, part in enumerate(parts[row]) if token in part.tokens.split())
                    vectors += [blob[at * SIZE : (at + 1) * SIZE] for at in own][:_CONTEXT_MEMORIES]
            context = direction(vectors, [1.0] * len(vectors), SIZE)
            self._meanings[token] = self._table.placed(token, context)
        return self._meanings[token]


def _whole_of(query: Query, at: int) -> int:
    while is_part(query.tokens[at]):
        at -= 1
    return at


def _text_of(query: Query, terms: list[Term], pasted: set[int]) -> str:
    """For the model, which reads function words too."""
    if pasted:
        ordered = sorted(
            (each for each in terms if each.vector), key=lambda each: each.start in pasted
        )
        return " ".join(query.wording(each.start, each.end) for each in ordered)
    if len(query.sentences) == 1:
        return query.text
    return query.wording(min(each.start for each in terms), max(each.end for each in terms))
