"""Read concepts from a table: a header row, and then a row for each term."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import Concept, name_key, written_concept
from terragraph.thesaurus.term_lists import parse_terms, parse_weighted_terms

Row = tuple[int, list[str]]

_TERM, _NAME, _SYNONYMS, _RELATED, _DEFINITION = "term", "name", "synonyms", "related", "definition"
_COLUMNS = {
    _TERM: r"(?:preferred |canonical |main |glossary )?term|concept|(?:term|concept) name",
    _NAME: r"name|word|keyword|phrase|title|label|canonical|pref ?label",
    _SYNONYMS: r"synonym|alias(?:es)?|aka|also known as|abbreviation|acronym|variant|alt ?label"
    r"|(?:alternative|alternate|other) (?:term|name|label)",
    _RELATED: r"related(?: term| concept)?|see also",
    _DEFINITION: r"definition|description|meaning",
}
_COLUMN = re.compile(
    "(?:" + "|".join(f"(?P<{kind}>{names})" for kind, names in _COLUMNS.items()) + r")s? ?\d*"
)
_DELIMITERS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 20
_CELL_SEPARATOR = re.compile(r'("[^"]*"|`[^`]*`|\[\[[^][]*\]\])|[;|\r\n]|<br ?/?>')
_BLANKS = ("", "-", "--", "\u2013", "\u2014", "n/a", "#n/a")


def read_glossary(text: str, path: str) -> list[Concept] | None:
    """None if it has no glossary's header. The header also shows what separates the cells."""
    for delimiter in _DELIMITERS:
        rows = _rows(text, delimiter, path)
        if columns := _header_among(rows):
            return list(_concepts(columns, rows, path))
    return None


def concepts_in_table(rows: list[Row], path: str) -> list[Concept]:
    """Of a table in a note. Notes have many tables, so this one must have synonyms."""
    columns = _columns(rows[0][1])
    return list(_concepts(columns, rows[1:], path)) if _SYNONYMS in columns else []


def _rows(text: str, delimiter: str, path: str) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not cells[0].startswith("```"):
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            f"{path}, line {line}: not valid CSV ({error}). Check the quotes in that row."
        ) from None


def _header_among(rows: Iterator[Row]) -> list[str]:
    # Quotes make no sense under the wrong delimiter.
    with suppress(InvalidInputError):
        for _, (_, cells) in zip(range(_MAX_ROWS_ABOVE_HEADER + 1), rows, strict=False):
            if columns := _columns(cells):
                return columns
    return []


def _columns(cells: list[str]) -> list[str]:
    """What each column holds, or nothing if these cells are no glossary's header."""
    labels = (" ".join(re.findall(r"[^\W_]+", re.sub(r"\([^()]*\)", "", c))) for c in cells)
    found = (_COLUMN.fullmatch(label.casefold()) for label in labels)
    columns = [str(each.lastgroup) if each else "" for each in found]
    # Any table may have a name and a description.
    if _TERM not in columns and _NAME in columns and _SYNONYMS in columns:
        columns[columns.index(_NAME)] = _TERM
    while cells and not cells[len(columns) - 1] and len(columns) > 1:
        columns.pop()
    is_header = _TERM in columns and not {_SYNONYMS, _RELATED, _DEFINITION}.isdisjoint(columns)
    return columns if is_header else []


def _concepts(columns: list[str], rows: Iterable[Row], path: str) -> Iterator[Concept]:
    for line, cells in rows:
        if _columns(cells) == columns:
            continue
        if any(cells[len(columns) :]) and columns[-1] != _SYNONYMS:
            raise InvalidInputError(
                f"{path}, line {line}: the row has more cells than the header. "
                "Put quotes around a cell that holds a list."
            )
        # A list that was typed without quotes runs on past the last column.
        held = list(zip(columns + columns[-1:] * len(cells), cells, strict=False))
        name = next((cell for kind, cell in held if kind == _TERM), "")
        synonyms = [term for text in _lists(held, _SYNONYMS) for term in parse_terms(text)]
        related = [each for text in _lists(held, _RELATED) for each in parse_weighted_terms(text)]
        if name_key(name):
            yield written_concept([" ".join(name.split()), *synonyms], related, path, line)
        elif synonyms or related:
            raise InvalidInputError(f"{path}, line {line}: the row has no term. Fill it in.")


def _lists(held: list[tuple[str, str]], wanted: str) -> Iterator[str]:
    for kind, cell in held:
        if kind == wanted and cell.casefold() not in _BLANKS:
            yield _CELL_SEPARATOR.sub(lambda found: found[1] or ",", cell)
