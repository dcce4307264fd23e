"""Write a replica: a change is saved here, waits in the outbox, and is sent when the call ends."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from terragraph.model.errors import AccessError
from terragraph.model.events import tombstone
from terragraph.store.log import events_by, line_of
from terragraph.sync.directory import readers_of
from terragraph.sync.outbox import Outbox
from terragraph.sync.pull import take_role
from terragraph.sync.replicas import connection_of, readable_contexts, send_promptly
from terragraph.thesaurus.concept import Concept, ConceptKind
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.role_finder import Role
from terragraph.workspace.local_writer import LocalWriter

_OFFLINE_SECONDS = 60


class ReplicaWriter(LocalWriter):
    """A `Writer`."""

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.context.check_can_write()
        with super().locked():
            # A sync may have removed the replica while this writer waited for the lock.
            account = self.workspace.location.account.read()
            if not account or self.context.server_id not in (each.id for each in account.replicas):
                raise AccessError(
                    f"{self.context.name} has just left this machine. Nothing was changed."
                )
            yield
        self.workspace.calls.afterwards[self.context] = self._deliver

    def append(self, lines: Iterable[bytes], *, all_or_none: bool = False) -> None:
        events = events_by(self.context.author, lines)
        Outbox(self.context.folder).add(events, self.context.name)
        super().append(map(line_of, events), all_or_none=all_or_none)

    def erase(self, ids: list[str], *, moved: bool = False, **marks: str) -> None:
        # With a move go the ids of the events that were copied, for the server to compare.
        records = self.index.records.by_id(ids).values() if moved else ()
        seen = [event for record in records for event in record.events]
        Outbox(self.context.folder).add([*seen, *(tombstone(each, moved=moved) for each in ids)])
        super().erase(ids, moved=moved, **marks)

    def teach(self, concept: Concept, kind: ConceptKind, role: Role) -> None:
        server = connection_of(self.workspace)
        server.call("teach", context=self.context.name, markdown=render(concept), kind=kind)
        take_role(self.workspace, self.context, server.call("role", context=self.context.server_id))

    def readers(self) -> tuple[set[str], bool]:
        return readers_of(self.context.server_id, readable_contexts(connection_of(self.workspace)))

    def _deliver(self) -> None:
        calls = self.workspace.calls
        if time.monotonic() >= calls.offline_until and not send_promptly(
            self.workspace, {self.context}
        ):
            calls.offline_until = time.monotonic() + _OFFLINE_SECONDS
