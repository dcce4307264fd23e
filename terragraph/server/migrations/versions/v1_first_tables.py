"""Create the tables."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def _text(name: str, *arguments: Any, **options: Any) -> sa.Column[str]:
    return sa.Column(name, sa.Text, *arguments, nullable=False, **options)


def _reference(name: str, target: str, **options: Any) -> sa.Column[str]:
    return _text(name, sa.ForeignKey(target, ondelete="CASCADE"), **options)


def upgrade() -> None:
    installation = op.create_table("installation", _text("id", primary_key=True))
    op.bulk_insert(installation, [{"id": secrets.token_hex(8)}])
    op.create_table(
        "users",
        _text("handle", primary_key=True),
        sa.Column("is_admin", sa.Boolean, nullable=False),
        sa.Column("is_disabled", sa.Boolean, nullable=False),
    )
    op.create_table(
        "tokens",
        _text("id", primary_key=True),
        _reference("handle", "users.handle"),
        _text("digest", unique=True),
        *map(_text, ("label", "created_at")),
        sa.Column("is_revoked", sa.Boolean, nullable=False),
    )
    op.create_table(
        "sessions",
        _text("digest", primary_key=True),
        _reference("token_id", "tokens.id"),
        _text("expires_at"),
    )
    op.create_table("teams", _text("name", primary_key=True))
    op.create_table(
        "members",
        _reference("team", "teams.name", primary_key=True),
        _reference("handle", "users.handle", primary_key=True),
        _text("rank"),
    )
    op.create_table(
        "contexts",
        _text("id", primary_key=True),
        *map(_text, ("owner", "name", "mark", "authored", "supplied", "language", "role_version")),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("owner", "name"),
    )
    op.create_table("deleted_contexts", _text("id", primary_key=True))
    op.create_table(
        "shares",
        _reference("context_id", "contexts.id", primary_key=True),
        _reference("team", "teams.name", primary_key=True),
    )
    op.create_table(
        "events",
        _reference("context_id", "contexts.id", primary_key=True),
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        *map(_text, ("mark", "memory")),
        sa.Column("line", sa.LargeBinary, nullable=False),
    )
    op.create_index("events_by_memory", "events", ["context_id", "memory"])
