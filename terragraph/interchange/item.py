"""One memory on its way in from a file."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from terragraph.model.errors import InvalidInputError
from terragraph.model.events import FIELD_TYPES, timestamp

# These describe a memory as it was exported, and are worked out again from its events.
_DERIVED = frozenset({"updated_at", "updated_by", "conflicted", "context"})
_ENVELOPE = frozenset({"id", "created_at", "created_by", "history"})
_TERRAPHIM_DEFAULTS = frozenset({"access_count", "associations"})


class Item(NamedTuple):
    """`place` is for messages. Nothing has been checked yet."""

    place: str
    fields: dict[str, Any]
    id: object = None
    created_at: object = None
    created_by: object = None
    history: object = None


class Skipped(NamedTuple):
    """A part of a source that was not imported."""

    place: str
    reason: str


def item_from(place: str, row: object) -> Item:
    """Keys that are no field of ours are kept in `details`."""
    if not isinstance(row, Mapping):
        raise InvalidInputError(f'{place}: expected an object like {{"id": ..., "content": ...}}.')
    fields: dict[str, Any] = {}
    envelope, details = {}, {}
    for key, value in row.items():
        name = key.strip().lower()
        if value is None or name in _DERIVED:
            continue
        if name in FIELD_TYPES and (name != "details" or isinstance(value, Mapping)):
            fields[name] = value
        elif name in _ENVELOPE:
            envelope[name] = value
        elif value or name not in _TERRAPHIM_DEFAULTS:
            details[key] = value
    if "content" not in fields:
        raise InvalidInputError(f'{place}: there is no "content". Add it, or remove the entry.')
    if details:
        fields["details"] = {**fields.get("details", {}), **details}
    return Item(place, fields, **envelope)


def checked_time(value: object) -> str:
    """A time with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(value))
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InvalidInputError(f"created_at: {value!r} is no ISO 8601 time.") from None
