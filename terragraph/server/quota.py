"""How much each user and each team may keep in the contexts that they own."""

from sqlalchemy import Connection, func, select

from terragraph.model.errors import ConflictError
from terragraph.server import journal
from terragraph.server.schema import contexts, events, pasts

DEFAULT_MEGABYTES = 500
# About what a mirror's files take, however little they hold.
CONTEXT_BYTES = 100_000
_MEGABYTE = 1_000_000
_EVENT_BYTES = func.coalesce(func.sum(func.length(events.c.line)), 0)


class Quota:
    """Remembers each context's size at a cursor, so that a write adds up only what is new."""

    def __init__(self, megabytes: int) -> None:
        self.megabytes = megabytes
        self._sizes: dict[str, tuple[str, int]] = {}

    def check(self, connection: Connection, owner: str, growth: int) -> None:
        room = self.megabytes * _MEGABYTE - growth
        # What is remembered still counts the memories that have since been forgotten.
        if self._used(connection, owner, afresh=False) > room and (
            (used := self._used(connection, owner, afresh=True)) > room
        ):
            raise ConflictError(
                f"That would take {owner} to {(used + growth) / _MEGABYTE:,.2f} MB, and the quota "
                f"is {self.megabytes:,} MB. Forget some memories or delete a context, or ask the "
                "server's administrator for more."
            )

    def _used(self, connection: Connection, owner: str, *, afresh: bool) -> int:
        own, is_owned = contexts.c, contexts.c.owner == owner
        role = func.length(own.authored) + func.length(own.supplied)
        rows = connection.execute(
            select(own.id, own.sequence, own.mark, role).where(is_owned)
        ).all()
        kept_back = select(func.sum(func.length(pasts.c.events))).join(contexts).where(is_owned)
        used: int = connection.scalar(kept_back) or 0
        counted = {}
        if afresh or sum(row.id not in self._sizes for row in rows) > 1:
            sizes = select(own.id, _EVENT_BYTES).outerjoin_from(contexts, events).where(is_owned)
            counted = dict(connection.execute(sizes.group_by(own.id)).all())
        for key, sequence, mark, role_size in rows:
            cursor = journal.cursor_at(sequence, mark)
            size = counted[key] if key in counted else self._size(connection, key, cursor)
            self._sizes[key] = cursor, size
            used += CONTEXT_BYTES + role_size + size
        return used

    def _size(self, connection: Connection, key: str, cursor: str) -> int:
        counted_to, size = self._sizes.get(key, ("", 0))
        if counted_to == cursor:
            return size
        if (after := journal.sequence_at(connection, key, counted_to)) is None:
            after = size = 0
        later = select(_EVENT_BYTES).where(events.c.context_id == key, events.c.sequence > after)
        return size + int(connection.scalar(later) or 0)


def check_quota(connection: Connection, owner: str, growth: int = 0) -> None:
    """Raises ConflictError unless `@user` or `+team` has room for so many more bytes."""
    connection.get_execution_options()["quota"].check(connection, owner, growth)
