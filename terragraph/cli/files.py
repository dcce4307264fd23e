"""`memory export`, `memory import`, `backup` and `restore`."""

import sys
from collections.abc import Iterator

import click

from terragraph.cli.commands import command
from terragraph.cli.lines import masking_note
from terragraph.cli.options import context_option, dry_run_option
from terragraph.cli.session import Session, note_line
from terragraph.cli.terminal import print_exactly, print_json_text, print_lines
from terragraph.formats.exporter import FORMATS, ExportFormat, format_for
from terragraph.model.names import REPO
from terragraph.model.text import counted, visible
from terragraph.store.git import would_be_tracked

_SKIPPED_SHOWN = 20
_BACKUP_ADVICE = "`terragraph backup FILE` keeps everything."
_OTHER_NAMES: dict[str, ExportFormat] = {"md": "markdown", "json-compact": "json"}


@command("export", "memory export --format markdown --output memories.md")
@click.option(
    "--format",
    type=click.Choice([*FORMATS, *_OTHER_NAMES], case_sensitive=False),
    metavar="|".join(FORMATS),
    help="The file's format: by default json, or what the extension of --output says.",
)
@click.option(
    "--output", "-o", metavar="PATH", help="Write to this file or folder, not to the output."
)
@click.option("--context", metavar="NAME", help="Only this context.")
def export(
    session: Session, format: ExportFormat | None, output: str | None, context: str | None
) -> None:
    """Write out the memories in view. No format cuts text."""
    format = _OTHER_NAMES.get(format or "", format)
    if output not in (None, "-"):
        count = session.handle.export_to(str(output), format, context=context)
        line = f"Exported {counted(count, 'memory', 'memories')} to {output}."
        omissions = session.handle.export_omissions(
            format_for(str(output), format), context=context
        )
        notes = [*omissions, _BACKUP_ADVICE, *_tracking_note(str(output), context)]
        session.reply(lambda: {"output": output, "count": count}, [line], notes)
        return
    format = format or "json"
    text = session.handle.export(format, context=context)
    omissions = session.handle.export_omissions(format, context=context)
    if session.wants_json and format != "json":
        session.reply(lambda: {"format": format, "content": text}, [], (*omissions, _BACKUP_ADVICE))
        return
    if format == "markdown":
        print_exactly(visible(text) if sys.stdout.isatty() else text, sys.stdout)
    else:
        print_json_text(text, sys.stdout)
    print_lines(map(note_line, (*omissions, _BACKUP_ADVICE, *session.store_warnings())), sys.stderr)


def _tracking_note(path: str, context: str | None) -> list[str]:
    note = f"Git would track {path}. Unless it holds only shared memories, do not commit it."
    return [note] if context != REPO and would_be_tracked(path) else []


@command("import", "memory import memories.jsonl")
@click.argument("sources", metavar="PATH...", nargs=-1, required=True)
@context_option
@dry_run_option
def import_(session: Session, sources: tuple[str, ...], context: str | None, dry_run: bool) -> None:
    """Add the memories in each PATH, all or none. Repeating it adds nothing.

    PATH is an export, JSON Lines of {"id", "content"}, a Terraphim store or export,
    a memory folder of Claude Code or proto, CLAUDE.md, AGENTS.md, Cursor rules,
    or a folder that has some.
    """
    report = session.handle.import_from(sources, context=context, dry_run=dry_run)

    def lines() -> Iterator[str]:
        verb = "Would import" if dry_run else "Imported"
        count = counted(report.imported, "memory", "memories")
        yield f"{verb} {count} ({', '.join(report.contexts)})."
        others = {
            "Already there": report.unchanged,
            "Brought up to date": report.updated,
            "Already in another context": report.elsewhere,
            "Forgotten here, and left out": report.forgotten,
            "Texts whose <private> parts were removed": report.redacted,
        }
        yield from (f"{label}: {count:,}." for label, count in others.items() if count)
        yield from (f"Skipped {place}: {why}." for place, why in report.skipped[:_SKIPPED_SHOWN])
        if more := len(report.skipped[_SKIPPED_SHOWN:]):
            yield f"Skipped {more:,} more, which --format json lists."

    session.reply(
        lambda: {**report._asdict(), "dry_run": dry_run}, lines(), masking_note(report.masked)
    )


@command("backup", "backup ~/memories.zip")
@click.argument("path", metavar="FILE")
def backup(session: Session, path: str) -> None:
    """Write your memories of all projects, your roles and your settings to one private file.

    It has no token. What a repository or a server holds is left to them.
    """
    done = session.handle.backup(path)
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
    done = session.handle.restore(path)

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
