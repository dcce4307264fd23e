"""A concept as it is written in a file."""

import re
from typing import NamedTuple
from unicodedata import category

from terragraph.model.errors import InvalidInputError

# Strongest first. Only an authored concept qualifies a memory without clearing the bar.
KINDS = AUTHORED, SOFTWARE, SUPPLIED, LEARNED = "authored", "software", "supplied", "learned"
MAX_TERM_CHARACTERS = 200


class Concept(NamedTuple):
    """`links` name other concepts. `related` are weighted terms that hint at this one."""

    name: str
    synonyms: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    related: tuple[tuple[str, float], ...] = ()
    kind: str = AUTHORED
    file: str = ""
    line: int = 0

    @property
    def terms(self) -> tuple[str, ...]:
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
