"""Read a server's audit log, which it gives a page at a time."""

from terragraph.sync.connection import Connection
from terragraph.sync.directory import AuditEntry, ErasedMemory, record_of


def audit_entries(connection: Connection, team: str | None, limit: int) -> tuple[AuditEntry, ...]:
    entries: list[AuditEntry] = []
    while len(entries) < limit:
        before = entries[-1].id if entries else ""
        page = connection.call("audit_log", team=team, before=before, limit=limit - len(entries))
        if not page:
            break
        for row in page:
            memories = tuple(record_of(ErasedMemory, each) for each in row["memories"])
            entries.append(record_of(AuditEntry, row)._replace(memories=memories))
    return tuple(entries)
