"""What a lesson would do before it is taught, and what has been taught."""

import os
from typing import NamedTuple

from terragraph.disk.files import PathLike, read_text
from terragraph.graph.cooccurrence import Graph
from terragraph.graph.index import reading
from terragraph.memories.find import locate, newest, row_filter
from terragraph.model.memory import Memory
from terragraph.roles.removal import own_folders
from terragraph.thesaurus.concept import AUTHORED, CARRIED_FILE, SOFTWARE, Concept, name_key
from terragraph.thesaurus.folder import MAX_FILE_BYTES, Compiled
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.role_finder import SERVER
from terragraph.thesaurus.text import is_word
from terragraph.workspace.workspace import Workspace


class Effect(NamedTuple):
    """Once taught, any question or prompt with one of the terms qualifies `total` memories.

    `memories` are the newest of them. `everyday` has the terms that almost any prompt may contain.
    """

    total: int
    memories: tuple[Memory, ...]
    everyday: tuple[str, ...]


def effect_of(
    workspace: Workspace, role: PathLike | None, given: Concept, filed: str | None, limit: int
) -> Effect:
    view, indexes = workspace.upkeep.run_for(role)
    tokens_of, lexicon = view.thesaurus.tokeniser.tokens, view.lexicon
    keys = [key_of(tokens_of(term)) for term in given.terms]
    for known in view.thesaurus.named(given.name):
        if known.kind in (AUTHORED, SOFTWARE) and name_key(known.name) == name_key(given.name):
            keys += known.keys

    def is_everyday(term: str) -> bool:
        words = list(filter(is_word, tokens_of(term)))
        is_common = len(words) == 1 and lexicon.is_everyday(words[0])
        return is_common or not any(map(lexicon.is_content_word, words))

    served = row_filter(workspace, {}, served_only=True)
    with reading(indexes):
        concept = Compiled(given.name, AUTHORED, tuple(dict.fromkeys(keys)), ())
        holders = Graph(view.thesaurus, indexes).holders(concept).rows
        rows = dict(zip(indexes, holders, strict=True))
        if filed is not None:
            index, memory, _ = locate(indexes, filed)
            rows[index] = rows[index] | index.records.rows_of([memory.id])
        rows = {index: held & served.rows(index) for index, held in rows.items()}
        memories = newest(workspace, rows, limit, 0)
    return Effect(sum(map(len, rows.values())), memories, tuple(filter(is_everyday, given.terms)))


def taught_to(workspace: Workspace, role: PathLike | None) -> tuple[Concept, ...]:
    """Sections of one name are one concept."""
    merged: dict[str, Concept] = {}
    for concept in _sections(workspace, role):
        first = merged.setdefault(key := name_key(concept.name), concept)
        terms = {name_key(term): term for term in (*first.synonyms, *concept.synonyms)}
        merged[key] = first._replace(synonyms=tuple(terms.values()))
    return tuple(merged[key] for key in sorted(merged))


def _sections(workspace: Workspace, role: PathLike | None) -> list[Concept]:
    if (found := workspace.views.role(role)).origin == SERVER:
        # A view of each context's role would go through all the other contexts.
        path = os.path.join(str(found.path), CARRIED_FILE)
        text = read_text(path, MAX_FILE_BYTES) if os.path.exists(path) else ""
        return read_concepts(text, path, None)
    view, _ = workspace.upkeep.run_for(role)
    own = own_folders(workspace, view.role, with_files=True)
    return [c for each in view.thesaurus.folders if each.path in own for c in each.concepts()]
