"""Read one file of a role, in whichever format it has."""

import os

from terragraph.disk.files import decoded
from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import (
    AUTHORED,
    CARRIED_FILE,
    MARKDOWN_SUFFIXES,
    SOFTWARE,
    TABLE_SUFFIXES,
    Concept,
    ConceptKind,
    NoConceptError,
    Vault,
)
from terragraph.thesaurus.glossary import read_glossary
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.terraphim import read_thesaurus
from terragraph.thesaurus.text import Tokeniser

# "Ideas", "tasks" and "thoughts" are commoner than this. "Server" and "database" are not.
_COMMON_WORD_FREQUENCY = 5e-5
_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


class ConceptFileReader:
    """Close it after use."""

    def __init__(
        self, kind: ConceptKind, vault: Vault, tokeniser: Tokeniser, caches: str | None
    ) -> None:
        self._kind = kind
        self._vault = vault
        self._tokeniser = tokeniser
        self._lexicon = Lexicon(tokeniser, caches)

    def close(self) -> None:
        self._lexicon.close()

    def read(self, data: bytes, path: str) -> list[Concept]:
        """Raises NoConceptError for a sound file that is something else, and InvalidInputError."""
        name = os.path.basename(path).encode(errors="replace").decode()
        stem, suffix = os.path.splitext(name)
        if (suffix := suffix.casefold()) in _SPREADSHEET_SUFFIXES:
            raise InvalidInputError(f"{path} is a spreadsheet. Save it as CSV in UTF-8.")
        text = decoded(data, path)
        if suffix == ".json":
            return read_thesaurus(text, path)
        if suffix in TABLE_SUFFIXES:
            return self._glossary(text, path)
        is_named_by_hand = self._kind in (AUTHORED, SOFTWARE) and name != CARRIED_FILE
        stem_if_a_term = stem if is_named_by_hand else None
        concepts = read_concepts(text, path, stem_if_a_term, self._vault, self._is_telling)
        is_only_a_name = concepts == [Concept(stem, file=path, line=1)]
        if is_only_a_name and suffix not in MARKDOWN_SUFFIXES:
            return self._glossary(text, path)
        return concepts

    def _glossary(self, text: str, path: str) -> list[Concept]:
        if (concepts := read_glossary(text, path)) is None:
            # A vault holds all kinds of attachments.
            raise (NoConceptError if self._vault else InvalidInputError)(
                f"{path} has no header row of a glossary. Start it with the row: term,synonyms"
            )
        if not concepts:
            raise InvalidInputError(f"{path} has no row under its header. Add one for each term.")
        return concepts

    def _is_telling(self, name: str) -> bool:
        """Unlike a date or "Ideas", which notes are called whatever they are about."""
        tokens = self._tokeniser.tokens(name)
        words = [token for token in tokens if self._lexicon.is_content_word(token)]
        if len(words) == 1 and not name.isdecimal():
            return len(tokens) > 1 or self._lexicon.frequency(words[0]) < _COMMON_WORD_FREQUENCY
        return len(words) > 1
