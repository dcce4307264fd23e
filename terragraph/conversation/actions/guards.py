"""The rules that a user wants to be asked about before a command runs."""

import re

from terragraph.conversation.actions.shell import Step
from terragraph.graph import facets
from terragraph.graph.index import reading
from terragraph.graph.postings import union
from terragraph.memories.find import row_filter
from terragraph.model.credentials import masked
from terragraph.model.memory import Memory
from terragraph.model.text import inert, snippet, visible
from terragraph.workspace.workspace import Workspace, operation

_MAX_QUOTED, _QUOTE_WIDTH = 3, 400
_AGREES = r"(?i)\W*(?:yes|y|ok|okay|sure|go ahead|do it|proceed|approved?)\b"
_TAKES_IT_BACK = r"(?i)\b(?:no|not|never|don.?t|stop|wait|instead|but)\b"


@operation
def guarding(workspace: Workspace, steps: tuple[Step, ...]) -> list[Memory]:
    """Cloning a repository must not stop any command, so its memories are no guards."""
    wanted, found = row_filter(workspace, {}, served_only=True).without_repositories(), []
    with reading(workspace.upkeep.run()) as indexes:
        for index in indexes:
            patterns = index.postings.facets_starting(facets.GUARD)
            if rows := [patterns[p] for p in patterns if any(step.matches(p) for step in steps)]:
                found += index.records.newest(union(rows) & wanted.rows(index), None)
    return found


def objection(guards: list[Memory], *, can_ask: bool) -> str:
    """The user reads it if the host asks, and the model reads it if the command is refused."""
    rules = (snippet(masked(each.content), _QUOTE_WIDTH) for each in guards[:_MAX_QUOTED])
    quoted = " ".join(f'"{inert(visible(rule))}"' for rule in rules)
    step = (
        ""
        if can_ask
        else " It was not run. Show the user the rule and the command, and do not work around it. "
        'If their next message starts with "yes", you can run it once.'
    )
    return f"terragraph: a saved rule guards this command: {quoted}{step}"


def agrees(prompt: str) -> bool:
    return bool(re.match(_AGREES, prompt)) and not re.search(_TAKES_IT_BACK, prompt)
