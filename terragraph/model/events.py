"""Events, and the fold that turns one memory's events into its record.

An event is a JSON object, kept as a dict so that keys and kinds from later releases survive.
"""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

from terragraph.model.errors import InvalidInputError, NewerFormatError
from terragraph.model.memory import FIELD_TYPES, SEARCHABLE_FIELDS, SET_FIELDS, Details, Memory

FORMAT_VERSION = 1
# The author of changes that no person or agent asked for.
AUTOMATIC = "terragraph"
# The key that marks a change as made in a memory's source, and so as no edit of the user's.
FROM_FILE = "from_file"
CAPTURED, AMENDED, REINFORCED, FORGOTTEN = "captured", "amended", "reinforced", "forgotten"

Event: TypeAlias = dict[str, Any]

_MOVED = "moved"
_ID_NAMESPACE = "e3dffbfb-73cf-515c-831b-a134a590142e"
_MAX_COUNTER = 2**53
FIELD_KINDS = (CAPTURED, AMENDED, REINFORCED)
_ENVELOPE = {"v": int, "id": str, "kind": str, "memory": str, "n": int, "at": str, "by": str}


def timestamp(moment: datetime | None = None) -> str:
    """A time in the one spelling that sorts correctly as text."""
    utc = moment.astimezone(UTC) if moment else datetime.now(UTC)
    return utc.isoformat(timespec="microseconds").replace("+00:00", "Z")


def new_event(
    kind: str, memory_id: str, counter: int, at: str, by: str, *, id: str = "", **body: Any
) -> Event:
    return {
        "v": FORMAT_VERSION,
        "id": id or os.urandom(8).hex(),
        "kind": kind,
        "memory": memory_id,
        "n": counter,
        "at": at,
        "by": by,
        **body,
    }


def tombstone(memory_id: str, *, moved: bool = False, **marks: str) -> Event:
    """It holds only the id, so two branches that forget one memory make the same change.

    In a private context it has marks too: `of` is the id of the memory's capture, and `to` is the
    project into whose repository the memory moved.
    """
    return new_event(FORGOTTEN, memory_id, 0, "", "", id=_MOVED if moved else FORGOTTEN, **marks)


def was_moved(events: list[Event]) -> bool:
    """Whether the memory left for another context, and so was not meant to be erased."""
    return _tombstone_ids(events) == {_MOVED} and not _outlives_move(events)


def _tombstone_ids(events: Iterable[Event]) -> set[str]:
    return {event["id"] for event in events if event["kind"] == FORGOTTEN}


def _outlives_move(events: list[Event]) -> bool:
    """Someone edited the text on one branch while the memory was moved away on another."""
    return (
        _tombstone_ids(events) == {_MOVED}
        and any(map(_sets_text, events))
        and all(event["kind"] != CAPTURED for event in events)
    )


def is_stranded_change(events: list[Event]) -> bool:
    """Someone changed only the fields of a memory that another branch moved away."""
    return was_moved(events) and not any(map(_sets_text, events))


def living_history(events: list[Event]) -> list[Event]:
    """The events of a memory that is not forgotten, in order and starting with a capture."""
    ordered = in_order(events)
    if not _outlives_move(ordered):
        return ordered
    changes = [event for event in ordered if event["kind"] != FORGOTTEN]
    first = next(filter(_sets_text, changes))
    return [{**first, "kind": CAPTURED} if event is first else event for event in changes]


def capture_ids(events: Iterable[Event]) -> set[str]:
    """They identify a memory wherever it has moved, and whatever its id has become."""
    marks = (event["id"] if event["kind"] == CAPTURED else event.get("of") for event in events)
    return {mark for mark in marks if isinstance(mark, str)}


def are_one_memory(first: list[Event], second: list[Event]) -> bool:
    """For two histories of one id. Two imports can choose the same id, but not the same UUID."""
    return is_uuid(first[0]["memory"]) or not capture_ids(first).isdisjoint(capture_ids(second))


