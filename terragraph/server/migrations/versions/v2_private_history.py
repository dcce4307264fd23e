"""Add the table for the history that a move keeps private."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    context, user = (
        sa.ForeignKey(key, ondelete="CASCADE") for key in ("contexts.id", "users.handle")
    )
    op.create_table(
        "pasts",
        sa.Column("context_id", sa.Text, context, primary_key=True),
        sa.Column("memory", sa.Text, primary_key=True),
        sa.Column("handle", sa.Text, user, primary_key=True),
        sa.Column("events", sa.LargeBinary, nullable=False),
    )
