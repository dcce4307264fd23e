"""A small part of the graph, to draw: its main concepts, or one concept and its neighbours.

Candidates come from a sample of the memories, so the cost does not grow with the store or the
role. Their counts are exact.
"""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate, chain, combinations, filterfalse, islice
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.cooccurrence import Graph, edge_strength
from terragraph.model.memory import Memory
from terragraph.thesaurus.concept import AUTHORED, KINDS, LEARNED, ConceptKind, name_key
from terragraph.thesaurus.folder import Compiled
from terragraph.thesaurus.lexicon import Lexicon

_SAMPLE_MEMORIES = 300
_SAMPLE_CHARACTERS = 2_000
_CANDIDATES_PER_PLACE = 3
_COMMON_FREQUENCY = 1.5e-4
# Learned words are many and common, and would crowd out the concepts that somebody chose.
_PREFERENCE = {AUTHORED: 6, LEARNED: 1}
_USUAL_PREFERENCE = 3


class Node(NamedTuple):
    """A concept in a picture. `memories` is how many hold it."""

    concept: str
    kind: ConceptKind
    memories: int


class Link(NamedTuple):
    """`memories` hold both concepts. `related` is whether a `related::` link joins them."""

    concepts: tuple[str, str]
    memories: int
    strength: float
    related: bool


class Picture(NamedTuple):
    """With a `centre`, each link leads from it, and `memories` are a page of those that hold it."""

    centre: Node | None
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    terms: tuple[str, ...] = ()
    memories: tuple[Memory, ...] = ()


def _telling(graph: Graph, lexicon: Lexicon, rows: list[BitMap], count: int) -> list[Compiled]:
    """The commonest concepts of the rows, less learned numbers and words such as "things"."""

    def says_little(concept: Compiled) -> bool:
        word, *more = graph.thesaurus.tokeniser.tokens(concept.name)
        is_common = not more and lexicon.frequency(word) > _COMMON_FREQUENCY
        return concept.kind == LEARNED and (is_common or not any(map(str.isalpha, concept.name)))

    ranked = (concept for concept, _ in _sampled(graph, rows).most_common())
    return list(islice(filterfalse(says_little, ranked), count))


def overview(graph: Graph, lexicon: Lexicon, size: int) -> Picture:
    live = [index.postings.facet(facets.LIVE) for index in graph.indexes]
    chosen = _telling(graph, lexicon, live, size)
    links = (_link(graph, *pair) for pair in combinations(chosen, 2))
    nodes = tuple(_node(graph, each) for each in chosen)
    return Picture(None, nodes, tuple(each for each in links if each.memories or each.related))


def surroundings(graph: Graph, lexicon: Lexicon, centre: Compiled, size: int) -> Picture:
    rows = list(graph.holders(centre).rows)
    candidates = _telling(graph, lexicon, rows, _CANDIDATES_PER_PLACE * size)
    named = {name_key(c.name): c for c in (*candidates, *graph.thesaurus.linked_with(centre))}
    named.pop(name_key(centre.name), None)
    graph.prepare(named.values())
    links = {other: _link(graph, centre, other) for other in named.values()}
    chosen = sorted(links, key=lambda c: (not links[c].related, -links[c].strength, c.name))[:size]
    nodes = tuple(_node(graph, each) for each in chosen)
    return Picture(_node(graph, centre), nodes, tuple(links[each] for each in chosen))


def _sampled(graph: Graph, rows: list[BitMap]) -> Counter[Compiled]:
    """One concept for each name, by how often it is seen and by its kind."""
    step = max(1, sum(map(len, rows)) // _SAMPLE_MEMORIES)
    texts = []
    for index, own in zip(graph.indexes, rows, strict=True):
        sample = BitMap(own[at] for at in range(0, len(own), step))
        texts += [text[:_SAMPLE_CHARACTERS] for _, text in index.records.texts(sample)]
    seen = _texts_holding(graph, texts)
    by_name: dict[str, Compiled] = {}
    for concept in sorted(seen, key=lambda each: (KINDS.index(each.kind), each.name)):
        by_name.setdefault(name_key(concept.name), concept)
    return Counter(
        {c: seen[c] * _PREFERENCE.get(c.kind, _USUAL_PREFERENCE) for c in by_name.values()}
    )


def _texts_holding(graph: Graph, texts: list[str]) -> Counter[Compiled]:
    """Less the learned words that only repeat a term of another concept.

    The texts are matched as one, since each look-up of terms goes through every context.
    """
    thesaurus = graph.thesaurus
    tokenised = [thesaurus.tokeniser.tokens(f"{text} |") for text in texts]
    ends = list(accumulate(map(len, tokenised)))
    found = [
        (range(start, end), concept)
        for start, end, key in thesaurus.matches(list(chain.from_iterable(tokenised)))
        for concept, weight in thesaurus.senses(key)
        if weight == 1
    ]
    taken = {at for span, concept in found if concept.kind != LEARNED for at in span}
    held = {
        (bisect_right(ends, span.start), concept)
        for span, concept in found
        if concept.kind != LEARNED or not taken.issuperset(span)
    }
    return Counter(concept for _, concept in held)


def _node(graph: Graph, concept: Compiled) -> Node:
    return Node(concept.name, concept.kind, graph.holders(concept).size)


def _link(graph: Graph, first: Compiled, second: Compiled) -> Link:
    own, theirs = graph.holders(first), graph.holders(second)
    shared, is_related = own.count_shared(theirs), second in graph.thesaurus.linked_with(first)
    strength = edge_strength(shared, own.size, theirs.size)
    return Link((first.name, second.name), shared, strength, is_related)
