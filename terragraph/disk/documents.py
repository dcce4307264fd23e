"""Parse the JSON and TOML files that people edit, with errors that name the place."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from terragraph.disk.files import (
    PathLike,
    decoded,
    opened_input,
    read_limited,
    read_text,
    write_text,
)
from terragraph.model.errors import InvalidInputError, suggestion

MAX_SETTINGS_BYTES = 5_000_000
MAX_DOCUMENT_BYTES = 1_000_000_000

_REMEDIES = {
    "```": "Remove the Markdown fence around it.",
    "\r(?!\n|$)": "Its lines end in a bare CR. Save it with LF or CRLF.",
    "\xa0": "Replace its no-break spaces with plain ones.",
    "[\u201c\u201d]": "Replace its curly quotes with straight ones.",
    r"^\s?/[/*]": "Remove the comment.",
    r"^.?-?(?:NaN|Infinity)": "JSON has no NaN or Infinity. Write null.",
}


def parse_json(text: str, name: PathLike, first_line: int = 1) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidInputError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). "
            + _remedy(text[max(0, error.pos - 1) : error.pos + 10])
        ) from None


def read_record(path: str) -> dict[str, Any]:
    """A small JSON object of our own, which is empty if it is missing or damaged."""
    with (
        suppress(FileNotFoundError, NotADirectoryError, ValueError, TypeError),
        open(path, "rb") as file,
    ):
        return dict(orjson.loads(file.read()))
    return {}


def json_rows(path: PathLike) -> Iterator[tuple[str, Any]]:
    """Each value of a JSON Lines file or a JSON list, or else the one document, with its place."""
    with opened_input(path) as file:
        is_first = True
        for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_BYTES), b""), 1):
            if not (text := decoded(line, path, number)).strip():
                continue
            try:
                value = parse_json(text.rstrip(), path, number)
            except InvalidInputError:
                if not is_first:
                    raise
                text += decoded(read_limited(file, path, MAX_DOCUMENT_BYTES), path, number + 1)
                value = parse_json(text, path, number)
            is_first = False
            if isinstance(value, list):
                yield from ((f"{path}, item {at}", item) for at, item in enumerate(value, 1))
            else:
                yield f"{path}, line {number}", value


def read_toml(path: str) -> dict[str, Any]:
    import tomllib

    # Reading a device or a pipe could wait for ever.
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInputError(f"{path} is not a regular file. Remove it.")
    text = read_text(path, MAX_SETTINGS_BYTES)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else ""
        raise InvalidInputError(f"{path} is not valid TOML: {error}. {_remedy(line)}") from None


def _remedy(near: str) -> str:
    """A parser says where it stopped, but not what a person has usually done there."""
    found = (remedy for sign, remedy in _REMEDIES.items() if re.search(sign, near))
    return next(found, "Correct it and try again.")


def set_toml_values(path: str, values: dict[str, object], table: str | None = None) -> None:
    """Keeps the file's other keys, and its comments."""
    import tomlkit

    document = tomlkit.parse(read_text(path, MAX_SETTINGS_BYTES) if os.path.exists(path) else "")
    (document.setdefault(table, tomlkit.table()) if table else document).update(values)
    write_text(path, tomlkit.dumps(document))


def check_keys(table: dict[str, Any], types: dict[str, Any], place: str) -> None:
    """Refuse unknown keys and values of the wrong type. A list must hold strings."""
    for key, value in table.items():
        if key not in types:
            raise InvalidInputError(
                f"{place}: unknown key {key!r}.{suggestion(key, types)} "
                f"The keys are: {', '.join(types)}."
            )
        allowed = types[key] if isinstance(types[key], tuple) else (types[key],)
        if type(value) not in allowed or (
            isinstance(value, list) and not all(isinstance(member, str) for member in value)
        ):
            wanted = " or ".join(_TYPE_NAMES[kind] for kind in allowed)
            raise InvalidInputError(f"{place}: {key!r} must be {wanted}.")


_TYPE_NAMES = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    list: "a list of strings",
    dict: "a table",
}
