"""A concept as it is written in a file."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, get_args
from unicodedata import category

from terragraph.model.errors import InvalidInputError

# Strongest first. Only an authored concept qualifies a memory below the threshold.
ConceptKind: TypeAlias = Literal["authored", "software", "supplied", "learned", "english"]
KINDS: tuple[ConceptKind, ...] = get_args(ConceptKind)
AUTHORED, SOFTWARE, SUPPLIED, LEARNED, ENGLISH = KINDS
# These are just words, and nobody has said that they matter.
WORD_KINDS = (LEARNED, ENGLISH)
MAX_TERM_CHARACTERS = 200

MARKDOWN_SUFFIXES = (".md", ".markdown")
TABLE_SUFFIXES = (".csv", ".tsv")
# Holds the concepts that a server's context carries. Its name is no term.
CARRIED_FILE = "@carried.md"

# The program whose notes a folder holds, if any.
Vault: TypeAlias = Literal["", "obsidian", "logseq"]
_VAULTS: tuple[Vault, ...] = get_args(Vault)
NO_VAULT, OBSIDIAN, LOGSEQ = _VAULTS


class NoConceptError(InvalidInputError):
    """Nothing is wrong with a file, but it is no concept."""


class TemplateError(NoConceptError):
    def __init__(self, path: str) -> None:
        super().__init__(f"{path} is a template: a placeholder stands where a term would.")


class Concept(NamedTuple):
    """`links` name other concepts. `related` are weighted terms that hint at this one."""

    name: str
    synonyms: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    related: tuple[tuple[str, float], ...] = ()
    kind: ConceptKind = AUTHORED
    file: str = ""
    line: int = 0

    @property
    def terms(self) -> tuple[str, ...]:
        """Its name, and then its synonyms."""
        return (self.name, *self.synonyms)


def name_key(name: str) -> str:
    """Concepts whose names differ only in letter case and spacing are one concept."""
    return re.sub(r"(?<=\S)[\s_-]+", " ", name.casefold()).strip()


def written_concept(
    terms: Iterable[str], related: Iterable[tuple[str, float | None]], path: str, line: int
) -> Concept:
    """The first term is its name. A related term with no weight is a link."""
    place = f"{path}, line {line}"
    distinct: dict[str, str] = {}
    for term in filter(None, terms):
        distinct.setdefault(name_key(term), checked_term(term, place))
    name, *synonyms = distinct.values()
    checked = [(checked_term(term, place), weight) for term, weight in related]
    return Concept(
        name,
        tuple(synonyms),
        links=tuple(term for term, weight in checked if weight is None),
        related=tuple((term, weight) for term, weight in checked if weight is not None),
        file=path,
        line=line,
    )


def checked_term(term: str, place: str) -> str:
    if len(term) > MAX_TERM_CHARACTERS:
        raise InvalidInputError(
            f"{place}: the term {term[:40]!r}... is over the limit of {MAX_TERM_CHARACTERS} "
            "characters. Shorten it, or separate terms with commas."
        )
    if not term.isprintable():
        return "".join(" " if category(each) in ("Cc", "Cs") else each for each in term)
    return term
