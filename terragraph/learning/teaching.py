"""Add terminology that a person or an agent gives."""

import os
from collections.abc import Iterable

from terragraph.disk.files import write_text
from terragraph.disk.watch import Watch
from terragraph.learning.editing import text_with_gap
from terragraph.learning.vocabulary import Vocabulary
from terragraph.model.errors import InvalidInputError
from terragraph.model.fields import FieldCleaner
from terragraph.thesaurus.concept import Concept, checked_term, name_key
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.roles import role_key
from terragraph.thesaurus.term_lists import format_terms, parse_terms
from terragraph.thesaurus.text import Tokeniser


def given_concept(name: str, terms: Iterable[str], tokeniser: Tokeniser) -> Concept:
    """Raises InvalidInputError for a term that could never match."""
    cleaner = FieldCleaner()
    distinct: dict[str, str] = {}
    for given in (name, *([terms] if isinstance(terms, str) else terms)):
        term = checked_term(" ".join(cleaner.text("term", given).split()), "The concept")
        if not tokeniser.tokens(term) or not term.isprintable():
            raise InvalidInputError(f"{term!r} cannot be a term. Give a word or a phrase.")
        distinct.setdefault(name_key(term), term)
    name, *synonyms = distinct.values()
    return Concept(name, tuple(synonyms))


def parse_concept(text: str, tokeniser: Tokeniser) -> Concept:
    """From "Name: term, term"."""
    public = FieldCleaner().text("concept", text)
    name, _, terms = public.partition(": " if ": " in public else ":")
    return given_concept(name, parse_terms(terms), tokeniser)


def lacking(concept: Concept, known: list[Concept]) -> Concept | None:
    """The concept less the terms that it already has, or None if nothing about it is new."""
    have = {name_key(term) for each in known for term in each.terms}
    new = tuple(term for term in concept.synonyms if name_key(term) not in have)
    if not known:
        return concept
    return concept._replace(name=known[0].name, synonyms=new) if new else None


def supply(folder: ConceptFolder, concepts: list[Concept]) -> None:
    """Keep concepts that came with a memory. Needs the context's lock."""
    folder.refresh(Watch())
    new = [lacking(concept, folder.concepts(concept.name)) for concept in concepts]
    Vocabulary(folder).append([concept for concept in new if concept])


def write_authored(folder: str, concept: Concept, *, private: bool) -> str:
    """Write into the concept's own file, and return its path.

    The same concept may also be written elsewhere in the role: sections of one name add up.
    """
    from terragraph.thesaurus.markdown_reader import read_concepts

    # The file's name is a term too, so it must not be a shorter or different word.
    stem = role_key(concept.name)
    if name_key(stem) != name_key(concept.name) or stem in ("readme", "logseq"):
        stem = f"concept-{stem}".rstrip("-")
    path = os.path.join(folder, stem + ".md")
    before = text_with_gap(path)
    after = before + render(concept)
    names = [name_key(each.name) for each in read_concepts(before, path, stem)] if before else []
    if names == [name_key(concept.name)] and not (concept.links or concept.related):
        after = f"{before.rstrip()}\nsynonyms:: {format_terms(concept.synonyms)}"
    write_text(path, after.rstrip() + "\n", private=private)
    return path
