"""The front matter of a concept file, read a key at a time so that a slip elsewhere is harmless."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import TemplateError
from terragraph.thesaurus.markdown_text import front_matter_of, parse_front_matter

_KEY = re.compile(r"([^\s:#-][^:\n]*):")
_ANY_PLACEHOLDER = re.compile(r"\{\{|<%")
# People type these without the quotes that YAML wants.
_BARE_LINKS = re.compile(r"\[\[[^][]+\]\](?:[\s,]*\[\[[^][]+\]\])*,?")


class _Entry(NamedTuple):
    key: str
    value: str
    line: int


def read_properties(text: str, path: str, keys: Collection[str]) -> dict[str, str | list[str]]:
    """Raises TemplateError for a value that a placeholder spoils, and InvalidInputError."""
    entries = {entry.key: entry for entry in entries_in(front_matter_of(text)) if entry.key in keys}
    return {key: _value(entry, path) for key, entry in entries.items()}


def entries_in(block: str) -> Iterator[_Entry]:
    lines = block.split("\n")
    indent = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    starts = [at for at, line in enumerate(lines) if _KEY.match(line, indent)]
    for start, end in pairwise([*starts, len(lines)]):
        key, _, value = "\n".join(lines[start:end]).partition(":")
        yield _Entry(key.strip().casefold(), value, start + 2)


def _value(entry: _Entry, path: str) -> str | list[str]:
    key, written, line = entry
    if _BARE_LINKS.fullmatch(written.strip()):
        return written
    try:
        return _flat(parse_front_matter(f"{key}: {written}\n", path, line).get(key))
    except InvalidInputError:
        if _ANY_PLACEHOLDER.search(written):
            raise TemplateError(path) from None
        if key == "title":
            return written
        raise


def _flat(value: object) -> str | list[str]:
    """To YAML, the item `[[Page]]` is a list in a list."""
    if not isinstance(value, list):
        return value if isinstance(value, str) else []
    items = []
    for item in value:
        match item:
            case str():
                items.append(item)
            case [[*parts]] if all(isinstance(part, str) for part in parts):
                items.append(f"[[{', '.join(parts)}]]")
    return items
