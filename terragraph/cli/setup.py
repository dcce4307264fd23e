"""`init`, `eval`, `doctor` and `completion`."""

import sys
from collections.abc import Iterator

import click
from click.shell_completion import get_completion_class

from terragraph.cli.commands import command
from terragraph.cli.files import offer_import
from terragraph.cli.options import role_option
from terragraph.cli.roles import reply_learned
from terragraph.cli.session import Session
from terragraph.cli.terminal import print_exactly
from terragraph.model.text import counted, snippet


@command("init", "init --repo")
@click.option("--repo", is_flag=True, help="Also make .terragraph/ for shared memories and roles.")
def init(session: Session, repo: bool) -> None:
    """Make this folder a project, with memories of its own.

    A git repository is a project already, and your home folder cannot be one.
    """
    learned = session.handle.init(repo=repo)
    shared = "To share a memory, capture it with --context repo, and commit .terragraph/."
    step = 'Save one with `terragraph memory capture "TEXT"`, and ask with `memory retrieve`.'
    reply_learned(session, learned, step, *([shared] if repo else []))
    offer_import(session)


@command("eval", "eval questions.jsonl --role default --threshold 0.8")
@click.argument("questions")
@role_option
@click.option(
    "-k", "--k", type=click.IntRange(1), default=5, show_default=True, help="Hits counted."
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    help="Exit 1 if recall, or the share of rightly empty answers, is under this.",
)
def eval_(
    session: Session, questions: str, role: str | None, k: int, threshold: float | None
) -> int:
    """Score retrieval on your own questions.

    QUESTIONS is JSON Lines of {"query", "expected_ids"}. An empty list means that the right
    answer is none.
    """
    result = session.handle.evaluate(questions, role, k=k)
    passed = threshold is None or result.meets(threshold)

    def lines() -> Iterator[str]:
        for miss in result.misses:
            yield f'"{snippet(miss.query, 70)}" -> {miss.memory_id}: {miss.explanation}'
        if result.questions:
            figures = f"recall@{k} {result.recall:.3f}, MRR {result.mrr:.3f}"
            yield f"{figures} over {counted(result.questions, 'question')}"
        if result.silent_questions:
            silent = counted(result.silent_questions, "question")
            yield f"silence {result.silence:.3f} over {silent} that should get no answer"
        if threshold is not None:
            yield f"{'Meets' if passed else 'Falls short of'} the threshold of {threshold}."

    session.reply(
        lambda: {**result._asdict(), "threshold": threshold, "passed": passed},
        lines(),
        status="ok" if passed else "failed",
    )
    return 0 if passed else 1


@command("doctor", "doctor --repair")
@click.option("--repair", is_flag=True, help="Move damaged lines out of the log, and keep them.")
def doctor(session: Session, repair: bool) -> int:
    """Check the stores, indexes, roles and installed hosts. Exits 1 if a problem remains."""
    from terragraph.agents.checkup import check_installations

    own, hosts = session.handle.doctor(repair=repair), check_installations(session.handle)
    checkup = own._replace(
        checked=own.checked + hosts.checked, findings=own.findings + hosts.findings
    )

    def lines() -> Iterator[str]:
        yield from (f"Checked {each}" for each in checkup.checked)
        for area, place, problem, repaired, is_past in checkup.findings:
            report = "Note" if area in ("project", "host") else "Earlier"
            label = "Repaired" if repaired else report if is_past else "Problem"
            yield f"{label} ({area}) {place}: {problem}"
        if checkup.is_healthy:
            yield "All is well."
        elif not repair and any(", line " in finding.place for finding in checkup.findings):
            yield "`terragraph doctor --repair` sets damaged lines aside, and discards nothing."

    session.reply(
        lambda: {**checkup._asdict(), "healthy": checkup.is_healthy},
        lines(),
        status="ok" if checkup.is_healthy else "failed",
    )
    return 0 if checkup.is_healthy else 1


@command("completion", "completion bash >> ~/.bashrc")
@click.argument("shell", metavar="SHELL", type=click.Choice(["bash", "zsh", "fish"]))
def completion(session: Session, shell: str) -> None:
    """Print the script that completes commands, ids, roles and contexts in bash, zsh or fish."""
    kind, root = get_completion_class(shell), click.get_current_context().find_root().command
    assert kind
    print_exactly(kind(root, {}, "terragraph", "_TERRAGRAPH_COMPLETE").source(), sys.stdout)
