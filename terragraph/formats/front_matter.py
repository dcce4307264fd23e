"""Front matter as the hosts read it: a value that is not strict YAML is taken as it stands."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.markdown_text import (
    front_matter_of,
    parse_front_matter,
    split_front_matter,
)
from terragraph.thesaurus.note_properties import entries_in

# YAML would take the star of `*.py` for an alias.
_STAR = re.compile(r"(?:^|[\s\[,])\*")
_ITEM = re.compile(r"(?m)^\s*- +(.*)")
_MAX_DEPTH = 5


class Document(NamedTuple):
    """`properties` have lower-case keys. The body starts on `first_line` of the file."""

    properties: dict[str, Any]
    body: str
    first_line: int

    def take_text(self, *keys: str) -> str:
        """The first of these that has a text, which is then no longer among the properties."""
        key = next((key for key in keys if isinstance(self.properties.get(key), str)), "")
        return str(self.properties.pop(key, "")).strip()

    def take_tags(self) -> list[str]:
        given = self.properties.pop("tags", [])
        if isinstance(given, str):
            given = re.split(r"[,\[\]]|\s(?=#)", given)
        return [tag for each in given if isinstance(each, str) and (tag := each.strip(" #"))]

    def details(self) -> dict[str, Any]:
        """The properties that were not taken."""
        return {"front_matter": self.properties} if self.properties else {}


def document_of(text: str) -> Document:
    """The text must have plain line ends. Prose between two rulers is no front matter."""
    block = front_matter_of(text)
    if not (properties := _properties(block)) and block.strip():
        return Document({}, text, 1)
    return Document(properties, *split_front_matter(text, "", only_if_it_has=())[1:])


def _properties(block: str, depth: int = 0) -> dict[str, Any]:
    return {key: _value(written, depth) for key, written, _ in entries_in(block)}


def _value(written: str, depth: int) -> Any:
    if not _STAR.search(written):
        with suppress(InvalidInputError):
            return parse_front_matter(f"value: {written}\n", "").get("value", "")
    first, _, rest = written.partition("\n")
    if first.strip() in (">", "|", ">-", "|-"):
        return " ".join(rest.split())
    if not first.strip() and _ITEM.match(rest):
        return [_unquoted(each) for each in _ITEM.findall(rest)]
    nested = _properties(rest, depth + 1) if not first.strip() and depth < _MAX_DEPTH else {}
    return nested or _unquoted(" ".join(written.split()))


def _unquoted(text: str) -> str:
    found = re.fullmatch(r"""(["'])((?:(?!\1).)*)\1(?:\s+#.*)?""", text.strip())
    return found[2] if found else re.sub(r"\s+# .*", "", text).strip()
