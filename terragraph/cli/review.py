"""What the checks found, as `memory status` and `memory review` show it and ask about it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from terragraph.checks.review import Outdated, Pair, Review
from terragraph.checks.usefulness import Unhelpful
from terragraph.cli.lines import one_line
from terragraph.cli.terminal import print_lines
from terragraph.handle import Terragraph
from terragraph.model.errors import AccessError, ConflictError
from terragraph.model.memory import Memory

_HEADINGS = {"contradiction": "These may conflict:", "duplicate": "These say the same:"}
ADVICE = (
    "Settle them with `memory amend ID --status retired`, `memory supersede OLD --by NEW`, "
    "`memory review --keep-both ID ID` or `memory review --keep ID`."
)


def review_lines(found: Review) -> Iterator[str]:
    for pair in found.pairs:
        yield from _pair_lines(pair)
    yield from outdated_lines(found)
    if found.unhelpful:
        yield f"Of little use: {len(found.unhelpful)}"
    for each in found.unhelpful:
        yield from _outdated_lines(each)
    if found.has_more:
        yield "More are listed once these are settled."


def outdated_lines(found: Review) -> Iterator[str]:
    if found.outdated:
        yield f"Naming what is gone: {len(found.outdated)}"
    for each in found.outdated:
        yield from _outdated_lines(each)


def _pair_lines(pair: Pair) -> list[str]:
    return [_HEADINGS[pair.kind], one_line(pair.older, "older"), one_line(pair.newer, "newer")]


def _outdated_lines(outdated: Outdated | Unhelpful) -> list[str]:
    return [one_line(outdated.memory), *(f"  {reason}" for reason in outdated.reasons)]


@contextmanager
def as_shown(handle: Terragraph, *memories: Memory | None) -> Iterator[None]:
    """Enter it once a question is answered, since that can take long."""
    with ExitStack() as shown:
        for memory in filter(None, memories):
            shown.enter_context(handle.as_seen(memory.address, memory.updated_at, is_judged=True))
        yield


def ask_about_findings(handle: Terragraph) -> None:
    """An answer can settle later questions too, so the findings are read again after each."""
    asked: set[tuple[str, ...]] = set()
    while True:
        found = handle.review()
        waiting: dict[tuple[str, ...], Pair | Outdated | Unhelpful] = {
            **{(each.older.address, each.newer.address): each for each in found.pairs},
            **{(each.memory.address,): each for each in found.unhelpful},
            **{(each.memory.address,): each for each in found.outdated},
        }
        if not (key := next((each for each in waiting if each not in asked), None)):
            return
        asked.add(key)
        item = waiting[key]
        try:
            choice = _ask_pair(handle, item) if isinstance(item, Pair) else _ask_gone(handle, item)
        except (AccessError, ConflictError) as error:
            print_lines([str(error)], sys.stdout)
            continue
        if choice == "q":
            return


def _ask_pair(handle: Terragraph, pair: Pair) -> str:
    print_lines(["", _HEADINGS[pair.kind]], sys.stdout)
    for age, memory in (("older", pair.older), ("newer", pair.newer)):
        print_lines([f"  {age} [{memory.context}] {memory.content}"], sys.stdout)
    replace = "replace the older by the newer, " if pair.can_supersede else ""
    choice = _choice(
        f"keep the older, the newer or both, {replace}skip or quit?",
        "onbrsq" if replace else "onbsq",
    )
    if choice in "sq":
        return choice
    with as_shown(handle, pair.older, pair.newer):
        if choice == "b":
            handle.keep(pair.older.address, pair.newer.address)
        elif choice == "r":
            handle.supersede(pair.older.address, by=pair.newer.address)
        else:
            handle.amend((pair.newer if choice == "o" else pair.older).address, status="retired")
    return choice


def _ask_gone(handle: Terragraph, outdated: Outdated | Unhelpful) -> str:
    memory = outdated.memory
    print_lines(["", memory.content, *(f"  {each}" for each in outdated.reasons)], sys.stdout)
    choice = _choice("edit, retire, keep, skip or quit?", "erksq")
    if choice in "sq":
        return choice
    edited = click.prompt("New text") if choice == "e" else None
    with as_shown(handle, memory):
        if choice == "k":
            handle.keep(memory.address)
        elif choice == "r":
            handle.amend(memory.address, status="retired")
        else:
            handle.amend(memory.address, edited)
    return choice


def _choice(question: str, letters: str) -> str:
    return str(click.prompt(question, "s", type=click.Choice(list(letters))))
