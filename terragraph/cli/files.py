"""`memory export`, `import` and `sources`, `backup` and `restore`."""

import os
import shlex
import sys
from collections.abc import Iterator

import click

import terragraph
from terragraph.cli.commands import command
from terragraph.cli.lines import masking_note
from terragraph.cli.options import context_option, dry_run_option
from terragraph.cli.session import Session, note_line
from terragraph.cli.terminal import print_exactly, print_json_text, print_lines
from terragraph.formats.exporter import FORMATS, ExportFormat, format_for
from terragraph.model.names import REPO
from terragraph.model.text import counted, visible
from terragraph.store.git import would_be_tracked

_WARNINGS_SHOWN, _FILES_NAMED = 5, 3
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
@click.option("--again", is_flag=True, help="Also bring back the rules that you forgot.")
def import_(
    session: Session, sources: tuple[str, ...], context: str | None, dry_run: bool, again: bool
) -> None:
    """Add the memories in each PATH, all or none. Repeating it adds nothing.

    PATH is a project's folder, a rule file such as CLAUDE.md or AGENTS.md, or a folder of Markdown
    notes. Their memories then change when the files do. It can also be an export of terragraph,
    Terraphim, mem0 or the MCP memory server, or JSON Lines of {"id", "content"}.
    """
    report = session.handle.import_from(sources, context=context, dry_run=dry_run, again=again)
    session.reply(
        lambda: {**report._asdict(), "dry_run": dry_run},
        _report_lines(report, dry_run=dry_run),
        masking_note(report.masked),
    )


def _report_lines(report: "terragraph.ImportReport", *, dry_run: bool = False) -> Iterator[str]:
    verb = "Would import" if dry_run else "Imported"
    yield f"{verb} {counted(report.imported, 'memory', 'memories')} ({', '.join(report.contexts)})."
    warnings = report.warnings
    yield from (f"Skipped {place}: {why}." for place, why in warnings[:_WARNINGS_SHOWN])
    if more := len(warnings[_WARNINGS_SHOWN:]):
        yield f"Skipped {more:,} more, which --format json lists."
    others = {
        "Reworded": report.reworded,
        "Retired, since their file no longer has them": report.retired,
        "Already there": report.unchanged,
        "Brought up to date": report.updated,
        "Already in another context": report.elsewhere,
        "Texts whose <private> parts were removed": report.redacted,
        "Other files and lines, which hold no rule": len(report.skipped) - len(warnings),
        "Forgotten here, and left out": report.forgotten,
    }
    yield from _count_lines(others)
    if report.forgotten_rules:
        yield "To bring the forgotten ones back, repeat this with --again."


def _count_lines(counts: dict[str, int]) -> list[str]:
    return [f"{label}: {count:,}." for label, count in counts.items() if count]


def offer_import(session: Session) -> None:
    """Ask on a terminal, and elsewhere name the command."""
    if session.wants_json or not (found := session.handle.sources.found()):
        return
    top = os.path.join(session.handle.project_folder, "")
    inside = [each.removeprefix(top) for each in found if each.startswith(top)]
    outside = sorted({os.path.dirname(each) for each in found if not each.startswith(top)})
    more = inside[_FILES_NAMED:]
    parts = [*inside[:_FILES_NAMED], *([counted(len(more), "more file")] if more else [])]
    parts += ["Claude Code's memory of this project"] if outside else []
    paths = [*([os.path.relpath(top)] if inside else []), *outside]
    print_lines([f"Not imported yet: {', '.join(parts)}."], sys.stdout)
    if session.can_ask and click.confirm("Import them, and keep them current?", default=True):
        report = session.handle.import_from(paths)
        print_lines([*_report_lines(report), *masking_note(report.masked)], sys.stdout)
    else:
        print_lines([f"`terragraph memory import {shlex.join(paths)}` imports them."], sys.stdout)


@command("sources", "memory sources --remove AGENTS.md")
@click.option("--remove", metavar="PATH", help="Stop following it, and retire its memories.")
@click.option("--keep", metavar="PATH", help="Stop following it, and keep its memories in use.")
def sources(session: Session, remove: str | None, keep: str | None) -> None:
    """List the imported files that are followed, or take a file or folder out."""
    if remove is not None and keep is not None:
        raise click.UsageError("Give either --remove or --keep.")
    if (source := keep if remove is None else remove) is not None:
        count = session.handle.sources.remove(source, keep=remove is None)
        done = f"{'Kept' if remove is None else 'Retired'} {counted(count, 'memory', 'memories')}."
        line = f"{done} {source} is not followed until you import it again."
        session.reply(lambda: {"source": source, "count": count}, [line])
        return
    found = session.handle.sources.list()
    lines = [
        f"{name}  [{context}, {counted(memories, 'memory', 'memories')}, {state}]"
        for name, _, context, memories, state in found
    ]
    session.reply(
        lambda: {"count": len(found), "sources": found}, lines or ["No file is imported."]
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
        yield from _count_lines(others)

    session.reply(done._asdict, lines(), done.warnings)
