"""What becomes of a saved memory when the user says something else."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from terragraph.conversation.proposals import propose
from terragraph.memories.correct import supersede
from terragraph.model.credentials import masked
from terragraph.model.errors import TerragraphError
from terragraph.model.memory import Memory
from terragraph.model.text import snippet, visible
from terragraph.workspace.workspace import Workspace

if TYPE_CHECKING:
    from terragraph.checks.corrections import Corrected

_LEAD_IN = (
    r"(?i)(?:(?:actually|btw|fyi|oh|ok|okay|also|and|but|so)[,:]? +"
    r"|(?:no|nope|sorry|wait|wrong(?: \w+)?|(?:\w+ )?correction|update|heads up|by the way"
    r"|that(?:.?s| is) (?:wrong|not right|outdated|out of date))(?:[,:]| -) +)*"
)
_CORRECTS = (
    r"(?i)^(?:no|nope)[,:]|[,(] ?not\b|\b(?:actually|correction|wrong|outdated|out of date|now"
    r"|these days|no longer|any ?more|instead of|rather than|used to|moved|changed|switched"
    r"|migrated|renamed|replaced|upgraded|took over|went (?:up|down))\b"
)
_QUOTE_WIDTH = 60


class Outcome(NamedTuple):
    """`text` is for the agent, and `notice` is for the user."""

    text: str
    notice: str


def is_correction(sentence: str) -> bool:
    """Whether it says that something has changed, or was wrong."""
    return re.search(_CORRECTS, sentence) is not None


def without_lead_in(sentence: str) -> str:
    """A word such as "actually" belongs to the conversation, and not to the fact."""
    return re.sub(_LEAD_IN, "", sentence, count=1) or sentence


def corrected(workspace: Workspace, sentence: str, *, is_lasting: bool) -> "Corrected | None":
    from terragraph.checks.corrections import corrected_by

    fact = without_lead_in(sentence)
    return corrected_by(workspace, fact, is_marked=is_correction(sentence), is_lasting=is_lasting)


def settle(workspace: Workspace, saved: Memory, said: str, beside: list[Memory]) -> Outcome | None:
    """Deal with a memory that one which the user has just asked for contradicts.

    It is replaced at once only if there is no doubt, and nobody else relies on it. `beside` are the
    memories of the same request.
    """
    found = corrected(workspace, said, is_lasting=True)
    if not found or found.memory.id in {each.id for each in beside}:
        return None
    old = found.memory
    quote = visible(snippet(masked(old.content), _QUOTE_WIDTH))
    if found.is_certain and old.context == saved.context and not old.imported_from:
        # A pinned memory is refused here, and left to the review.
        with suppress(TerragraphError):
            supersede(workspace, old.address, None, saved.address, {}, False)
            return Outcome(
                f"It replaces {old.id}, which no longer holds.\n",
                f'terragraph: it replaces "{quote}".',
            )
    propose(workspace, saved.content, old.item_type, None, old)
    return Outcome(
        "It may contradict an older memory. If so, go by what the user has just said.\n",
        f'terragraph: it may contradict "{quote}", which is served until you settle that in '
        "`terragraph memory review`.",
    )
