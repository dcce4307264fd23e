"""The whole co-occurrence graph as a networkx object, for exploring and export."""

from collections import defaultdict
from itertools import combinations
from typing import BinaryIO, TypeAlias

import networkx as nx
import orjson

from terragraph.graph.cooccurrence import Graph, edge_strength
from terragraph.thesaurus.folder import Compiled

Network: TypeAlias = "nx.Graph[str]"

# A memory with n concepts has n squared edges, so a long one is drawn by its rarest concepts.
MAX_CONCEPTS_PER_MEMORY = 50


def build_network(graph: Graph, limit: int | None) -> Network:
    concepts = graph.all_concepts()[:limit]
    sizes = [graph.holders(concept).size for concept in concepts]
    network: Network = nx.Graph()
    for concept, size in zip(concepts, sizes, strict=True):
        network.add_node(concept.name, kind=concept.kind, memories=size)
    for first, second in _pairs(graph, concepts):
        shared = graph.holders(concepts[first]).count_shared(graph.holders(concepts[second]))
        strength = edge_strength(shared, sizes[first], sizes[second])
        names = concepts[first].name, concepts[second].name
        network.add_edge(*names, weight=shared, strength=strength, related=False)
    for concept in concepts:
        for linked in graph.thesaurus.linked_with(concept):
            if network.has_edge(concept.name, linked.name):
                network.edges[concept.name, linked.name]["related"] = True
            elif linked.name in network and linked.name != concept.name:
                network.add_edge(concept.name, linked.name, weight=0, strength=0.0, related=True)
    return network


def _pairs(graph: Graph, concepts: list[Compiled]) -> list[tuple[int, int]]:
    pairs: set[tuple[int, int]] = set()
    for context in range(len(graph.indexes)):
        held: dict[int, list[int]] = defaultdict(list)
        for position, concept in enumerate(concepts):
            for row in graph.holders(concept).rows[context]:
                held[row].append(position)
        for positions in {tuple(each[-MAX_CONCEPTS_PER_MEMORY:]) for each in held.values()}:
            pairs.update(combinations(positions, 2))
    return sorted(pairs)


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
