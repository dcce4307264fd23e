"""`backup` and `restore`."""

from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.session import Session
from terragraph.model.text import counted


@command("backup", "backup ~/memories.zip")
@click.argument("path", metavar="FILE")
def backup(session: Session, path: str) -> None:
    """Write your memories of all projects, your roles and your settings to one private file.

    It has no token. What a repository or a server holds is left to them.
    """
    done = session.memory.backup(path)
    memories, projects = (
        counted(done.memories, "memory", "memories"),
        counted(done.projects, "project"),
    )
    session.reply(
        done._asdict, [f"Backed up {memories} and {projects} to {done.path}."], done.warnings
    )


@command("restore", "restore ~/memories.zip")
@click.argument("path", metavar="FILE")
def restore(session: Session, path: str) -> None:
    """Merge a backup into what is here. Repeating it changes nothing."""
    done = session.memory.restore(path)

    def lines() -> Iterator[str]:
        yield f"Restored {counted(done.restored, 'memory', 'memories')}."
        others = {
            "Already there": done.unchanged,
            "Brought up to date": done.updated,
            "Forgotten or moved since the backup, and left so": done.left_out,
            "Forgotten or moved in the backup, and now here too": done.erased,
            "Files of roles, vocabulary and settings": done.files,
        }
        yield from (f"{label}: {count:,}." for label, count in others.items() if count)

    session.reply(done._asdict, lines(), done.warnings)
