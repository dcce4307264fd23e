"""Add the audit log and offers, and note who made each share."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def _reference(name: str, target: str, **options: Any) -> sa.Column[str]:
    key = sa.ForeignKey(target, ondelete="CASCADE")
    return sa.Column(name, sa.Text, key, nullable=False, **options)


def upgrade() -> None:
    op.add_column("shares", sa.Column("sponsor", sa.Text))
    op.create_table(
        "offers",
        _reference("context_id", "contexts.id", primary_key=True),
        _reference("team", "teams.name", primary_key=True),
        _reference("handle", "users.handle"),
        sa.Column("is_transfer", sa.Boolean, nullable=False),
    )
    texts = ("at", "handle", "action", "summary", "memories")
    op.create_table(
        "audit",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in texts),
    )
    op.create_table(
        "audit_teams",
        _reference("team", "teams.name", primary_key=True),
        _reference("entry_id", "audit.id", primary_key=True),
    )
