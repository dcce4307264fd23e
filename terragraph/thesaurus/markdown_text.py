"""Markdown as people save it: its front matter, and what editors and web pages do to it."""

import re
from collections.abc import Collection
from typing import Any

from terragraph.model.errors import InvalidInputError

_LINE_START = re.compile(r"(?m)^[ \t\xa0]*+(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \xa0]+)?")
MAX_FRONT_MATTER_CHARACTERS = 100_000

_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_plain_markers(text: str) -> str:
    """Text copied from a web page has no-break spaces, after which Markdown sees no list."""
    text = with_plain_line_ends(text)
    return (
        text if "\xa0" not in text else _LINE_START.sub(lambda at: at[0].replace("\xa0", " "), text)
    )


def split_front_matter(
    text: str, path: str, *, only_if_it_has: Collection[str]
) -> tuple[dict[str, Any], str, int]:
    """The properties as strings and lists, the body, and the line on which the body starts.

    The text must have plain line ends. A block that has none of the wanted keys is not parsed, so
    a slip in it does no harm.
    """
    if not (found := _front_matter(text)):
        return {}, text, 1
    keys = {line.partition(":")[0].strip().casefold() for line in found[1].split("\n")}
    properties = {} if keys.isdisjoint(only_if_it_has) else parse_front_matter(found[1], path)
    return properties, text[found.end() :], found[0].count("\n") + 1


def front_matter_of(text: str) -> str:
    return found[1] if (found := _front_matter(text)) else ""


def _front_matter(text: str) -> re.Match[str] | None:
    found = _BLOCK.match(text)
    return None if not found or re.search(r"(?m)^\w+::", found[1]) else found


def parse_front_matter(block: str, path: str, first_line: int = 2) -> dict[str, Any]:
    import yaml

    if len(block) > MAX_FRONT_MATTER_CHARACTERS:
        raise InvalidInputError(
            f"{path}: the front matter is over {MAX_FRONT_MATTER_CHARACTERS:,} characters. "
            "Shorten it."
        )
    try:
        # The base loader keeps every value a string: an alias "no" is not a boolean.
        properties = yaml.load("\n" * (first_line - 1) + block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, OverflowError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidInputError(
            f"{path}, line {mark.line + 1 if mark else 1}: the front matter is not valid YAML "
            f"({getattr(error, 'problem', 'unreadable')}). Put quotes around the value."
        ) from None
    items = properties.items() if isinstance(properties, dict) else ()
    return {key.casefold(): value for key, value in items}
