"""The rules that a user wants to be asked about before a command runs."""

import re
from contextlib import suppress

from terragraph.conversation.actions.shell import Step
from terragraph.disk.files import BusyError, if_writable
from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.graph.postings import union
from terragraph.model.credentials import masked
from terragraph.model.events import fold
from terragraph.model.memory import Memory
from terragraph.model.names import is_from_repository
from terragraph.model.text import inert, snippet
from terragraph.workspace.workspace import Workspace, operation

_MAX_QUOTED, _QUOTE_WIDTH = 3, 400
# "Ok" is not among them, since it also starts "ok, leave it".
_AGREES = r"(?is)\W*(?:yes\b|y\W*$)(?!.*\b(?:but|except|instead)\b)"


@operation
def guarding(workspace: Workspace, steps: tuple[Step, ...]) -> dict[Memory, list[Step]]:
    """Each guard that matches, with the steps that it matches.

    Cloning a repository must not stop any command, so its memories are no guards.
    """
    contexts = (c for c in workspace.location.contexts() if not is_from_repository(c.name))
    guards = [guard for each in contexts for guard in _guards_in(workspace.caches.index(each))]
    found: dict[Memory, list[Step]] = {}
    for guard in guards:
        from terragraph.conversation.actions.patterns import matching

        is_served = guard.is_live and (workspace.settings().experimental or not guard.experimental)
        if is_served and (matched := [s for each in guard.guards for s in matching(each, steps)]):
            found[guard] = matched
    return found


def _guards_in(index: Index) -> list[Memory]:
    """A hook that waited for a rebuild would run out of time, and the command would go ahead."""
    if not index.log.stamps():
        return []
    with suppress(BusyError), if_writable(index.log.lock(wait=False)):
        if index.is_current():
            with reading([index]):
                rows = union(list(index.postings.facets_starting(facets.GUARD).values()))
                return index.records.newest(rows, None) if rows else []
    histories = index.log.histories_with(b'"guards"')
    return list(filter(None, (fold(each, index.context.name) for each in histories)))


def objection(guards: list[Memory], *, can_ask: bool) -> str:
    """The user reads it if the host asks, and the model reads it if the command is refused."""
    # A title such as "Never" can turn its rule round.
    rules = (": ".join(filter(None, (each.title, each.content))) for each in guards[:_MAX_QUOTED])
    quoted = " ".join(f'"{inert(snippet(masked(rule), _QUOTE_WIDTH))}"' for rule in rules)
    step = (
        ""
        if can_ask
        else " It was not run. Show the user the rule and the command, and do not work around it. "
        'If their next message starts with "yes", you can run this same command once.'
    )
    return f"terragraph: a saved rule guards this command: {quoted}{step}"


def agrees(prompt: str) -> bool:
    return bool(re.match(_AGREES, prompt))
