"""The YAML block at the top of a Markdown file."""

import re
from collections.abc import Iterable
from typing import Any

from terragraph.model.errors import InvalidInputError

MAX_FRONT_MATTER_CHARACTERS = 100_000

_BLOCK = re.compile(
    r"\s*^---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$\n?", re.DOTALL | re.MULTILINE
)


def split_front_matter(
    text: str, path: str, *, only_if_it_has: Iterable[str]
) -> tuple[dict[str, Any], str, int]:
    """The properties as strings and lists, the body, and the line on which the body starts.

    A block that has none of the wanted keys is not parsed, so a slip in it does no harm.
    """
    found = _BLOCK.match(text)
    if not found or re.search(r"^\w+::", found[1], re.MULTILINE):
        return {}, text, 1
    wanted = re.search(rf"^\s*(?:{'|'.join(only_if_it_has)}) *:", found[1], re.I | re.MULTILINE)
    properties = _parse(found[1], path) if wanted else {}
    return properties, text[found.end() :], found[0].count("\n") + 1


def _parse(block: str, path: str) -> dict[str, Any]:
    import yaml

    if len(block) > MAX_FRONT_MATTER_CHARACTERS:
        raise InvalidInputError(
            f"{path}: the front matter is over {MAX_FRONT_MATTER_CHARACTERS:,} characters. "
            "Shorten it."
        )
    try:
        # The base loader keeps every value a string: an alias "no" is not a boolean.
        properties = yaml.load("\n" + block, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidInputError(
            f"{path}, line {mark.line + 1 if mark else 1}: the front matter is not valid YAML "
            f"({getattr(error, 'problem', 'unreadable')}). Put quotes around the value."
        ) from None
    items = properties.items() if isinstance(properties, dict) else ()
    return {key.casefold(): value for key, value in items}
