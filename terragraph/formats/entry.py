"""One memory on its way in from a file, or out to one."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from terragraph.model.errors import InvalidInputError
from terragraph.model.events import Event
from terragraph.model.fields import FieldCleaner, with_settled_status
from terragraph.model.memory import FIELD_TYPES, SET_FIELDS, TERRAPHIM_KEYS, Memory

_ENVELOPE = frozenset({"id", "created_at", "created_by"})
_OWN_ENVELOPE = _ENVELOPE | {"history", "context", "project", "wordings", "edited"}
MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
TEXT_SUFFIXES = (*MARKDOWN_SUFFIXES, ".mdx", ".txt")


class Item(NamedTuple):
    """`place` is for messages. Nothing has been checked yet.

    `file` is where it was read. Only an item of our own export `is_own`, and has the fields
    from `history` on. `project` is the origin or id of a repository that shared it, and `wordings`
    are the terms of its concepts, by role.
    """

    place: str
    fields: dict[str, Any]
    file: str = ""
    is_own: bool = False
    id: object = None
    created_at: object = None
    created_by: object = None
    history: object = None
    context: object = None
    project: object = None
    wordings: object = None
    edited: object = None


class Skipped(NamedTuple):
    """A part of a source that was not imported as it stands."""

    place: str
    reason: str


class Routine(Skipped):
    """One that needs nobody's attention, such as a README in a project's folder."""


def item_from(place: str, row: object, *, is_own: bool = False) -> Item:
    """Keys that are no field of ours are kept in `details`."""
    if not isinstance(row, Mapping):
        raise InvalidInputError(f'{place}: expected an object like {{"id": ..., "content": ...}}.')
    is_own = is_own or ("history" in row and "conflicted" in row)
    fields: dict[str, Any] = {}
    envelope, details = {}, {}
    for key, value in row.items():
        name = key.strip().lower()
        if value is None:
            continue
        if name in FIELD_TYPES and (name != "details" or isinstance(value, Mapping)):
            fields[name] = value
        elif name in (_OWN_ENVELOPE if is_own else _ENVELOPE):
            envelope[name] = value
        # The other keys of our own exports are worked out from these.
        elif not is_own and value != TERRAPHIM_KEYS.get(name):
            details[key] = value
    if "content" not in fields:
        raise InvalidInputError(f'{place}: there is no "content". Add it, or remove the entry.')
    if details:
        fields["details"] = {**fields.get("details", {}), **details}
    if not is_own and isinstance(fields.get("tags"), list):
        for tag in fields["tags"]:
            if isinstance(tag, str) and tag.startswith("provenance:"):
                fields.setdefault("provenance", tag.removeprefix("provenance:"))
    return Item(place, fields, is_own=is_own, **envelope)


def as_rule(item: Item, cleaner: FieldCleaner, file_date: str) -> Memory:
    """The memory, without an id, that an item of a source would be. Raises InvalidInputError."""
    try:
        fields = with_settled_status(cleaner.clean(item.fields))
    except InvalidInputError as error:
        raise InvalidInputError(f"{item.place}: {error}") from None
    fields |= {name: tuple(fields[name]) for name in SET_FIELDS.intersection(fields)}
    return Memory("", **fields, created_at=str(item.created_at or file_date))


class Tombstone(NamedTuple):
    """`context` is None in an export from before they named it."""

    id: object
    context: object = None


Entry: TypeAlias = Item | Skipped | Tombstone


class Exported(NamedTuple):
    """One that was forgotten has no `memory`. `extras` are keys that go beside its fields."""

    context: str
    memory: Memory | None
    events: list[Event]
    extras: dict[str, object]
