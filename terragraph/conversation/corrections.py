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
# A bare "now" is not among these, since "CI now runs on Windows" may only add to what it did.
_HAS_CHANGED = (
    r"(?i)^(?:no|nope)[,:]|[,(] ?not\b|\b(?:actually|correction|wrong|(?:is|are) now|instead of"
    r"|rather than|moved|changed|switched|migrated|upgraded)\b"
)
_FORMER_VALUE = r"(?i)(?:[,(] ?not|\binstead of|\brather than|\bfrom(?= .* to )) (.+?)(?= to |$)"
# Any other word may be a condition, a doubt, a time or a second fact.
_IDLE_WORDS = frozenset(
    "the a we our is are has have on at to run runs use uses "
    "now actually moved changed switched migrated upgraded".split()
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


def _swaps_one_value(old: str, said: str) -> bool:
    """Whether it says that the old text has changed, and differs from it in just one word."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+(?:[.:/'’-]\w+)*", text.casefold())) - _IDLE_WORDS

    fact = without_lead_in(said)
    before, after = words(old), words(re.sub(_FORMER_VALUE, "", fact))
    is_one_swap = len(before - after) == len(after - before) == 1
    names_the_old_value = words(" ".join(re.findall(_FORMER_VALUE, fact))) <= before
    return is_one_swap and names_the_old_value and re.search(_HAS_CHANGED, said) is not None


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
    is_certain = found.is_certain and _swaps_one_value(old.content, said)
    if is_certain and old.context == saved.context and not old.imported_from:
        # A pinned memory is refused here, and left to the review.
        with suppress(TerragraphError):
            supersede(workspace, old.address, None, saved.address, {}, False)
            return Outcome(
                f"It replaces {old.id}, which no longer holds.\n",
                f'terragraph: it replaces "{quote}".',
            )
    if next(c for c in workspace.location.contexts() if c.name == old.context).can_write:
        propose(workspace, saved.content, old.item_type, None, old)
        fate = "until you settle that in `terragraph memory review`"
    else:
        fate = f"from {old.context}, where you can only read"
    return Outcome(
        "It may contradict an older memory. If so, go by what the user has just said.\n",
        f'terragraph: it may contradict "{quote}", which is served {fate}.',
    )
