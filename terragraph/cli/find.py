"""`memory show`, `list`, `retrieve` and `apply`."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, islice
from typing import Any

import click
from click.core import ParameterSource

from terragraph.cli.commands import command
from terragraph.cli.lines import brief_json, in_full, labels, masking_note, one_line
from terragraph.cli.options import (
    brief_option,
    count_option,
    filter_options,
    given_text,
    ids_argument,
    paging,
    role_option,
)
from terragraph.cli.session import Session
from terragraph.cli.terminal import BOLD, DIM, Line, print_lines
from terragraph.conversation.excerpts import answering_part
from terragraph.graph.answer import Answer, Evidence, Hit, TermMatch
from terragraph.model.text import counted, snippet
from terragraph.thesaurus.role_finder import DEFAULT_ROLE

_RANK_PER_SCORE = 1_000
_LEAST_SHARE = 0.005


@command("show", "memory show 0b6f3c1e")
@ids_argument
def show(session: Session, ids: tuple[str, ...]) -> None:
    """Show memories in full. A unique prefix of an id is enough."""
    memories = [session.handle.show(each) for each in ids]
    shown = map(session.readable, memories)
    session.reply(
        lambda: {"id": memories[0].id, "memory_item": memories[0], "items": memories},
        islice((line for each in shown for line in ("", *in_full(each))), 1, None),
    )


@command("list", "memory list --type decision --since 'last week'")
@brief_option
@filter_options
@click.option(
    "--ids", "only_ids", is_flag=True, help="Only CONTEXT:ID of each, and by default of all."
)
@paging(20)
def list_(
    session: Session, brief: bool, only_ids: bool, limit: int | None, offset: int, **filters: Any
) -> None:
    """List memories of every status, a line each, the newest first."""
    if (
        only_ids
        and click.get_current_context().get_parameter_source("limit") is ParameterSource.DEFAULT
    ):
        limit = None
    memories = session.handle.list(limit=limit, offset=offset, **filters)
    total = session.handle.count(**filters)

    def lines() -> Iterator[str]:
        yield from map(one_line, map(session.readable, memories))
        if (shown := offset + len(memories)) < total:
            yield f"{total - shown:,} more. See them with --offset {shown}."
        elif not memories:
            is_filtered = any(value not in (None, ()) for value in filters.values())
            yield f"No memories{' at this offset' if total else ' fit' if is_filtered else ''}."

    items = list(map(brief_json, memories)) if brief else memories
    session.reply(
        lambda: {"count": len(memories), "total": total, "items": items},
        (each.address for each in memories) if only_ids else lines(),
    )


@command(
    "retrieve", "memory retrieve 'validate brief' --role 'Brief Reviewer'", takes_dashed_words=True
)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@role_option
@click.option("--explain", is_flag=True, help="Show the terms and edges behind each score.")
@click.option("--all", is_flag=True, help="Also show hits whose evidence is below the threshold.")
@brief_option
@filter_options
@paging(20)
def retrieve(session: Session, words: tuple[str, ...], brief: bool, **request: Any) -> None:
    """Find the memories that share a role's concepts with QUERY."""
    is_plain = len(words) == 1 or click.get_current_context().meta["has_separator"]
    if not is_plain and (dashed := next((word for word in words if word[:1] == "-"), None)):
        raise click.UsageError(f"There is no option {dashed}. To search for it, quote the query.")
    query = " ".join(words)
    answer = session.handle.retrieve(query, **request)

    def data() -> dict[str, Any]:
        items = [brief_json(hit.memory) if brief else _hit_json(hit) for hit in answer]
        return {"query": query, **_answer_json(answer), "count": len(answer), "items": items}

    def lines() -> Iterator[str]:
        yield from (f'Read "{typed}" as "{meant}".' for typed, meant in answer.typos)
        for place, hit in enumerate(answer, request["offset"] + 1):
            memory = session.readable(hit.memory._replace(content=_quoted(hit, brief)))
            yield from [one_line(memory)] if brief else _hit_lines(place, hit, memory.content)
            yield from (f"   Caution: {each}" for each in hit.cautions)
            if request["explain"]:
                yield from (
                    _evidence_line(e)
                    for e in hit.evidence
                    if e.via != "edge" or e.share >= _LEAST_SHARE
                )
            if not brief and hit is not answer[-1]:
                yield ""
        if answer.reason:
            yield f"{answer.explanation}{_next_step(session, answer, request['role'])}"

    session.reply(data, lines())


