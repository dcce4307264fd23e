"""Take out of a context's vocabulary whatever only some forgotten memories gave it."""

from collections import defaultdict
from collections.abc import Iterable

from pyroaring import BitMap

from terragraph.disk.files import Watch, write_text
from terragraph.graph.index import Index
from terragraph.model.events import FIELD_KINDS, Event
from terragraph.thesaurus.concept import SUPPLIED, Concept, name_key
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.markdown_writer import render, replace_sections
from terragraph.thesaurus.matcher import Matcher, key_of
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import PART_MARK, Tokeniser, is_part, tokeniser_for
from terragraph.thesaurus.thesaurus import Thesaurus
from terragraph.thesaurus.vocabulary import RELATED_PREFIX, Vocabulary, concepts_given_with


def _terms_given_in(events: Iterable[Event]) -> dict[str, set[str]]:
    terms: dict[str, set[str]] = defaultdict(set)
    for event in (each for each in events if each["kind"] in FIELD_KINDS):
        for concept in concepts_given_with(event["fields"].get("details", {})):
            terms[name_key(concept.name)].update(map(name_key, concept.synonyms))
    return terms


class Unlearner:
    """`text` is all that the memories at `rows` ever said. Needs the context's lock.

    Learned terms are spelled as they were in the memories, so reading them as English finds them
    whatever the role's language.
    """

    def __init__(self, index: Index, rows: BitMap, text: str, events: Iterable[Event] = ()) -> None:
        self._given = _terms_given_in(events)
        self._index = index
        self._rows = rows
        self._text = text
        self._tokeniser = tokeniser_for(DEFAULT_LANGUAGE)
        self._joined: dict[Tokeniser, str] = {}
        self._unheld_keys: set[str] = set()

    def unlearn(self, folder: ConceptFolder) -> None:
        folder.refresh(Watch())
        thesaurus = Thesaurus([folder], self._tokeniser)
        keys = {match.key for match in thesaurus.matches(self._tokeniser.tokens(self._text))}
        names = {sense.concept.name for key in keys for sense in thesaurus.senses(key)}
        edits: dict[str, dict[int, str]] = defaultdict(dict)
        concepts = [each for name in names for each in folder.concepts(name)]
        # Each search reads all of the text, so there is one for all of the terms.
        terms = [t for each in concepts for t in (*each.terms, *(t for t, _ in each.related))]
        self._unheld_keys = self._unheld(map(self._key_of, terms), self._tokeniser)
        for concept in concepts:
            if (rest := self._what_remains(concept, folder)) != concept:
                edits[concept.file][concept.line] = render(rest) if rest else ""
        for path, replacements in edits.items():
            replace_sections(path, replacements)
        if edits:
            folder.refresh(Watch())
            folder.cache.wipe_leftovers()
        if folder.has_ledger():
            self._clean_ledger(Vocabulary(folder))

    def _what_remains(self, concept: Concept, folder: ConceptFolder) -> Concept | None:
        if folder.kind == SUPPLIED:
            # Its other wordings came with the memory, though its text does not have them.
            return None if self._going([concept.name]) else self._less_own_terms(concept)
        going = self._going([*concept.terms, *(term for term, _ in concept.related)])
        terms = [term for term in concept.terms if term not in going]
        if concept.name in going:
            if not any(
                self._others(folder.key_of(term), self._tokeniser) for term in concept.terms
            ):
                return None
            key = folder.key_of(concept.name)
            terms = terms or self._index.postings.wordings_of(key, self._tokeniser, self._rows)
        related = tuple(entry for entry in concept.related if entry[0] not in going)
        return concept._replace(name=terms[0], synonyms=tuple(terms[1:]), related=related)

    def _less_own_terms(self, concept: Concept) -> Concept:
        """Other memories have the concept, and keep the wordings that came with them."""
        if not (going := self._given.get(name := name_key(concept.name))):
            return concept
        others = self._others(self._key_of(concept.name), self._tokeniser)
        for memory in self._index.records.at(others).values():
            for given in concepts_given_with(memory.details):
                going = (
                    going - set(map(name_key, given.synonyms))
                    if name_key(given.name) == name
                    else going
                )
        return concept._replace(
            synonyms=tuple(t for t in concept.synonyms if name_key(t) not in going)
        )

    def _going(self, terms: Iterable[str]) -> set[str]:
        """Those of the terms that are in the forgotten text and in no other memory."""
        return {term for term in terms if self._key_of(term) in self._unheld_keys}

    def _key_of(self, term: str) -> str:
        return key_of(self._tokeniser.tokens(term))

    def _unheld(self, keys: Iterable[str], tokeniser: Tokeniser) -> set[str]:
        if tokeniser not in self._joined:
            # The parts of a camelCase word were learned as words of their own.
            parts = filter(is_part, tokeniser.distinct_tokens(self._text))
            words = (part.removesuffix(PART_MARK) for part in parts)
            self._joined[tokeniser] = " | ".join((tokeniser.joined_tokens(self._text), *words))
        found = Matcher(filter(None, keys)).keys_in(self._joined[tokeniser])
        self._index.postings.match_phrases(found, tokeniser)
        return {key for key in found if not self._others(key, tokeniser)}

    def _others(self, key: str, tokeniser: Tokeniser) -> BitMap:
        return self._index.postings.holding([key], tokeniser) - self._rows

    def _clean_ledger(self, vocabulary: Vocabulary) -> None:
        entries = vocabulary.offered()
        keys = {entry.removeprefix(RELATED_PREFIX) for entry in entries} - {""}
        going: set[str] = set()
        for tokeniser in map(tokeniser_for, self._index.state.languages):
            going |= self._unheld(keys, tokeniser)
        if going:
            kept = (entry for entry in entries if entry.removeprefix(RELATED_PREFIX) not in going)
            write_text(vocabulary.ledger_path, "\n".join(sorted(kept)))
