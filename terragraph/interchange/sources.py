"""Recognise a file by what is in it, and read its memories."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from terragraph.disk.documents import MAX_DOCUMENT_BYTES, json_rows
from terragraph.disk.files import opened_input, read_text
from terragraph.interchange import markdown_export, terraphim
from terragraph.interchange.item import Item, Skipped, item_from
from terragraph.model.errors import NewerFormatError
from terragraph.model.events import FORMAT_VERSION


class Tombstone(NamedTuple):
    id: object


Entry: TypeAlias = Item | Skipped | Tombstone


def read_source(path: str) -> Iterator[Entry]:
    if path.casefold().endswith((".md", ".markdown")) or _is_markdown_export(path):
        yield from markdown_export.read_markdown(path, read_text(path, MAX_DOCUMENT_BYTES))
        return
    for place, row in json_rows(path):
        if isinstance(row, dict) and "memory_items" in row:
            yield from _read_export(path, row)
        elif isinstance(row, dict) and terraphim.is_store(row):
            yield from terraphim.read_store(path, row)
        else:
            yield item_from(place, row)


def _is_markdown_export(path: str) -> bool:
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
    yield from (Tombstone(each) for _, each in terraphim.entries(path, document, "forgotten"))
