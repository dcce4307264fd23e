"""Add terminology that a person or an agent gives."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, count
from typing import Any

from terragraph.disk.files import read_text
from terragraph.disk.watch import Watch
from terragraph.learning.editing import with_lines
from terragraph.learning.vocabulary import Vocabulary
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import FieldCleaner
from terragraph.model.memory import TERMS_DETAIL
from terragraph.thesaurus.concept import Concept, checked_term, name_key
from terragraph.thesaurus.folder import MAX_FILE_BYTES, ConceptFolder
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.roles import role_key
from terragraph.thesaurus.stemming import DEFAULT_LANGUAGE
from terragraph.thesaurus.term_lists import parse_terms
from terragraph.thesaurus.text import Tokeniser, tokeniser_for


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


def authored_edit(
    folder: str, concept: Concept, known: list[Concept], prose: str
) -> tuple[str, str]:
    """A file of the role, and its text with the concept added and nothing else changed.

    It goes under the concept's own heading if it can. Otherwise it gets a new file, since sections
    of one name add up.
    """
    section = (render(concept).rstrip() + f"\n\n{prose}").rstrip()
    for place in known:
        if place.file.startswith(os.path.join(folder, "")) and place.line:
            before = read_text(place.file, MAX_FILE_BYTES)
            after = with_lines(before, {place.line: section.partition("\n")[2]}) if before else ""
            expected = _terms_in(before, place.file) | {
                (name_key(place.name), name_key(t)) for t in concept.terms
            }
            if _terms_in(after, place.file) == expected:
                return place.file, after
    # The file's name is a term too, so it must not be a shorter or different word.
    stem = role_key(concept.name)
    if name_key(stem) != name_key(concept.name) or stem in ("readme", "logseq"):
        stem = f"concept-{stem}".rstrip("-")
    subfolders = chain(["", "taught"], (f"taught-{number}" for number in count(2)))
    paths = (os.path.join(folder, subfolder, f"{stem}.md") for subfolder in subfolders)
    return next(path for path in paths if not os.path.lexists(path)), section + "\n"


def _terms_in(text: str, path: str) -> set[tuple[str, str]]:
    from terragraph.thesaurus.markdown_reader import read_concepts

    concepts = read_concepts(text, path, os.path.splitext(os.path.basename(path))[0])
    return {(name_key(each.name), name_key(term)) for each in concepts for term in each.terms}
