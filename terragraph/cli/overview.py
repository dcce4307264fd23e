"""The commands that look at the whole store: commitments, pinned memories, briefing, status."""

from collections.abc import Iterator
from typing import Any

import click

from terragraph.checks.review import MAX_LISTED
from terragraph.cli.commands import command
from terragraph.cli.lines import marks, masking_note, meter, one_line
from terragraph.cli.review import outdated_lines
from terragraph.cli.session import Session
from terragraph.memories.commitments import Commitment
from terragraph.memories.status import ContextStatus
from terragraph.model.text import applicable, counted

_RETIRED_SHOWN = 10

path_option = click.option("--path", help="The file: by default `index_path`, or MEMORY.md.")


@command("commitments", "memory commitments --overdue")
@click.option("--overdue", is_flag=True, help="Only those past their due date.")
@click.option("--stale", is_flag=True, help="Only those untouched for 14 days.")
@click.option("--all", is_flag=True, help="Also waiting, scheduled and resolved ones.")
@click.option("--all-projects", is_flag=True, help="Also those of your other projects.")
def commitments(session: Session, **choices: bool) -> None:
    """List open commitments and blockers, the soonest due first."""
    found = session.handle.commitments(**choices)

    def item(each: Commitment) -> dict[str, Any]:
        return {
            **each.memory.as_json(),
            "overdue": each.overdue,
            "stale": each.stale,
            "project": each.project,
        }

    def line(each: Commitment) -> str:
        notes = applicable({"OVERDUE": each.overdue, "STALE": each.stale})
        return one_line(each.memory, *notes, *filter(None, [each.project]))

    session.reply(
        lambda: {"count": len(found), "items": list(map(item, found))},
        map(line, found) if found else ["No commitments or blockers."],
    )


@command("pinned", "memory pinned")
def pinned(session: Session) -> None:
    """Show the pinned memories in full, and how much of each context's budget they use."""
    budgets, memories = session.handle.pinned_budgets(), session.handle.list(pinned=True)

    def lines() -> Iterator[str]:
        for budget in budgets:
            yield meter(budget)
            for memory in (each for each in memories if each.context == budget.context):
                yield f"  {memory.id}  [{', '.join(marks(memory))}]  {memory.title or ''}".rstrip()
                yield from (f"    {line}" for line in memory.content.splitlines())
        if not memories:
            yield "Nothing is pinned. `memory capture --pin` and `memory amend --pin` pin a memory."

    warnings = [budget.warning for budget in budgets if budget.warning]
    session.reply(
        lambda: {"count": len(memories), "budgets": budgets, "items": memories}, lines(), warnings
    )


@command("briefing", "memory briefing")
def briefing(session: Session) -> None:
    """Print what a conversation starts with."""
    rendered = session.handle.briefing()
    session.reply(rendered._asdict, [rendered.text], masking_note(rendered.masked))


@command("emit", "memory emit --path MEMORY.md")
@path_option
def emit(session: Session, path: str | None) -> None:
    """Write the briefing to a file. A file that terragraph did not write is never replaced."""
    target, rendered, shared_only, warnings = session.handle.emit(path)
    counts = {"shown": rendered.shown, "folded": rendered.folded, "left_out": rendered.left_out}
    summary = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n)
    session.reply(
        lambda: {"path": target, "shared_only": shared_only, **counts, "masked": rendered.masked},
        [f"Wrote {target}: {summary or 'no memories'}."],
        [*warnings, *masking_note(rendered.masked)],
    )


@command("check", "memory check --path MEMORY.md")
@path_option
def check(session: Session, path: str | None) -> int:
    """Exit 1, with a diff, if the emitted briefing no longer agrees with the memories."""
    drift = session.handle.check(path)
    if drift.diff:
        lines = [drift.diff, "`terragraph memory emit` brings it up to date."]
    else:
        lines = [f"{drift.path} agrees with the memories."] if drift.exists else []
    missing = [f"There is no {drift.path} to check. `terragraph memory emit` writes it."]
    session.reply(
        lambda: {**drift._asdict(), "drift": bool(drift.diff)},
        lines,
        [] if drift.exists else missing,
        status="failed" if drift.diff else "ok",
    )
    return 1 if drift.diff else 0


@command("status", "memory status")
def status(session: Session) -> None:
    """Report counts, defects and budgets, and the memories that name what is gone."""
    report, found = session.handle.status(), session.handle.review(thorough=False)

    def lines() -> Iterator[str]:
        yield f"{counted(report.memories, 'memory', 'memories')} in view."
        yield from (line for context in report.contexts for line in _context_lines(context))
        yield from (
            f"{name}: a server context, with no replica here" for name in report.without_replica
        )
        if count := sum(context.retired_unused for context in report.contexts):
            yield f"Retired as unused: {count:,}. `memory amend ID --status active` keeps one."
            yield from (f"  {one_line(memory)}" for memory in report.retired[:_RETIRED_SHOWN])
        yield from outdated_lines(found)
        if found.pairs:
            pairs = f"{len(found.pairs)}{' or more' if len(found.pairs) == MAX_LISTED else ''}"
            yield f"Duplicates and likely contradictions: {pairs}. `memory review` shows them."
        size = report.briefing
        yield (
            f"Briefing: {size.lines} of {size.max_lines} lines, {size.bytes:,} of "
            f"{size.max_bytes:,} bytes, {size.left_out:,} left out."
        )
        yield f"Defects: {len(report.defects)}"
        yield from (
            f"  {subject} ({where}): {problem}" for _, where, subject, problem in report.defects
        )

    checked = {"outdated": found.outdated, "pairs": found.pairs}
    session.reply(lambda: {**report._asdict(), **checked}, lines(), found.warnings)


def _context_lines(context: ContextStatus) -> Iterator[str]:
    yield (
        f"{context.name}: {context.memories:,}, of which {context.live:,} live, "
        f"{context.unexamined:,} unexamined, {context.reinforced:,} reinforced, "
        f"{context.overdue:,} overdue"
    )
    for counts in filter(None, (context.by_type.items(), context.by_status.items())):
        yield "  " + ", ".join(f"{name} {count:,}" for name, count in counts)
    yield f"  {meter(context.pinned)}"
