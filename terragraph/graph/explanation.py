"""Say why a memory was returned: which concepts and edges, for what share of its score."""

from typing import NamedTuple

from terragraph.graph.answer import Evidence, Hit, Via
from terragraph.graph.query import Query, Sentence, Span, term_matches
from terragraph.graph.weights import Edge, Mention, Option
from terragraph.model.memory import Memory
from terragraph.thesaurus.concept import KINDS, SOFTWARE
from terragraph.thesaurus.folder import distinct_names
from terragraph.thesaurus.text import PART_MARK
from terragraph.thesaurus.thesaurus import Thesaurus

MAX_LISTED = 12


class Ranked(NamedTuple):
    """`slot` is the place of the memory's index among those in view."""

    score: float
    slot: int
    row: int
    memory: Memory


class Explainer:
    def __init__(
        self, query: Query, sentences: list[Sentence], edges: list[Edge], thesaurus: Thesaurus
    ) -> None:
        self._query = query
        self._sentences = sentences
        self._edges = edges
        self._thesaurus = thesaurus
        self._wordings: dict[Mention, str] = {}
        for sentence in sentences:
            for start, end, mention in sentence.spans:
                if mention not in self._wordings:
                    self._wordings[mention] = query.wording(start, end)

    def hit(self, ranked: Ranked, *, in_full: bool) -> Hit:
        score, slot, row, memory = ranked
        held = self._held(ranked)
        options = [option for options in held.values() for option in options]
        concepts = [o.concept for o in options if o.link == 1] or [o.concept for o in options]
        evidence = []
        if in_full:
            edges = [edge for edge in self._edges if row in edge.holders.rows[slot]]
            evidence = self._with_memory_terms(self._evidence(held, edges), memory)
        return Hit(
            memory,
            score,
            distinct_names(concepts),
            min({concept.kind for concept in concepts}, key=KINDS.index),
            self._unmatched(held, memory),
            tuple(evidence),
        )

    def _held(self, ranked: Ranked) -> dict[Mention, list[Option]]:
        return {m: found for m in self._wordings if (found := m.held_by(ranked.slot, ranked.row))}

    def _evidence(self, held: dict[Mention, list[Option]], edges: list[Edge]) -> list[Evidence]:
        total = sum([options[0].points for options in held.values()] + [e.points for e in edges])
        evidence = []
        for mention, ((concept, link, points, holders), *_) in held.items():
            via: Via = "term" if link == 1 else "related"
            wording = self._wordings[mention]
            share = points / total
            evidence.append(
                Evidence(via, (concept.name,), concept.kind, wording, share, holders.size)
            )
        for mention, other, points, holders in edges:
            own = held[mention][0].concept
            if isinstance(other, Mention):
                via, other = "edge", held[other][0].concept
            else:
                via = "neighbour"
            wording = self._wordings[mention]
            names = (own.name, other.name)
            evidence.append(Evidence(via, names, own.kind, wording, points / total, holders.size))
        return evidence

    def _unmatched(self, held: dict[Mention, list[Option]], memory: Memory) -> tuple[str, ...]:
        """The words left over in the sentence that the memory answers best."""
        sentence = self._sentences[0]
        if len(self._sentences) > 1:
            sentence = max(self._sentences, key=lambda each: _points(each.spans, held))
        answered: set[int] = set()
        for start, end, mention in sentence.spans:
            kinds = {option.concept.kind for option in held.get(mention, ()) if option.link == 1}
            if kinds == {SOFTWARE}:
                # A software concept is a category, and a note on Node does not answer for Java.
                answered.update(at for at in range(start, end) if not self._is_name(at))
            elif kinds:
                answered.update(range(start, end))
        if not (left := [at for at in sentence.words if at not in answered]):
            return ()
        # A word that is no concept earns nothing, but the memory may well have it.
        present = self._thesaurus.tokeniser.distinct_tokens(memory.searchable_text)
        present |= {token.removesuffix(PART_MARK) for token in present}
        words = [
            self._query.wording(at, at + 1) for at in left if self._query.tokens[at] not in present
        ]
        return tuple(dict.fromkeys(words))[:MAX_LISTED]

    def _is_name(self, position: int) -> bool:
        return position > 0 and self._query.wording(position, position + 1).istitle()

    def _with_memory_terms(self, evidence: list[Evidence], memory: Memory) -> list[Evidence]:
        terms: dict[str, dict[str, None]] = {}
        for match in term_matches(memory.searchable_text, self._thesaurus):
            terms.setdefault(match.concept, {})[match.term] = None
        return [
            part._replace(memory_terms=tuple(terms.get(part.concepts[-1], ()))[:MAX_LISTED])
            for part in evidence
        ]


def _points(spans: list[Span], held: dict[Mention, list[Option]]) -> int:
    return sum(held[m][0].points for m in {span.mention for span in spans} if m in held)
