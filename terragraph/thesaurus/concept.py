"""A concept as it is written in a file."""

import re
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


def checked_term(term: str, place: str) -> str:
    if len(term) > MAX_TERM_CHARACTERS:
        raise InvalidInputError(
            f"{place}: the term {term[:40]!r}... is over the limit of {MAX_TERM_CHARACTERS} "
            "characters. Shorten it, or separate terms with commas."
        )
    if not term.isprintable():
        return "".join(" " if category(each) in ("Cc", "Cs") else each for each in term)
    return term