def is_uuid(memory_id: str) -> bool:
    return [len(part) for part in memory_id.split("-")] == [8, 4, 4, 4, 12]


def author_of(event: Event) -> str:
    """A server records who sent an event. One that came with a move also names who wrote it."""
    author = event.get("author")
    return author if isinstance(author, str) else str(event["by"])


def derived_id(source: str, text: str) -> str:
    """An id that is the same each time, so that repeating the work adds nothing."""
    return str(uuid.uuid5(uuid.UUID(_ID_NAMESPACE), f"{source}\0{text}"))


def lacking_events(known: Iterable[Event], events: Iterable[Event]) -> list[Event]:
    have = {event["id"] for event in known}
    return [event for event in events if event["id"] not in have]


def renamed(events: Iterable[Event], memory_id: str) -> list[Event]:
    return [{**event, "memory": memory_id} for event in events]


def following_event(
    history: list[Event],
    kind: str,
    by: str,
    fields: Mapping[str, Any],
    remove: Mapping[str, Iterable[str]] | None = None,
) -> Event:
    """An event that outranks all of `history`."""
    counter = max(event["n"] for event in history) + 1
    event = new_event(kind, history[0]["memory"], counter, timestamp(), by, fields=dict(fields))
    if remove:
        event["remove"] = {name: list(members) for name, members in remove.items()}
    if "content" in fields:
        event["replaces"] = [head["id"] for head in _latest_texts(history)]
    return event


def defect_of(event: object) -> str | None:
    """Why a JSON value is not an event, or None. Raises NewerFormatError for a later format."""
    if not isinstance(event, dict):
        return "it is not a JSON object"
    if isinstance(version := event.get("v"), int) and version > FORMAT_VERSION:
        raise NewerFormatError(
            f"This store has format {version}, and this release reads format {FORMAT_VERSION}. "
            "Upgrade terragraph; the store was left untouched."
        )
    for key, expected in _ENVELOPE.items():
        if type(event.get(key)) is not expected:
            return f"{key!r} is missing or has the wrong type"
    if not 0 <= event["n"] < _MAX_COUNTER or "\0" in event["memory"]:
        return "'n' or 'memory' is out of range"
    return _defect_of_body(event) if event["kind"] in FIELD_KINDS else None


def _defect_of_body(event: Event) -> str | None:
    fields, removed = event.get("fields"), event.get("remove", {})
    if not isinstance(fields, dict) or not isinstance(removed, dict):
        return "'fields' or 'remove' is not an object"
    if event["kind"] == CAPTURED and "content" not in fields:
        return "a capture has no content"
    for name, value in fields.items():
        if not isinstance(value, FIELD_TYPES.get(name, object)) or (
            name in SET_FIELDS and not _is_text_list(value)
        ):
            return f"{name!r} has the wrong type"
    if not all(map(_is_text_list, removed.values())) or not _is_text_list(
        event.get("replaces", ())
    ):
        return "'remove' or 'replaces' does not list strings"
    return None


def _is_text_list(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(member, str) for member in value)


def in_order(events: Iterable[Event]) -> list[Event]:
    """The events without repeats, weakest first."""
    if len(events := list(events)) == 1:
        return events
    # The text of an event breaks the tie between two copies of which one was edited by hand.
    ranked = sorted(events, key=lambda event: (event["n"], event["at"], event["id"], repr(event)))
    return list({event["id"]: event for event in ranked}.values())


def is_forgotten(events: Collection[Event]) -> bool:
    return any(event["kind"] == FORGOTTEN for event in events) and not _outlives_move([*events])


def has_text_under_tombstone(events: list[Event]) -> bool:
    return is_forgotten(events) and any(event["kind"] != FORGOTTEN for event in events)


def texts_of(events: Iterable[Event]) -> list[str]:
    """Each version of the content, the current one last."""
    return [event["fields"]["content"] for event in in_order(events) if _sets_text(event)]


def _sets_text(event: Event) -> bool:
    return event["kind"] in FIELD_KINDS and "content" in event["fields"]


