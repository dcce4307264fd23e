"""Say why a passage was returned: what each term of the question found in it."""

from terragraph.graph.answer import Evidence, Hit, Via
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.explanation import MAX_LISTED, Explainer, Ranked
from terragraph.graph.meaning.closeness import Candidate, Closeness, Found
from terragraph.graph.query import Query, Sentence
from terragraph.graph.weights import Edge, Mention, Option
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
        """Its concepts come in the order of what they add to the score."""
        terms, memory = self._closeness.terms, ranked.memory
        options: dict[int, list[Option]] = {}
        for each in sorted(candidate.found, key=_strength_of):
            options.setdefault(each.term, []).append(each.option)
        weightiest = sorted(options, key=lambda at: -terms[at].share)
        shared = [option for at in weightiest for option in options[at]]
        concepts = [o.concept for o in shared if o.link == 1] or [o.concept for o in shared]
        evidence = self._by_term(ranked, candidate, options) if in_full or not concepts else []
        held = {m: found for m in self._wordings if (found := m.held_by(ranked.slot, ranked.row))}
        names = (
            distinct_names(concepts)
            or tuple(dict.fromkeys(e.concepts[0] for e in evidence))[:_MAX_ASSOCIATED]
        )
        return Hit(
            memory,
            ranked.score,
            names,
            min({concept.kind for concept in concepts}, key=KINDS.index, default=ENGLISH),
            self._unmatched(held, memory),
            tuple(evidence) if in_full else (),
        )

    def _by_term(
        self, ranked: Ranked, candidate: Candidate, options: dict[int, list[Option]]
    ) -> list[Evidence]:
        closeness, tokeniser = self._closeness, self._thesaurus.tokeniser
        text = ranked.memory.searchable_text.removesuffix(ranked.memory.content)
        text += candidate.part.passage.read_from(ranked.memory.content)
        wordings = {token: text[start:end] for token, start, end in tokeniser.placed_tokens(text)}
        nearest, points = closeness.nearest_words(candidate), closeness.points_by_term(candidate)
        evidence = []
        for at, term in enumerate(closeness.terms):
            asked, share = (
                self._query.wording(term.start, term.end),
                points[at] / (candidate.score or 1),
            )
            if at in options:
                concept, link, _, holders = options[at][0]
                found = Matcher(concept.keys).matches(tokeniser.tokens(text))
                places = tokeniser.spans(text)
                said = dict.fromkeys(text[places[m.start][0] : places[m.end - 1][1]] for m in found)
                via: Via = "term" if link == 1 else "related"
                part = Evidence(
                    via,
                    (concept.name,),
                    concept.kind,
                    asked,
                    share,
                    holders.size,
                    (*said,)[:MAX_LISTED],
                )
                evidence.append(part)
            elif share:
                word = wordings.get(nearest[at], "")
                size = self._graph.having(nearest[at]).size if word else 0
                words = (word,) if word else ()
                evidence.append(
                    Evidence("association", words or (asked,), ENGLISH, asked, share, size, words)
                )
        edges = closeness.edges_in(candidate)
        left = 1 - sum(each.share for each in evidence)
        for mention, other, worth, holders in edges if left > _ROUNDING else ():
            assert isinstance(other, Mention)
            own, theirs = (
                each.held_by(ranked.slot, ranked.row)[0].concept for each in (mention, other)
            )
            share = left * worth / sum(edge.points for edge in edges)
            evidence.append(
                Evidence(
                    "edge",
                    (own.name, theirs.name),
                    own.kind,
                    self._wordings[mention],
                    share,
                    holders.size,
                )
            )
        return sorted(evidence, key=lambda each: -each.share)


def _strength_of(found: Found) -> tuple[object, ...]:
    return -found.option.link, KINDS.index(found.option.concept.kind), found.option.concept
