"""The whole co-occurrence graph as a networkx object, for exploring and export."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import nlargest
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import networkx as nx
import orjson
from pyroaring import BitMap

from terragraph.graph.cooccurrence import Graph, MemorySet, edge_strength

if TYPE_CHECKING:
    Network: TypeAlias = nx.Graph[str]
else:
    Network = nx.Graph
# Its strength, how many memories hold both ends, and the ends' positions.
_Edge: TypeAlias = tuple[float, int, int, int]

# A memory with n concepts has n squared edges, so a long one is drawn by its rarest concepts.
MAX_CONCEPTS_PER_MEMORY = 50
_STRONGEST_EDGES = 10


def build_network(graph: Graph, limit: int | None, *, only_strongest: bool = False) -> Network:
    concepts = graph.all_concepts()[:limit]
    network: Network = nx.Graph()
    for concept in concepts:
        network.add_node(concept.name, kind=concept.kind, memories=graph.holders(concept).size)
    edges = _edges(list(map(graph.holders, concepts)))
    for strength, shared, first, second in _strongest(edges) if only_strongest else edges:
        names = concepts[first].name, concepts[second].name
        network.add_edge(*names, weight=shared, strength=strength, related=False)
    for concept in concepts:
        for linked in graph.thesaurus.linked_with(concept):
            if network.has_edge(concept.name, linked.name):
                network.edges[concept.name, linked.name]["related"] = True
            elif linked.name in network and linked.name != concept.name:
                network.add_edge(concept.name, linked.name, weight=0, strength=0.0, related=True)
    return network


def _edges(holders: list[MemorySet]) -> Iterator[_Edge]:
    for first, partners in enumerate(_partners(holders)):
        own = holders[first]
        for second in partners.iter_equal_or_larger(first + 1):
            shared = own.count_shared(holders[second])
            yield edge_strength(shared, own.size, holders[second].size), shared, first, second


def _partners(holders: list[MemorySet]) -> list[BitMap]:
    """For each concept, the positions of those that share a memory with it."""
    partners = [BitMap() for _ in holders]
    for context in zip(*(each.rows for each in holders), strict=True):
        held: dict[int, list[int]] = defaultdict(list)
        for position, rows in enumerate(context):
            for row in rows:
                held[row].append(position)
        for positions in held.values():
            together = BitMap(rarest := positions[-MAX_CONCEPTS_PER_MEMORY:], optimize=False)
            for position in rarest:
                partners[position] |= together
    return partners


def _strongest(edges: Iterable[_Edge]) -> list[_Edge]:
    """In a large store nearly all common concepts meet, and the weak edges only cost time."""
    of_concept: dict[int, list[_Edge]] = defaultdict(list)
    for edge in edges:
        of_concept[edge[2]].append(edge)
        of_concept[edge[3]].append(edge)
    return sorted({e for own in of_concept.values() for e in nlargest(_STRONGEST_EDGES, own)})


def clusters_of(network: Network) -> list[list[str]]:
    """Communities of two or more concepts, the largest first, each led by its commonest."""
    if not network.size(weight="strength"):
        return []
    sizes = {name: network.nodes[name]["memories"] for name in network}
    communities = nx.community.louvain_communities(network, weight="strength", seed=0)
    clusters = [sorted(names, key=lambda name: (-sizes[name], name)) for names in communities]
    return sorted((names for names in clusters if len(names) > 1), key=lambda n: (-len(n), n))


def write_network(network: Network, format: str, file: BinaryIO) -> None:
    if format == "graphml":
        nx.write_graphml(network, file)
    else:
        file.write(orjson.dumps(nx.node_link_data(network, edges="edges")) + b"\n")
