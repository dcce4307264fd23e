"""The concepts that one role has gathered in one context, as Markdown beside its private files."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from terragraph.disk.files import Watch, make_private_folder, private_opener, write_text
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import FieldCleaner
from terragraph.model.memory import TERMS_DETAIL
from terragraph.thesaurus.concept import Concept, checked_term, name_key
from terragraph.thesaurus.folder import LEDGER_FILE, ConceptFolder
from terragraph.thesaurus.markdown_writer import render, text_with_gap
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.term_lists import parse_terms
from terragraph.thesaurus.text import Tokeniser, tokeniser_for

# Small files keep an edit quick to read again; few files keep a query quick to check them.
CONCEPTS_PER_FILE = 2_500
# Marks a ledger entry for a concept that has been given its related terms.
RELATED_PREFIX = "related: "


class Vocabulary:
    """Change it only while holding its context's lock.

    The ledger lists everything that was ever written. What is in the ledger but no longer in the
    files was rejected by the owner, and is not offered again.
    """

    def __init__(self, folder: ConceptFolder) -> None:
        self.folder = folder
        self.ledger_path = os.path.join(folder.path, LEDGER_FILE)

    def offered(self) -> set[str]:
        if not os.path.exists(self.ledger_path):
            return set()
        with open(self.ledger_path, encoding="utf-8", errors="replace") as ledger:
            return set(ledger.read().split("\n"))

    def record_offered(self, entries: Iterable[str]) -> None:
        make_private_folder(self.folder.path)
        with open(self.ledger_path, "a", encoding="utf-8", opener=private_opener) as ledger:
            ledger.write("".join(f"\n{entry}" for entry in entries))

    def unoffered(self, concepts: list[Concept]) -> dict[str, Concept]:
        """By the key of their name."""
        offered = self.offered() if concepts else set()
        fresh: dict[str, Concept] = {}
        for concept in concepts:
            if (key := self.folder.key_of(concept.name)) and key not in offered:
                fresh.setdefault(key, concept)
        return fresh

    def append(self, concepts: list[Concept], prose: Iterable[str] = ()) -> None:
        """`prose` has what the owner wrote under each of the concepts."""
        notes = dict(zip(concepts, prose, strict=False))
        self.folder.refresh(Watch())
        number = 1
        while os.path.exists(self._path(number + 1)):
            number += 1
        while concepts:
            path, number = self._path(number), number + 1
            before = text_with_gap(path)
            if (room := CONCEPTS_PER_FILE - before.count("\nsynonyms::")) > 0:
                self._append_to(path, before, concepts[:room], notes)
                concepts = concepts[room:]

    def _append_to(
        self, path: str, before: str, concepts: list[Concept], notes: dict[Concept, str]
    ) -> None:
        sections = [render(c) + (f"{notes[c]}\n\n" if notes.get(c) else "") for c in concepts]
        after = before + "".join(sections)
        write_text(path, after)
        line, placed = before.count("\n") + 1, []
        for concept, section in zip(concepts, sections, strict=True):
            placed.append(concept._replace(line=line))
            line += section.count("\n")
        self.folder.note_appended(path, before.encode(), after.encode(), placed)

    def _path(self, number: int) -> str:
        return os.path.join(self.folder.path, f"concepts-{number:03}.md")


def given_concept(name: str, terms: Iterable[str], tokeniser: Tokeniser) -> Concept:
    """Raises InvalidInputError for a term that could never match."""
    cleaner = FieldCleaner("keep")
    distinct: dict[str, str] = {}
    for given in (name, *terms):
        term = checked_term(" ".join(cleaner.text("term", given).split()), "The concept")
        if not tokeniser.tokens(term) or not term.isprintable():
            raise InvalidInputError(f"{term!r} cannot be a term. Give a word or a phrase.")
        distinct.setdefault(name_key(term), term)
    name, *synonyms = distinct.values()
    return Concept(name, tuple(synonyms))


def parse_concept(text: str, tokeniser: Tokeniser) -> Concept:
    """From "Name: term, term"."""
    name, _, terms = text.partition(": " if ": " in text else ":")
    return given_concept(name, parse_terms(terms), tokeniser)


def concepts_given_with(details: Mapping[str, Any]) -> list[Concept]:
    terms, concepts = details.get(TERMS_DETAIL), []
    for name in terms if isinstance(terms, dict) else ():
        # An import can bring a detail of that name with anything in it.
        with suppress(InvalidInputError, TypeError):
            concepts.append(
                given_concept(name, details[TERMS_DETAIL][name], tokeniser_for(DEFAULT_LANGUAGE))
            )
    return concepts


def lacking(concept: Concept, known: list[Concept]) -> Concept | None:
    """The concept less the terms that it already has, or None if nothing about it is new."""
    have = {name_key(term) for each in known for term in each.terms}
    new = tuple(term for term in concept.synonyms if name_key(term) not in have)
    if not known:
        return concept
    is_new = new or concept.links or concept.related
    return concept._replace(name=known[0].name, synonyms=new) if is_new else None


def supply(folder: ConceptFolder, concepts: list[Concept]) -> None:
    """Keep concepts that came with a memory. Needs the context's lock."""
    folder.refresh(Watch())
    new = [lacking(concept, folder.concepts(concept.name)) for concept in concepts]
    Vocabulary(folder).append([concept for concept in new if concept])