@command("apply", "memory apply --prompt 'Please validate the brief.' --role 'Brief Reviewer'")
@click.argument("text", required=False)
@click.option("--prompt", multiple=True, metavar="TEXT", help="The prompt, if it is not piped in.")
@role_option
@count_option("--limit", 15, "The most memories to add.")
@count_option("--budget", None, "The most bytes to add: by default the setting.", least=1_000)
@click.option(
    "--host", metavar="HOST", help="Add what this host's hook would, such as claude-code."
)
def apply(
    session: Session, text: str | None, prompt: tuple[str, ...], host: str | None, **request: Any
) -> None:
    """Print the exact text that would be added to a prompt. Nothing is run."""
    text = given_text(
        prompt if text is None else (text, *prompt),
        (),
        "in quotes, with --prompt, or through a pipe",
    )
    if host is not None:
        from terragraph.agents.hosts import HOSTS

        if host not in HOSTS:
            raise click.UsageError(f"--host must be one of: {', '.join(HOSTS)}.")
        request["host_budget"] = HOSTS[host].budget
        request["is_loaded"] = partial(
            HOSTS[host].loads, session.handle.project_folder, start=os.curdir
        )
    applied = session.handle.apply(text, **request)

    def data() -> dict[str, Any]:
        return {
            **_answer_json(applied.answer),
            "count": len(applied.matches),
            "matches": _matches_json(str(text), applied.matches),
            "retrieved_items": len(applied.hits),
            "memory_ids": [hit.memory.id for hit in applied.hits],
            "context": applied.text,
            "masked": applied.masked,
            "injected_bytes": applied.injected_bytes,
            "estimated_tokens": applied.estimated_tokens,
        }

    session.reply(data, [applied.text] if applied.text else [], masking_note(applied.masked))
    if applied.answer.reason and not session.wants_json:
        print_lines([f"Nothing would be added. {applied.answer.explanation}"], sys.stderr)


def _next_step(session: Session, answer: Answer, role: str | None) -> str:
    if not session.handle.count():
        return " Nothing is saved yet: `terragraph memory capture` saves a memory."
    if answer.reason == "past_end":
        return ""
    if answer.reason == "nothing_then":
        return " The hooks save them. `terragraph memory list --since DAY` shows all that is new."
    weak = " --all shows them." if answer.reason == "below_bar" else ""
    if answer.role == DEFAULT_ROLE and not session.handle.roles.show(role).following:
        return f"{weak} `terragraph role learn default --follow` turns learning on again."
    return " `terragraph role teach` adds wordings." if answer.reason == "no_concept" else weak


def _answer_json(answer: Answer) -> dict[str, Any]:
    return {
        "role": answer.role,
        "query_concepts": answer.query_concepts,
        "reason": answer.reason,
        "message": answer.explanation,
        "typos": answer.typos,
    }


def _hit_json(hit: Hit) -> dict[str, Any]:
    return {
        **hit.memory.as_json(),
        "rank": max(1, round(hit.score * _RANK_PER_SCORE)),
        "score": hit.score,
        "matched_concepts": hit.matched_concepts,
        "rests_on": hit.rests_on,
        "full_match": hit.is_full_match,
        "loose": hit.is_loose,
        "unmatched": hit.unmatched,
        "passages": hit.passages,
        "cautions": hit.cautions,
        **({"evidence": hit.evidence} if hit.evidence else {}),
    }


def _matches_json(text: str, matches: tuple[TermMatch, ...]) -> list[dict[str, Any]]:
    """Terraphim's offsets count bytes."""
    at = [0, *accumulate(map(len, map(str.encode, text)))]
    return [
        {"term": term, "normalized_term": concept, "start": at[start], "end": at[end]}
        for term, concept, start, end in matches
    ]


def _quoted(hit: Hit, is_brief: bool) -> str:
    return (not is_brief and answering_part(hit)) or hit.memory.content


def _hit_lines(place: int, hit: Hit, text: str) -> Iterator[str]:
    memory = hit.memory
    about = labels(memory) + ([f"from {memory.provenance}"] if memory.provenance else [])
    title = f"  {memory.title}" if memory.title else ""
    yield Line((f"{place}. {memory.id}  [{', '.join(about)}]", DIM), (title, BOLD))
    yield from [f"   ({snippet(memory.descriptor, 100)})"] if memory.descriptor else []
    yield text
    partial = f"; partial match, without: {', '.join(hit.unmatched)}" if hit.unmatched else ""
    concepts = ", ".join(hit.matched_concepts)
    basis = hit.rests_on if hit.rests_on == "time" else f"{hit.rests_on}, score {hit.score:.2f}"
    verb = "loosely matched" if hit.is_loose else "matched"
    yield Line((f"   {verb} {concepts} ({basis}){partial}", DIM))


def _evidence_line(part: Evidence) -> str:
    holders = counted(part.memories, "memory", "memories")
    found = ", ".join(f'"{term}"' for term in part.memory_terms)
    what = {
        "term": f'{part.concepts[0]}: "{part.query_term}" in the query, {found} in the memory',
        "related": f'{part.concepts[0]}: related to "{part.query_term}", {found} in the memory',
        "association": f'you said "{part.query_term}", it says {found or "nothing very like it"}',
        "time": f'you asked what was done "{part.query_term}", which is {part.concepts[0]}',
    }.get(part.via, " + ".join(part.concepts))
    return f"   {part.share:4.0%}  {part.via:11} {what} ({holders})"
