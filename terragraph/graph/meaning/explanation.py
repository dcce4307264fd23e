"""Say why a passage was returned: what each term of the question found in it."""

from terragraph.graph.answer import Evidence, Hit, Via
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.explanation import MAX_LISTED, Explainer, Ranked
from terragraph.graph.meaning.closeness import Candidate, Closeness, Found
from terragraph.graph.passage_index import text_of
from terragraph.graph.query import Query, Sentence
from terragraph.graph.weights import Edge, Mention
from terragraph.thesaurus.concept import ENGLISH, KINDS
from terragraph.thesaurus.folder import distinct_names
from terragraph.thesaurus.matcher import Matcher

_MAX_ASSOCIATED = 3
_ROUNDING = 1e-9


class PassageExplainer(Explainer):
    """For a passage that was scored term by term."""

    def __init__(
        self,
        query: Query,
        sentence: Sentence,
        edges: list[Edge],
        graph: Graph,
        closeness: Closeness,
    ) -> None:
        super().__init__(query, [sentence], edges, graph.thesaurus)
        self._graph = graph
        self._closeness = closeness

    def hit_of(self, ranked: Ranked, candidate: Candidate, *, in_full: bool) -> Hit:
        """It is named by its weightiest concepts. An everyday word, such as "use", comes last."""
        terms = self._closeness.terms
        found = sorted(candidate.found, key=lambda e: (-terms[e.term].share, *_strength_of(e)))
        found = [each for each in found if each.option.link == 1] or found
        telling = [each.option.concept for each in found if not each.mention.is_everyday]
        evidence = self._explained(ranked, candidate) if in_full or not telling else []
        names = distinct_names(telling) or _names_in(evidence)
        kinds = (each.option.concept.kind for each in found)
        return Hit(
            ranked.memory,
            ranked.score,
            tuple(dict.fromkeys(names + distinct_names([e.option.concept for e in found]))),
            min(kinds, key=KINDS.index, default=ENGLISH),
            self._unmatched(self._held(ranked), ranked.memory),
            tuple(evidence) if in_full else (),
        )

    def _explained(self, ranked: Ranked, candidate: Candidate) -> list[Evidence]:
        evidence = self._by_term(text_of(ranked.memory, candidate.part.passage), candidate)
        left, held = 1 - sum(each.share for each in evidence), self._held(ranked)
        edges = self._closeness.edges_in(candidate) if left > _ROUNDING else []
        for mention, other, worth, holders in edges:
            assert isinstance(other, Mention)
            own, share = held[mention][0].concept, left * worth / sum(e.points for e in edges)
            names, asked = (own.name, held[other][0].concept.name), self._wordings[mention]
            evidence.append(Evidence("edge", names, own.kind, asked, share, holders.size))
        return sorted(evidence, key=lambda each: -each.share)

    def _by_term(self, text: str, candidate: Candidate) -> list[Evidence]:
        """The words of a written phrase have one row between them."""
        closeness = self._closeness
        placed = self._thesaurus.tokeniser.placed_tokens(text)
        wordings = {token: text[start:end] for token, start, end in placed}
        nearest = closeness.nearest_words(candidate)
        best = {each.term: each for each in sorted(candidate.found, key=_strength_of, reverse=True)}
        rows: dict[Mention | int, Evidence] = {}
        for at, points in enumerate(closeness.points_by_term(candidate)):
            term, share = closeness.terms[at], points / (candidate.score or 1)
            if found := best.get(at):
                row = rows.get(found.mention) or self._shared(found, text)
                rows[found.mention] = row._replace(share=row.share + share)
            elif share:
                asked = self._query.wording(term.start, term.end)
                said = (wordings[nearest[at]],) if nearest[at] in wordings else ()
                size = self._graph.having(nearest[at]).size if said else 0
                names = said or (asked,)
                rows[at] = Evidence("association", names, ENGLISH, asked, share, size, said)
        return list(rows.values())

    def _shared(self, found: Found, text: str) -> Evidence:
        tokeniser, (concept, link, _, holders) = self._thesaurus.tokeniser, found.option
        places, matches = (
            tokeniser.spans(text),
            Matcher(concept.keys).matches(tokeniser.tokens(text)),
        )
        said = dict.fromkeys(text[places[m.start][0] : places[m.end - 1][1]] for m in matches)
        via: Via = "term" if link == 1 else "related"
        asked, listed = self._wordings[found.mention], tuple(said)[:MAX_LISTED]
        return Evidence(via, (concept.name,), concept.kind, asked, 0.0, holders.size, listed)


def _names_in(evidence: list[Evidence]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.concepts[0] for each in evidence))[:_MAX_ASSOCIATED]


def _strength_of(found: Found) -> tuple[object, ...]:
    return -found.option.link, KINDS.index(found.option.concept.kind), found.option.concept
