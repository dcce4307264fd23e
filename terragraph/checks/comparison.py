"""Decide whether two memories repeat or contradict each other, and which are worth comparing."""

import re
from collections.abc import Iterable
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

from terragraph.checks import wording
from terragraph.checks.alignment import leftovers, words_of
from terragraph.checks.claims import CHOICES, NAME, PLACE, WORD, Claim, Term, claim_of, roots
from terragraph.checks.fitted import WEIGHTS
from terragraph.disk.files import file_name_for
from terragraph.graph.similarity import wording_of
from terragraph.model.memory import Memory

Relation: TypeAlias = Literal["duplicate", "contradiction"]
Signs: TypeAlias = dict[str, float]

_KEY_TERMS, _MAX_TERMS_PER_SHARED = 5, 3


class Statement(NamedTuple):
    """`lead_in` is the line that the items of a list share."""

    title: str
    lead_in: str
    wording: str
    claim: Claim | None


def statement_of(memory: Memory) -> Statement:
    *lead_in, item = re.split(r":\**\n+(?:[-*]|\d+\.) ", memory.content, maxsplit=1)
    title, lead = wording_of(memory.title or ""), wording_of("".join(lead_in))
    return Statement(title, lead, wording_of(memory.content), claim_of(item))


def keys_of(statement: Statement) -> set[int]:
    """Checksums of its weightiest terms, all together and two at a time. A value is a blank."""
    if not (claim := statement.claim):
        return {_key([statement.wording])}
    weights = {
        term.text if term.kind in (WORD, NAME, PLACE) else f"<{term.kind}>": word.weight
        for term, word in zip(claim.terms, words_of(claim.terms), strict=True)
    }
    texts = sorted(weights, key=lambda text: (-weights[text], text))[:_KEY_TERMS]
    groups = [[statement.wording], texts, *combinations(texts, 2)]
    # Two of the shortest statements may have only one term in common.
    return {*map(_key, groups), *(_key([text]) for text in texts if not texts[2:])}


def _key(texts: Iterable[str]) -> int:
    return int(file_name_for("\n".join(sorted(texts))), 16) >> 17


def relation(first: Statement, second: Statement) -> Relation | None:
    if first.wording == second.wording and _are_under_one_title(first.title, second.title):
        return "duplicate"
    kind, signs = suspicion(first, second) or (None, {})
    return kind if sum(WEIGHTS[name] * value for name, value in signs.items()) > 0 else None


def _are_under_one_title(first: str, second: str) -> bool:
    if first and second:
        return first == second
    return roots(wording.QUALIFYING_TITLES).isdisjoint(roots(first or second))


def suspicion(first: Statement, second: Statement) -> tuple[Relation, Signs] | None:
    """What two memories are if they are about one matter, and the signs of whether they are."""
    headings = (first.title, second.title), (first.lead_in, second.lead_in)
    if not (first.claim and second.claim and all(_are_under_one_title(*h) for h in headings)):
        return None
    one, other = sorted((first.claim, second.claim), key=lambda claim: claim.is_negative)
    # Most candidates end here, before any arithmetic on vectors.
    shared = sum(term.text in other.words for term in one.terms)
    are_unlike = _MAX_TERMS_PER_SHARED * (shared + 1) < len(one.terms) + len(other.terms)
    if are_unlike or _point_apart(one, other) or (rivals := _rivals(one, other)) is None:
        return None
    if _have_changed_places(one, other):
        is_ranked = one.mentions(wording.RANKING) and not other.is_negative
        return ("contradiction", {"other_value": 1}) if is_ranked else None
    if rivals:
        # Two things can both be forbidden, both be supported, or both be in a list.
        is_one_of_many = any(claim.mentions(wording.ONE_OF_MANY) for claim in (one, other))
        if other.is_negative or is_one_of_many or (first.lead_in and second.lead_in):
            return None
        return "contradiction", _signs_of_other_value(one, other, rivals)
    if one.is_negative != other.is_negative:
        return "contradiction", _signs_of_denial(other, one)
    # Two that go on differently each have something of their own to say.
    if one.rest and other.rest and wording_of(one.rest) != wording_of(other.rest):
        return None
    values = {term.text for term in (*one.terms, *other.terms) if term.kind != WORD}
    signs: Signs = {"repeat": 1, "same_value": bool(values & one.words & other.words)}
    return "duplicate", leftovers(one.terms, other.terms) | signs


def _signs_of_other_value(one: Claim, other: Claim, rivals: list[Term]) -> Signs:
    ours, theirs = ([term for term in c.terms if term not in rivals] for c in (one, other))
    if not (ours and theirs):
        # "Use yarn" needs no subject, but "6001" does.
        return {"other_value": not (ours or theirs) and rivals[0].kind in CHOICES.values()}
    signs = leftovers(ours, theirs)
    is_name = any(term.kind == NAME for term in rivals)
    return signs | {"other_value": 1, "other_name": is_name, "subject": signs["most_first_term"]}


def _rivals(one: Claim, other: Claim) -> list[Term] | None:
    """The value that each has in place of the other's. None if they name different subjects."""
    ours, theirs = one.values_beside(other), other.values_beside(one)
    if not (kinds := ours.keys() & theirs.keys()):
        return []
    kind = kinds.pop()
    are_subjects = one.is_subject(ours[kind]) and other.is_subject(theirs[kind])
    return None if kinds or are_subjects else [ours[kind], theirs[kind]]


def _signs_of_denial(denial: Claim, claim: Claim) -> Signs:
    own, is_narrower = claim.terms_beside(denial), bool(denial.terms_beside(claim))
    goes_on = own == [claim.terms[-1]] and not is_narrower and len(denial.terms) > 1
    # A narrower denial is an exception. "In Redis" adds a circumstance to "cache prices", but
    # "resets" makes "password" another thing.
    if (is_narrower and not own) or (goes_on and (not own[0].lead or claim.mentions("only"))):
        return {}
    return leftovers(claim.terms[:-1] if goes_on else claim.terms, denial.terms) | {"denial": 1}


def _point_apart(one: Claim, other: Claim) -> bool:
    directions = {(claim.mentions("to into"), claim.mentions("from")) for claim in (one, other)}
    return directions == {(True, False), (False, True)}


def _have_changed_places(one: Claim, other: Claim) -> bool:
    """Whether two terms have swapped roles, as in "A calls B" and "B calls A"."""
    ours, theirs = ([term.text for term in claim.terms] for claim in (one, other))
    if ours == theirs or sorted(ours) != sorted(theirs):
        return False
    is_in_one_frame = [term.lead for term in one.terms] == [term.lead for term in other.terms]
    has_pivot = any(a == b for a, b in zip(ours[1:-1], theirs[1:-1], strict=True))
    return is_in_one_frame and (has_pivot or one.mentions(wording.RANKING))
