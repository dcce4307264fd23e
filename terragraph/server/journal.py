"""A context's events in the database, in the order in which they were committed.

A database's own sequences commit out of order, so a reader could pass a number that is still to
appear. Here each context counts its own events, under the lock of its row.
"""

import secrets
from typing import Any

import orjson
from sqlalchemy import Connection, delete, func, insert, select, update

from terragraph.model.events import Event, tombstone
from terragraph.server.schema import contexts, events, pasts

_PAGE_EVENTS = 5_000
_PAGE_BYTES = 4_000_000
# SQLite before 3.32 takes 999 values in a statement.
_IDS_AT_ONCE = 900


def cursor_at(sequence: int, mark: str) -> str:
    """The random mark shows whether a database that was restored still has this event."""
    return f"{sequence}:{mark}" if sequence else ""


def lock(connection: Connection, context_id: str) -> None:
    """Until the transaction ends."""
    connection.execute(select(contexts.c.id).where(contexts.c.id == context_id).with_for_update())


def append(connection: Connection, context_id: str, new: list[Event]) -> None:
    if not new:
        return
    mark = secrets.token_hex(6)
    own, counted = contexts.c.id == context_id, contexts.c.sequence + len(new)
    # SQLite has RETURNING only from 3.35.
    connection.execute(update(contexts).where(own).values(sequence=counted, mark=mark))
    last = connection.execute(select(contexts.c.sequence).where(own)).scalar_one()
    common = {"context_id": context_id, "mark": mark}
    rows = [
        {**common, "sequence": sequence, "memory": event["memory"], "line": orjson.dumps(event)}
        for sequence, event in enumerate(new, last - len(new) + 1)
    ]
    connection.execute(insert(events), rows)


def forget(connection: Connection, context_id: str, ids: list[str], *, moved: bool) -> None:
    for start in range(0, len(ids), _IDS_AT_ONCE):
        some = ids[start : start + _IDS_AT_ONCE]
        theirs = (events.c.context_id == context_id) & events.c.memory.in_(some)
        connection.execute(update(events).where(theirs).values(line=b""))
        connection.execute(
            delete(pasts).where(pasts.c.context_id == context_id, pasts.c.memory.in_(some))
        )
    append(connection, context_id, [tombstone(each, moved=moved) for each in ids])


def past_of(connection: Connection, context_id: str, memory_id: str, username: str) -> list[Event]:
    key = {"context_id": context_id, "memory": memory_id, "handle": username}
    return list(orjson.loads(connection.scalar(select(pasts.c.events).filter_by(**key)) or b"[]"))


def keep_past(
    connection: Connection, context_id: str, memory_id: str, username: str, past: list[Event]
) -> None:
    key = {"context_id": context_id, "memory": memory_id, "handle": username}
    connection.execute(delete(pasts).filter_by(**key))
    connection.execute(insert(pasts).values(**key, events=orjson.dumps(past)))


def cursor_of(connection: Connection, context_id: str) -> str:
    last = select(contexts.c.sequence, contexts.c.mark).where(contexts.c.id == context_id)
    return cursor_at(*connection.execute(last).first() or (0, ""))


def sequence_at(connection: Connection, context_id: str, cursor: str) -> int | None:
    """None for a cursor that this database never gave."""
    number, _, mark = cursor.partition(":")
    sequence = int(number) if number.isdecimal() and len(number) < 18 else 0
    at = (events.c.context_id == context_id) & (events.c.sequence == sequence)
    is_known = not cursor or connection.scalar(select(events.c.mark).where(at)) == mark
    return sequence if is_known else None


def page(connection: Connection, context_id: str, cursor: str, sent: str) -> dict[str, Any]:
    """The events after a cursor. If it or `sent` is unknown here, they start afresh."""
    own, start = events.c.context_id == context_id, sequence_at(connection, context_id, cursor)
    is_reset = start is None or sequence_at(connection, context_id, sent) is None
    after, cursor = (0, "") if is_reset else (start or 0, cursor)
    later = own & events.c.sequence.between(after + 1, after + _PAGE_EVENTS + 1)
    sizes = select(events.c.sequence, events.c.mark, func.length(events.c.line)).where(later)
    rows = connection.execute(sizes.order_by(events.c.sequence)).all()
    last, total = after, 0
    for sequence, mark, size in rows[:_PAGE_EVENTS]:
        if total > _PAGE_BYTES:
            break
        last, total, cursor = sequence, total + size, cursor_at(sequence, mark)
    lines = select(events.c.line).where(own, events.c.sequence.between(after + 1, last))
    found = connection.scalars(lines.order_by(events.c.sequence))
    return {
        "events": orjson.loads(b"[%b]" % b",".join(filter(None, found))),
        "cursor": cursor,
        "has_more": bool(rows) and last < rows[-1].sequence,
        "is_reset": is_reset,
    }
