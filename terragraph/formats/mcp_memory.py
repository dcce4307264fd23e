"""The knowledge graph of the MCP memory server: its file, or its reply to `read_graph`."""

import re
from collections.abc import Iterator
from typing import Any

from terragraph.formats.entry import Item
from terragraph.formats.terraphim import entries
from terragraph.model.credentials import masked
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import derived_id
from terragraph.model.fields import is_blank, without_private

_ID_SOURCE = "mcp-memory"


def is_graph(row: dict[str, Any]) -> bool:
    """Whether it is a whole graph, or one line of the server's file."""
    is_line = row.get("type") in ("entity", "relation")
    return "content" not in row and (is_line or {"entities", "relations"} <= row.keys())


def read_graph(place: str, row: dict[str, Any]) -> Iterator[Item]:
    if row.get("type") == "entity":
        yield from _observations(place, row)
    elif row.get("type") == "relation":
        yield _relation(place, row)
    else:
        for entry in entries(place, row, "entities"):
            yield from _observations(*entry)
        yield from (_relation(*entry) for entry in entries(place, row, "relations"))


def text_at(place: str, row: object, key: str) -> str:
    value = row.get(key) if isinstance(row, dict) else None
    if not isinstance(value, str) or is_blank(value):
        raise InvalidInputError(f'{place}: "{key}" must be some text. Add it, or remove the entry.')
    return value.strip()


def sentence(subject: str, relation: str, target: str) -> str:
    """`works_at`, `worksAt` and `WORKS_AT` all read as "works at"."""
    words = re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", relation).lower() if " " not in relation else ""
    return f"{subject} {words or relation} {target.removesuffix('.')}."


def lasting_id(source: str, content: str) -> str:
    """The same under any file name, so that a forgotten memory stays forgotten.

    Secrets and private parts are left out, or the id could confirm a guess at them.
    """
    return derived_id(source, masked(without_private(content, hide_unclosed=True)))


def _observations(place: str, entity: Any) -> Iterator[Item]:
    name, observations = text_at(place, entity, "name"), entity.get("observations") or []
    if not isinstance(observations, list) or not all(isinstance(o, str) for o in observations):
        raise InvalidInputError(f'{place}: "observations" must be a list of texts.')
    # The server allows an empty type.
    kind = str(entity.get("entityType") or "").strip()
    subject = f"{name} ({kind})" if kind else name
    contents = [f"{subject}: {text.strip()}" for text in observations if not is_blank(text)]
    for content in contents or [subject]:
        yield _fact(place, content, entity, [kind] if kind else [])


def _relation(place: str, relation: Any) -> Item:
    parts = (text_at(place, relation, key) for key in ("from", "relationType", "to"))
    return _fact(place, sentence(*parts), relation, [])


def _fact(place: str, content: str, row: dict[str, Any], tags: list[str]) -> Item:
    details = {key: value for key, value in row.items() if key not in ("type", "observations")}
    # The server writes no dates, but a file that was extended may have them.
    created_at = details.pop("created_at", None) or details.pop("createdAt", None)
    fields = {"content": content, "item_type": "Fact", "tags": tags, "details": details}
    return Item(place, fields, id=lasting_id(_ID_SOURCE, content), created_at=created_at)
