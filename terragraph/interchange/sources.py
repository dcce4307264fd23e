"""Recognise a file or a folder by what is in it, and read its memories."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from terragraph.disk.documents import json_rows
from terragraph.disk.files import opened_input
from terragraph.interchange import markdown_export, terraphim
from terragraph.interchange.item import Item, Skipped, item_from
from terragraph.model.errors import InvalidInputError, NewerFormatError
from terragraph.model.events import FORMAT_VERSION

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc", ".cursorrules")


class Tombstone(NamedTuple):
    """`context` is None in an export from before they named it."""

    id: object
    context: object = None


Entry: TypeAlias = Item | Skipped | Tombstone


def read_source(path: str, name_of: Callable[[str], str]) -> Iterator[Entry]:
    """`name_of` gives the lasting name of a file."""
    if os.path.isdir(path) or path.casefold().endswith(MARKDOWN_SUFFIXES) or _is_export(path):
        from terragraph.interchange.markdown_sources import read_markdown_source

        yield from read_markdown_source(path, name_of)
        return
    place = None
    for place, row in json_rows(path):
        if isinstance(row, dict) and "memory_items" in row:
            yield from _read_export(path, row)
        elif isinstance(row, dict) and terraphim.is_store(row):
            yield from terraphim.read_store(path, row)
        else:
            yield item_from(place, row)
    if place is None:
        raise InvalidInputError(f"{path} is empty. Give a file with some memories.")


def _is_export(path: str) -> bool:
    # A pipe can be read only once.
    if not os.path.isfile(path):
        return False
    with opened_input(path) as file:
        start = file.read(100).removeprefix(BOM_UTF8).lstrip()
    return start.startswith(markdown_export.HEADING.encode())


def _read_export(path: str, document: dict[str, Any]) -> Iterator[Entry]:
    version = document.get("terragraph_format")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormatError(f"{path} was exported by a later release. Upgrade terragraph.")
    yield from (item_from(*entry) for entry in terraphim.entries(path, document, "memory_items"))
    yield from (terraphim.lesson_from(*e) for e in terraphim.entries(path, document, "lessons"))
    if isinstance(by_context := document.get("forgotten_in"), dict):
        for context in by_context:
            yield from (
                Tombstone(e, context) for _, e in terraphim.entries(path, by_context, context)
            )
    else:
        yield from (Tombstone(each) for _, each in terraphim.entries(path, document, "forgotten"))
