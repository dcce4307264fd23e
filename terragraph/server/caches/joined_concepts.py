"""Many contexts' folders of one kind of concept as one, read from their digests."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import orjson

from terragraph.server.caches.digest import Concepts
from terragraph.thesaurus.concept import Concept, ConceptKind, name_key
from terragraph.thesaurus.folder import Compiled, ConceptFolder
from terragraph.thesaurus.text import Tokeniser

Borrow: TypeAlias = Callable[[], AbstractContextManager[ConceptFolder]]


class JoinedFolder(ConceptFolder):
    """Each member comes with a way to borrow the real folder, which has its concepts as written."""

    def __init__(
        self, kind: ConceptKind, tokeniser: Tokeniser, members: Sequence[tuple[Concepts, Borrow]]
    ) -> None:
        super().__init__("", kind, tokeniser, None)
        self._members = members
        self._terms = [each.terms for each, _ in members]
        self._compiled = [each.compiled for each, _ in members]
        self._linking = [each.linking for each, _ in members if each.linking]

    def has_concepts(self) -> bool:
        return any(self._compiled)

    def terms_under(self, anchors: str) -> list[tuple[str, str, str, float]]:
        return [term for _, term in _entries(self._terms, set(orjson.loads(anchors)))]

    def compiled(self, names: list[str]) -> Iterator[tuple[str, Compiled]]:
        for name, (shown, keys, link_keys) in _entries(self._compiled, set(names)):
            yield name, Compiled(shown, self.kind, tuple(keys), tuple(link_keys))

    def has_links(self) -> bool:
        return bool(self._linking)

    def linking_to(self, keys: Iterable[str]) -> list[str]:
        return [name for key in keys for each in self._linking for name in each.get(key, ())]

    def concepts(self, name: str | None = None) -> list[Concept]:
        found, key = [], name and name_key(name)
        for member, borrow in self._members:
            if not key or key in member.compiled:
                with borrow() as folder:
                    found += folder.concepts(name)
        return found


def _entries(tables: list[dict[str, str]], keys: set[str]) -> Iterator[tuple[str, Any]]:
    """In the order of the members. What several of them say alike is given once."""
    found = dict.fromkeys([(key, each[key]) for each in tables for key in each.keys() & keys])
    return ((key, entry) for key, text in found for entry in orjson.loads(text))
