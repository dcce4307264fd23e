"""All the concepts of one role, from all of its folders, looked up as text needs them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from terragraph.disk.cache import as_list
from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import AUTHORED, KINDS, SOFTWARE, Concept, ConceptKind, name_key
from terragraph.thesaurus.folder import Compiled, ConceptFolder, anchor_of
from terragraph.thesaurus.matcher import Match, Matcher, key_of
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import Tokeniser, without_parts

if TYPE_CHECKING:
    from terragraph.thesaurus.english import Table

_MAX_REMEMBERED_ANCHORS = 500_000


class Sense(NamedTuple):
    """A concept that a term stands for: fully if `weight` is 1, otherwise as a hint."""

    concept: Compiled
    weight: float


def _family_of(kind: ConceptKind) -> str:
    """Concepts of one family and name are one concept, so a role can add to a shipped one."""
    return AUTHORED if kind == SOFTWARE else kind


def _merged(first: Compiled, second: Compiled) -> Compiled:
    return Compiled(
        first.name,
        min(first.kind, second.kind, key=KINDS.index),
        tuple(dict.fromkeys(first.keys + second.keys)),
        tuple(dict.fromkeys(first.link_keys + second.link_keys)),
    )


class Thesaurus:
    """Valid until one of its files changes."""

    def __init__(
        self, folders: list[ConceptFolder], tokeniser: Tokeniser, table: "Table | None" = None
    ) -> None:
        """`table` is that of `english`, if the role extends it."""
        self.table = table
        self.folders = folders
        self.tokeniser = tokeniser
        self._linking_folders = [folder for folder in folders if folder.has_links()]
        self._keys_by_anchor: dict[str, Sequence[str]] = {}
        self._senses: dict[str, list[Sense]] = {}
        self._concepts: dict[tuple[str, str], Compiled] = {}
        self._links: dict[Compiled, list[Compiled]] = {}

    def matches(self, tokens: list[str]) -> list[Match]:
        """Every term in the tokens, found by an automaton of just the terms they could hold."""
        return self._matcher_for([tokens]).matches(tokens)

    def senses(self, key: str) -> list[Sense]:
        """What a key that was just matched stands for, the strongest first."""
        return [sense for sense in self._senses.get(key, ()) if sense.weight]

    def written_ties(self, token: str) -> dict[str, float]:
        """The terms that `related::` weighs against it, from either side. 0 cuts an association.

        The token must have been matched.
        """
        ties: dict[str, float] = {}
        for concept, weight in self._senses.get(token, ()):
            if weight < 1 and (concept.kind == AUTHORED or not weight):
                ties.update(dict.fromkeys(concept.keys, weight))
            elif concept.kind == AUTHORED:
                for folder in (each for each in self.folders if each.kind == AUTHORED):
                    for written in folder.concepts(concept.name):
                        ties.update({folder.key_of(term): w for term, w in written.related})
        return ties

    def concepts_in(self, text: str) -> list[Compiled]:
        """The concepts that the text names by one of their own terms."""
        return self.concepts_in_each([text])[0]

    def concepts_in_each(self, texts: Iterable[str]) -> list[list[Compiled]]:
        """One look-up and one automaton serve all the texts."""
        tokenised = list(map(self.tokeniser.tokens, texts))
        matcher = self._matcher_for(tokenised)
        return [
            self._named_by(dict.fromkeys(match.key for match in matcher.matches(tokens)))
            for tokens in tokenised
        ]

    def named(self, term: str) -> list[Compiled]:
        """The concepts that have exactly this term."""
        tokens = self.tokeniser.tokens(term)
        return self.with_keys({key_of(tokens), key_of(tokens, with_derived_words=True)})

    def with_keys(self, keys: Iterable[str]) -> list[Compiled]:
        keys = sorted(keys)
        self._load(set(map(anchor_of, keys)))
        return self._named_by(keys)

    def linked_with(self, concept: Compiled) -> list[Compiled]:
        """The concepts that `related::` joins to this one, from either side."""
        if not self._linking_folders:
            return []
        if concept not in self._links:
            linked = self.with_keys(concept.link_keys)
            for folder in self._linking_folders:
                family = _family_of(folder.kind)
                linking = [(family, name) for name in folder.linking_to(concept.keys)]
                self._load_concepts(linking)
                linked += [self._concepts[known] for known in linking if known in self._concepts]
            self._links[concept] = sorted(set(linked) - {concept})
        return self._links[concept]

    def fault_notice(self) -> str | None:
        """Says which files could not be read. Raises InvalidInputError if that leaves no role."""
        faulty = [folder for folder in self.folders if folder.has_faults]
        if not (faults := [f for folder in faulty for f in folder.skipped() if f.is_faulty]):
            return None
        if not any(folder.has_concepts() for folder in self.folders):
            raise InvalidInputError(faults[0].reason)
        rest = f" `terragraph role check` lists {len(faults) - 1:,} more." if faults[1:] else ""
        return f"A file of the role was skipped. {faults[0].reason}{rest}"

    def as_written(self) -> list[Concept]:
        return [concept for folder in self.folders for concept in folder.concepts()]

    def compiled(self, concepts: Iterable[Concept]) -> dict[Compiled, list[Concept]]:
        """Each concept, with the places where it is written."""
        written: dict[tuple[str, str], list[Concept]] = {}
        for concept in concepts:
            identity = (_family_of(concept.kind), name_key(concept.name))
            written.setdefault(identity, []).append(concept)
        self._load_concepts(written)
        return {self._concepts[key]: written[key] for key in written if key in self._concepts}

    def _matcher_for(self, tokenised: list[list[str]]) -> Matcher:
        anchors: set[str] = set()
        for tokens in tokenised:
            wholes = without_parts(tokens)
            anchors.update(map(root_of, tokens), map("{} {}".format, wholes, wholes[1:]))
        self._load(anchors)
        return Matcher(chain.from_iterable(map(self._keys_by_anchor.__getitem__, anchors)))

    def _named_by(self, keys: Iterable[str]) -> list[Compiled]:
        senses = chain.from_iterable(map(self.senses, keys))
        return list(dict.fromkeys(concept for concept, weight in senses if weight == 1))

    def _load(self, anchors: set[str]) -> None:
        if len(self._keys_by_anchor) > _MAX_REMEMBERED_ANCHORS:
            self._keys_by_anchor.clear()
        if not (missing := anchors.difference(self._keys_by_anchor)):
            return
        wanted = as_list(missing)
        weights: dict[tuple[str, str], dict[tuple[str, str], float]] = {}
        with ExitStack() as snapshots:
            for folder in self.folders:
                # Another process may be compiling an edit, and a term must meet its own concept.
                snapshots.enter_context(folder.cache.reading())
                for anchor, key, name, weight in folder.terms_under(wanted):
                    identity = (_family_of(folder.kind), name)
                    senses = weights.setdefault((anchor, key), {})
                    senses[identity] = max(weight, senses.get(identity, 0))
            self._load_concepts(chain.from_iterable(weights.values()))
        keys: dict[str, list[str]] = {}
        for (anchor, key), senses in weights.items():
            keys.setdefault(anchor, []).append(key)
            strongest_first = sorted(senses, key=lambda identity: (-senses[identity], identity))
            self._senses[key] = [
                Sense(self._concepts[identity], senses[identity])
                for identity in strongest_first
                if identity in self._concepts
            ]
        self._keys_by_anchor.update({anchor: keys.get(anchor, ()) for anchor in missing})

    def _load_concepts(self, identities: Iterable[tuple[str, str]]) -> None:
        if not (missing := set(identities).difference(self._concepts)):
            return
        loaded: dict[tuple[str, str], Compiled] = {}
        for folder in self.folders:
            family = _family_of(folder.kind)
            if names := [name for wanted, name in missing if wanted == family]:
                for name, concept in folder.compiled(names):
                    earlier = loaded.get((family, name))
                    loaded[family, name] = _merged(earlier, concept) if earlier else concept
        self._concepts.update(loaded)