def fold(events: list[Event], context: str = "") -> Memory | None:
    """The record that these events describe, whatever their order; None if there is none."""
    if len(events) > 1:
        if is_forgotten(events):
            return None
        events = [event for event in living_history(events) if event["kind"] in FIELD_KINDS]
    first = next((event for event in events if event["kind"] == CAPTURED), None)
    if first is None:
        return None
    fields: dict[str, Any] = {}
    for event in events:
        _apply(event, fields)
    return Memory(
        first["memory"],
        **fields,
        created_at=first["at"],
        created_by=author_of(first),
        updated_at=events[-1]["at"],
        updated_by=author_of(events[-1]),
        conflicted=len(events) > 1 and _is_conflicted(events),
        context=context,
        edited=len(events) > 1 and any(map(is_edit, events)),
    )


def folds_along(ordered: list[Event], context: str = "") -> Iterator[Memory | None]:
    """The fold after each event of a history that is `in_order`, in linear time."""
    memory, edits = None, dict[str, str]()
    for count, event in enumerate(ordered, 1):
        if memory is None or event["kind"] not in (AMENDED, REINFORCED):
            memory = fold(ordered[:count], context)
            latest = _latest_texts(living_history(ordered[:count])) if memory else []
            edits = {e["id"]: e["fields"]["content"] for e in latest if e["kind"] != CAPTURED}
        else:
            _apply(event, fields := memory._asdict())
            if _sets_text(event):
                edits[event["id"]] = event["fields"]["content"]
                edits = {i: text for i, text in edits.items() if i not in event.get("replaces", ())}
            memory = Memory(**fields)._replace(
                updated_at=event["at"],
                updated_by=author_of(event),
                conflicted=len(set(edits.values())) > 1 if edits else memory.conflicted,
                edited=memory.edited or is_edit(event),
            )
        yield memory


def searchable_text_of(events: list[Event]) -> str | None:
    """That of the fold, which for the usual memory, one plain capture, need not be built."""
    if len(events) == 1 and events[0]["kind"] == CAPTURED and len(events[0]["fields"]) == 1:
        return str(events[0]["fields"]["content"])
    memory = fold(events)
    return memory.searchable_text if memory else None


def _apply(event: Event, fields: dict[str, Any]) -> None:
    for name, value in event["fields"].items():
        if name in SET_FIELDS:
            fields[name] = tuple(dict.fromkeys((*fields.get(name, ()), *value)))
        elif name in FIELD_TYPES:
            fields[name] = Details(value) if name == "details" else value
    if "remove" in event:
        for name in SET_FIELDS.intersection(event["remove"], fields):
            fields[name] = tuple(kept for kept in fields[name] if kept not in event["remove"][name])


def _latest_texts(events: list[Event]) -> list[Event]:
    """The versions of the text that no later edit has seen."""
    texts = list(filter(_sets_text, events))
    edits = [event for event in texts if event["kind"] != CAPTURED]
    replaced = {event_id for event in edits for event_id in event.get("replaces", ())}
    return [event for event in edits or texts if event["id"] not in replaced]


def is_edit(event: Event) -> bool:
    return bool(event["kind"] == AMENDED and event["by"] != AUTOMATIC and FROM_FILE not in event)


def _is_conflicted(events: list[Event]) -> bool:
    return len({event["fields"]["content"] for event in _latest_texts(events)}) > 1


def texts_in(events: list[Event]) -> Iterator[str]:
    """All that a memory's searchable fields ever said."""
    for event in events:
        fields = event.get("fields")
        for name in SEARCHABLE_FIELDS.intersection(fields) if isinstance(fields, dict) else ():
            value = event["fields"][name]
            yield from map(str, value if isinstance(value, list) else [value or ""])


def checked_time(value: object) -> str:
    """A time with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(value))
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InvalidInputError(f"created_at: {value!r} is no ISO 8601 time.") from None


def by_memory(events: list[Event]) -> dict[str, list[Event]]:
    grouped: dict[str, list[Event]] = {}
    for event in events:
        grouped.setdefault(event["memory"], []).append(event)
    return grouped
