"""The `role` commands."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import click

from terragraph.cli.commands import command
from terragraph.cli.lines import one_line
from terragraph.cli.options import count_option, dry_run_option, everywhere_option
from terragraph.cli.session import Session
from terragraph.model.fields import has_private_part
from terragraph.model.text import counted
from terragraph.roles.authored import Taught
from terragraph.roles.roles import DEFAULT_GRAPH_CONCEPTS, Learned, RoleInfo
from terragraph.thesaurus.concept import ENGLISH, KINDS, Concept
from terragraph.thesaurus.term_lists import format_terms

_LINES_SHOWN = 20
_CLUSTER_MEMBERS_SHOWN = 12
_CONCEPTS_SHOWN = 20


@command("list", "role list")
def list_(session: Session) -> None:
    """List the roles. A star marks the one used when none is named."""
    roles = session.handle.roles.list()
    width = max(len(role.name) for role in roles)
    session.reply(
        lambda: {"count": len(roles), "roles": roles},
        (f"{'*' if role.selected else ' '} {role.name:{width}}  {_about(role)}" for role in roles),
    )


@command("show", "role show 'Brief Reviewer'")
@click.argument("role", required=False)
@click.option("--kind", type=click.Choice(KINDS), help="Only concepts of this kind.")
@count_option("--limit", None, "The most concepts to show: by default 100, and all in JSON.")
def show(session: Session, role: str | None, kind: str | None, limit: int | None) -> None:
    """Show a role and its concepts."""
    info = session.handle.roles.show(role)
    concepts = [each for each in session.handle.roles.concepts(role) if kind in (None, each.kind)]
    concepts.sort(key=lambda concept: KINDS.index(concept.kind))
    kinds = Counter(concept.kind for concept in concepts)

    def lines() -> Iterator[str]:
        yield f"{info.name}: {_about(info)}"
        yield from [info.path] if info.path else []
        counts = [f"{n:,} {name}" for name, n in kinds.items()]
        if ENGLISH in (info.name, *info.extends):
            counts.append(f"the words of {ENGLISH}, which `role graph` looks up")
        yield "Concepts: " + (", ".join(counts) or "none")
        yield from _some(list(map(_concept_line, concepts)), 100 if limit is None else limit)

    def data() -> dict[str, Any]:
        shown = {"count": len(concepts), "kinds": kinds, "concepts": concepts[:limit]}
        return {"role": info.name, **info._asdict(), **shown}

    session.reply(data, lines())


@command("check", "role check default")
@click.argument("role", required=False)
def check(session: Session, role: str | None) -> None:
    """Report skipped files, clashes, dangling links, unused concepts and unreachable memories."""
    report = session.handle.roles.check(role)
    sections = {
        "Files that give no concept": [each.reason for each in report.skipped_files],
        "Terms that count for several concepts": [
            f"{term}: {', '.join(concepts)}" for term, concepts in report.clashes
        ],
        "Links to no concept": [
            f"{concept} -> {target} ({file}, line {line})"
            for concept, target, file, line in report.dangling_links
        ],
        "Concepts in no memory": list(report.unused_concepts),
    }

    def lines() -> Iterator[str]:
        for title, entries in sections.items():
            yield f"{title}: {len(entries):,}"
            yield from _some(entries, _LINES_SHOWN)
        yield f"Memories that {report.role} cannot reach: {report.unreachable_count:,}"
        yield from (f"  {one_line(memory)}" for memory in report.unreachable[:_LINES_SHOWN])

    session.reply(report._asdict, lines())


@command("graph", "role graph default pnpm")
@click.argument("role", required=False)
@click.argument("concept", required=False)
@click.option("--output", "-o", metavar="PATH", help="Write the graph to a .graphml or .json file.")
@count_option("--limit", None, "The most neighbours (20), or concepts in the graph (1000).")
def graph(
    session: Session, role: str | None, concept: str | None, output: str | None, limit: int | None
) -> None:
    """List a concept's neighbours and associations, or without one the graph's clusters."""
    roles = session.handle.roles
    size = DEFAULT_GRAPH_CONCEPTS if limit is None else limit
    if concept and output:
        raise click.UsageError("--output writes the whole graph, so name no concept with it.")
    if output:
        roles.export_graph(role, output, limit=size)
        session.reply(lambda: {"output": output}, [f"Wrote {output}."])
    elif concept:
        found = roles.neighbours(role, concept, limit=_LINES_SHOWN if limit is None else limit)
        lines = [
            f"{strength:.2f}  {name} ({counted(memories, 'memory', 'memories')}"
            f"{', related' if related else ''})"
            for name, memories, strength, related in found
        ]
        near = roles.associations(role, concept)
        for word, strength, is_written in near:
            origin = "cut" if not strength else "written" if is_written else "association"
            lines.append(f"{strength:.2f}  {word} ({origin})")
        session.reply(
            lambda: {"concept": concept, "neighbours": found, "associations": near},
            lines or ["No neighbours."],
        )
    else:
        clusters = roles.clusters(role, limit=size)
        lines = [
            f"{len(names):4}  {', '.join(names[:_CLUSTER_MEMBERS_SHOWN])}" for names in clusters
        ]
        session.reply(lambda: {"clusters": clusters}, lines or ["No concepts occur together."])


def _about(role: RoleInfo) -> str:
    if role.problem:
        return f"cannot be used: {role.problem}"
    extends = [f"extends {', '.join(role.extends)}"] if role.extends else []
    return ", ".join(
        (role.origin, role.language, *extends, *(["follows the store"] if role.following else []))
    )


def _concept_line(concept: Concept) -> str:
    synonyms = f": {format_terms(concept.synonyms)}" if concept.synonyms else ""
    links = f" (related: {format_terms(concept.links)})" if concept.links else ""
    return concept.name + synonyms + links


def _some(entries: Sequence[str], limit: int) -> Iterator[str]:
    yield from (f"  {entry}" for entry in entries[:limit])
    if len(entries) > limit:
        yield f"  and {len(entries) - limit:,} more, which --format json lists"


@command("teach", "role teach default Deployment 'go live' ship", takes_dashed_words=True)
@click.argument("role")
@click.argument("concept")
@click.argument("terms", metavar="[TERM]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Remove the terms, or with none the whole concept.")
@everywhere_option
def teach(
    session: Session,
    role: str,
    concept: str,
    terms: tuple[str, ...],
    remove: bool,
    everywhere: bool,
) -> None:
    """Add a concept to a role, or terms to one. Creates the role if needed."""
    if remove:
        removed = session.handle.roles.remove(role, concept, terms, everywhere=everywhere)
        lines = [f"Removed from {removed.role}: {', '.join(removed.terms)}"]
        session.reply(removed._asdict, lines + [f"Changed {file}" for file in removed.files])
        return
    taught = session.handle.roles.teach(role, concept, terms, everywhere=everywhere)
    everyday = session.handle.roles.preview(role, concept, terms, limit=0).everyday if terms else ()
    warnings = [
        f"{term!r} is an everyday wording, so many prompts on other subjects will be given the "
        f"memories of {taught.concept}. The same command with --remove takes it back."
        for term in everyday
    ]
    _reply_taught(session, taught, concept, *terms, warnings=warnings)


@command("promote", "role promote default pnpm")
@click.argument("role")
@click.argument("concept")
@everywhere_option
def promote(session: Session, role: str, concept: str, everywhere: bool) -> None:
    """Make a learned concept an authored one, to which no threshold applies."""
    _reply_taught(session, session.handle.roles.promote(role, concept, everywhere=everywhere))


@command("learn", "role learn default --related")
@click.argument("role", required=False)
@click.option(
    "--related/--no-related", default=None, help="Extend english, and use an embedding model."
)
@click.option("--follow/--no-follow", default=None, help="Keep learning from later memories.")
@click.option("--language", metavar="NAME", help="Set the role's language, such as french.")
@dry_run_option
def learn(session: Session, role: str | None, **choices: Any) -> None:
    """Mine the memories for concepts, and write them as Markdown. Creates the role if needed."""
    reply_learned(session, session.handle.roles.learn(role, **choices), dry_run=choices["dry_run"])


def reply_learned(session: Session, learned: Learned, *more: str, dry_run: bool = False) -> None:
    names = [concept.name for concept in learned.concepts]

    def lines() -> Iterator[str]:
        if learned.created:
            yield f"{'Would create' if dry_run else 'Created'} the role {learned.role!r}."
        verb = "Would learn" if dry_run else "Learned"
        shown = ", ".join(names[:_CONCEPTS_SHOWN]) + (", ..." if names[_CONCEPTS_SHOWN:] else "")
        if names or not more:
            yield f"{verb} {counted(len(names), 'new concept')}{': ' if names else '.'}{shown}"
        if learned.related:
            yield f"The embedding model read {counted(learned.related, 'memory', 'memories')}."
        if names and not dry_run:
            yield from (f"Review or edit them in {folder}" for folder in learned.folders)
        if learned.following:
            yield f"The role {learned.role!r} follows the store: it learns from every memory."
        yield from more

    session.reply(
        lambda: {**learned._asdict(), "count": len(names), "concepts": names, "dry_run": dry_run},
        lines(),
    )


def _reply_taught(
    session: Session, taught: Taught, *inputs: str, warnings: Sequence[str] = ()
) -> None:
    lines = [f"Created the role {taught.role!r}."] if taught.created else []
    if taught.file:
        lines += [
            f"{taught.concept} now has: {', '.join(taught.added)}",
            f"Written to {taught.file}",
        ]
    else:
        lines += [f"{taught.concept} already has those terms."]
    if redacted := any(map(has_private_part, inputs)):
        lines.append("Its <private> parts were removed.")
    session.reply(lambda: {**taught._asdict(), "private_removed": redacted}, lines, warnings)
