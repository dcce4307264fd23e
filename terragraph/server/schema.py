"""The tables. A change here needs a migration."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData()


def _reference(name: str, target: str, *, is_key: bool = False) -> Column[str]:
    return Column(
        name, Text, ForeignKey(target, ondelete="CASCADE"), primary_key=is_key, nullable=False
    )


# One row. Locking it puts changes to users, teams and sharing in a line.
installation = Table("installation", metadata, Column("id", Text, primary_key=True))
users = Table(
    "users",
    metadata,
    Column("handle", Text, primary_key=True),
    Column("is_admin", Boolean, nullable=False),
    Column("is_disabled", Boolean, nullable=False),
)
tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    _reference("handle", "users.handle"),
    Column("digest", Text, nullable=False, unique=True),
    Column("label", Text, nullable=False),
    Column("created_at", Text, nullable=False),
    Column("is_revoked", Boolean, nullable=False, default=False),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _reference("token_id", "tokens.id"),
    Column("expires_at", Text, nullable=False),
)
teams = Table("teams", metadata, Column("name", Text, primary_key=True))
members = Table(
    "members",
    metadata,
    _reference("team", "teams.name", is_key=True),
    _reference("handle", "users.handle", is_key=True),
    Column("rank", Text, nullable=False),
)
# `owner` is `@user` or `+team`. `sequence` and `mark` are those of the last event.
contexts = Table(
    "contexts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False, default=0),
    Column("mark", Text, nullable=False, default=""),
    Column("authored", Text, nullable=False, default=""),
    Column("supplied", Text, nullable=False, default=""),
    Column("language", Text, nullable=False),
    Column("role_version", Text, nullable=False, default=""),
    UniqueConstraint("owner", "name"),
)
# Like revoked tokens, these are remembered, to tell lost access from a restored database.
deleted_contexts = Table("deleted_contexts", metadata, Column("id", Text, primary_key=True))
# `sponsor` is the member who brought the context to the team, unless a server administrator did.
shares = Table(
    "shares",
    metadata,
    _reference("context_id", "contexts.id", is_key=True),
    _reference("team", "teams.name", is_key=True),
    Column("sponsor", Text),
)
offers = Table(
    "offers",
    metadata,
    _reference("context_id", "contexts.id", is_key=True),
    _reference("team", "teams.name", is_key=True),
    _reference("handle", "users.handle"),
    Column("is_transfer", Boolean, nullable=False),
)
# An entry outlives what it names. `memories` is JSON.
audit = Table(
    "audit",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Text, nullable=False),
    Column("handle", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("memories", Text, nullable=False),
)
# Whose managers can read an entry. A new team does not inherit the log of a deleted namesake.
audit_teams = Table(
    "audit_teams",
    metadata,
    _reference("team", "teams.name", is_key=True),
    _reference("entry_id", "audit.id", is_key=True),
)
# The earlier versions of a memory that a user moved here on the page. Only that user sees them.
pasts = Table(
    "pasts",
    metadata,
    _reference("context_id", "contexts.id", is_key=True),
    Column("memory", Text, primary_key=True),
    _reference("handle", "users.handle", is_key=True),
    Column("events", LargeBinary, nullable=False),
)
# Forgetting empties `line` and keeps the row, so that a cursor at it stays valid.
events = Table(
    "events",
    metadata,
    _reference("context_id", "contexts.id", is_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("mark", Text, nullable=False),
    Column("memory", Text, nullable=False),
    Column("line", LargeBinary, nullable=False),
    Index("events_by_memory", "context_id", "memory"),
)
