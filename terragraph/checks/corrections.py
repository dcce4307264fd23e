"""Find the saved memory that a user's new statement corrects."""

import re
from typing import NamedTuple

from terragraph.checks.claims import CHOICES, Claim, claim_of
from terragraph.checks.comparison import Statement, statement_of, suspicion
from terragraph.checks.findings import FOR_PROMPT, Findings
from terragraph.checks.fitted import WEIGHTS
from terragraph.checks.wording import DENIALS, SMALL_WORDS
from terragraph.graph.index import reading
from terragraph.graph.similarity import sharing_most, wording_of, words_in
from terragraph.model.memory import Memory
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.text import tokeniser_for
from terragraph.workspace.workspace import Workspace, operation

# On the scale of the checks, where a pair needs more than 0. A user who says that they are
# correcting something makes a contradiction likelier by this much.
_SAID_TO_CORRECT = 2.5
_BEYOND_DOUBT = 5.0
_CLAUSE_END = r"[;:,]\s+(?!not\b)|\s[-\u2013\u2014]+\s"
_FORMER_VALUE = (
    r"(?i)(?:, not|\band not|\(not|\binstead of|\brather than|\bfrom(?= .* to )|\bused to be)"
    r" (?P<value>.+?)(?= to |[,;)]| any ?more|\W*$)"
)


class Corrected(NamedTuple):
    memory: Memory
    is_certain: bool


@operation
def corrected_by(
    workspace: Workspace, text: str, *, is_marked: bool, is_lasting: bool
) -> Corrected | None:
    """`is_marked` if the user said that something has changed or was wrong."""
    parts = dict.fromkeys([text, *re.split(_CLAUSE_END, re.sub(_FORMER_VALUE, "", text))])
    # A clause of one word, such as "no", asserts nothing.
    read = (statement_of(Memory("", part)) for part in parts if " " in part)
    if not (statements := [each for each in read if each.claim]):
        return None
    former = claim_of(found["value"]) if (found := re.search(_FORMER_VALUE, text)) else None

    def odds_of(memory: Memory) -> float:
        old = statement_of(memory)
        odds = max(_odds(old, new) for new in statements) + is_marked * _SAID_TO_CORRECT
        if odds > 0 or not (is_marked and old.claim):
            return odds
        claims = filter(None, (new.claim for new in statements))
        return any(_takes_its_place(old.claim, new, former, is_lasting) for new in claims)

    rivals = sorted(
        ((odds, each) for each in _candidates(workspace, text) if (odds := odds_of(each)) > 0),
        key=lambda rival: (rival[0], rival[1].created_at),
    )
    if not rivals:
        return None
    odds, memory = rivals.pop()
    # A memory that says more than one thing would take the rest with it.
    says_more = (claim := statement_of(memory).claim) and claim.rest
    return Corrected(memory, is_marked and odds >= _BEYOND_DOUBT and not (rivals or says_more))


def _candidates(workspace: Workspace, text: str) -> list[Memory]:
    tokeniser, indexes = tokeniser_for(DEFAULT_LANGUAGE), workspace.upkeep.run()
    choices = (CHOICES.get(word, "") for word in re.findall(r"[\w-]+", text.casefold()))
    small = tokeniser.distinct_tokens(f"{SMALL_WORDS} {DENIALS}")
    words = sorted({*words_in(" ".join([text, *choices]), tokeniser)} - small)
    findings = Findings(workspace, indexes, FOR_PROMPT)
    with reading(indexes):
        best = {i: sharing_most(i, words, tokeniser, findings.rows(i)) for i in indexes}
        found = [m for i in best for m in i.records.at([row for _, row, _ in best[i]]).values()]
        others = (each for each in found if wording_of(each.content) != wording_of(text))
        return [each for each in others if not findings.is_kept(each.content, text)]


def _odds(old: Statement, new: Statement) -> float:
    kind, signs = suspicion(old, new) or (None, {})
    if kind != "contradiction" or not any(signs.values()):
        return float("-inf")
    return sum(WEIGHTS[name] * value for name, value in signs.items())


def _takes_its_place(old: Claim, new: Claim, former: Claim | None, is_lasting: bool) -> bool:
    """The ways of correcting that leave too much unsaid for the checks to see."""
    own = new.terms_beside(old)
    if old.is_negative or new.is_negative:
        return False
    if former and not former.terms_beside(old):
        # "The queue is RabbitMQ, not SQS" has one new word, and the memory has the former one.
        return len(own) == 1
    if len(own) != 1 or not is_lasting:
        return False
    if len(new.terms) == 1:
        # "We switched to pnpm".
        return own[0].kind in CHOICES.values() and own[0].kind in old.values_beside(new)
    # "The default branch is develop" ends in another word, and is otherwise the same.
    return own == [new.terms[-1]] and old.terms_beside(new) == [old.terms[-1]]
