"""Find what is wrong with a role, or missing from it."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.cooccurrence import Graph
from terragraph.model.memory import Memory
from terragraph.thesaurus.concept import AUTHORED, LEARNED, SOFTWARE, Concept
from terragraph.thesaurus.folder import Compiled, SkippedFile
from terragraph.thesaurus.matcher import key_of

MAX_UNREACHABLE_LISTED = 100


class Clash(NamedTuple):
    """A term that several concepts claim. It counts for each of them."""

    term: str
    concepts: tuple[str, ...]


class DanglingLink(NamedTuple):
    """A `related::` entry that is no concept's term, and so does nothing."""

    concept: str
    target: str
    file: str
    line: int


class RoleReport(NamedTuple):
    """`unreachable` has the newest of the `unreachable_count` live memories with no concept."""

    role: str
    clashes: tuple[Clash, ...]
    dangling_links: tuple[DanglingLink, ...]
    unused_concepts: tuple[str, ...]
    unreachable: tuple[Memory, ...]
    unreachable_count: int
    skipped_files: tuple[SkippedFile, ...] = ()


def audit(role: str, graph: Graph) -> RoleReport:
    written = graph.thesaurus.compiled(graph.thesaurus.as_written())
    graph.prepare(written)
    dangling = [
        DanglingLink(concept.name, link, concept.file, concept.line)
        for places in written.values()
        for concept in places
        for link in concept.links
        if not graph.thesaurus.named(link)
    ]
    unused = [c.name for c in written if c.kind != SOFTWARE and not graph.holders(c).size]
    unreachable: list[Memory] = []
    count = 0
    for context, index in enumerate(graph.indexes):
        reached = BitMap.union(BitMap(), *(graph.holders(c).rows[context] for c in written))
        rows = index.postings.facet(facets.LIVE) - reached
        count += len(rows)
        unreachable += index.records.at(rows[-MAX_UNREACHABLE_LISTED:]).values()
    newest = sorted(unreachable, key=lambda memory: memory.created_at, reverse=True)
    listed = tuple(islice(newest, MAX_UNREACHABLE_LISTED))
    skipped = [file for folder in graph.thesaurus.folders for file in folder.skipped()]
    skipped.sort(key=lambda file: not file.is_faulty)
    clashes = _clashes(graph, written)
    return RoleReport(role, clashes, tuple(dangling), tuple(unused), listed, count, tuple(skipped))


def _clashes(graph: Graph, written: dict[Compiled, list[Concept]]) -> tuple[Clash, ...]:
    """Learned concepts overlap the others by design, and so may a role's own and a shipped one."""
    claims: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for compiled, places in written.items():
        for concept in places:
            for term in concept.terms if concept.kind != LEARNED else ():
                key = key_of(graph.thesaurus.tokeniser.tokens(term))
                family = SOFTWARE if concept.kind == SOFTWARE else AUTHORED
                claims[family, key].setdefault(compiled.name, term)
    return tuple(
        Clash(next(iter(terms.values())), tuple(terms))
        for (_, key), terms in claims.items()
        if key and len(terms) > 1
    )
