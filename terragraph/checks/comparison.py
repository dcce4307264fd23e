"""Decide whether two memories repeat or contradict each other, and which are worth comparing."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from terragraph.checks import wording
from terragraph.checks.claims import (
    NAME,
    NUMBER,
    PLACE,
    WORD,
    Claim,
    Term,
    claim_of,
    has_any,
    roots,
)
from terragraph.disk.files import file_name_for
from terragraph.graph.similarity import wording_of
from terragraph.model.memory import Memory

Relation: TypeAlias = Literal["duplicate", "contradiction"]

_SUBJECT_TERMS = 2


class Statement(NamedTuple):
    title: str
    wording: str
    claim: Claim | None


def statement_of(memory: Memory) -> Statement:
    title = " ".join((memory.title or "").casefold().split())
    return Statement(title, wording_of(memory.content), claim_of(memory.content))


def keys_of(statement: Statement) -> set[int]:
    """Checksums of its terms: all of them, and all but one.

    A memory is compared only with the few that are filed under a key that it has `sought`.
    """
    if not (claim := statement.claim):
        return {_key([statement.wording])}
    texts = {term.text for term in claim.terms}
    keys = {_key(texts)}
    if claim.is_negative:
        return keys | {-_key(texts) - 1}
    keys.add(_key(texts - {claim.terms[-1].text}) + 1)
    for text, kind in claim.terms:
        if kind != WORD:
            keys.add(_key(texts - {text} | {f"<{kind}>"}))
    if len(claim.terms) > 1 and _is_holder(claim, 0):
        keys.add(_key(texts - {claim.terms[0].text} | {f"<{NAME}>"}))
    return keys


def sought(key: int) -> int:
    """An odd key seeks its negative, so that a denial meets a claim and no other denial."""
    return -key if key % 2 else key


def _key(texts: Iterable[str]) -> int:
    return int(file_name_for("\n".join(sorted(texts))), 16) >> 17 << 1


def relation(first: Statement, second: Statement) -> Relation | None:
    if not _are_under_one_title(first.title, second.title):
        return None
    if first.wording == second.wording:
        return "duplicate"
    if not (first.claim and second.claim):
        return None
    one, other = sorted((first.claim, second.claim), key=lambda claim: claim.is_negative)
    if one.is_negative != other.is_negative:
        return "contradiction" if _denies(other, one) else None
    if _texts(one) != _texts(other):
        return "contradiction" if _has_another_value(one, other) else None
    return _relation_of_same_terms(one, other)


def _are_under_one_title(first: str, second: str) -> bool:
    if first and second:
        return first == second
    return not has_any(first or second, wording.QUALIFYING_TITLES)


def _texts(claim: Claim) -> set[str]:
    return {term.text for term in claim.terms}


def _denies(denial: Claim, claim: Claim) -> bool:
    """A denial that is narrower than the claim is only an exception to it."""
    if _own_terms(denial, claim) or _point_apart(denial, claim):
        return False
    if not (extra := _own_terms(claim, denial)):
        return not _have_changed_places(denial, claim)
    if extra != [claim.terms[-1]] or len(denial.terms) < _SUBJECT_TERMS:
        return False
    # "In Redis" adds a circumstance, but "resets" makes "password" another thing.
    is_circumstance = bool(claim.small_words_before(len(claim.terms) - 1))
    return is_circumstance and not claim.mentions(f"only and {wording.CONDITIONS}")


def _point_apart(one: Claim, other: Claim) -> bool:
    directions = {(claim.mentions("to into"), claim.mentions("from")) for claim in (one, other)}
    return directions == {(True, False), (False, True)}


def _have_changed_places(one: Claim, other: Claim) -> bool:
    """Whether two terms have swapped roles, as in "A calls B" and "B calls A"."""
    if len(one.terms) != len(other.terms) or one.mentions("by") != other.mentions("by"):
        return False
    moved = [a.text != b.text for a, b in zip(one.terms, other.terms, strict=True)]
    ranking = one.mentions(wording.RANKING)
    return any(moved) and (ranking or one.frame == other.frame or not all(moved[1:-1]))


def _relation_of_same_terms(one: Claim, other: Claim) -> Relation | None:
    if _have_changed_places(one, other):
        is_ranked = one.mentions(wording.RANKING) and not one.is_negative
        return "contradiction" if is_ranked and one.frame == other.frame else None
    # Two that go on differently each have something of their own to say.
    go_on_apart = one.rest and other.rest and wording_of(one.rest) != wording_of(other.rest)
    return None if go_on_apart or _point_apart(one, other) else "duplicate"


def _has_another_value(one: Claim, other: Claim) -> bool:
    """Two things can both be forbidden, or both be supported."""
    ours, theirs = _own_terms(one, other), _own_terms(other, one)
    if one.is_negative or len(ours) != 1 or len(theirs) != 1 or _point_apart(one, other):
        return False
    if one.mentions(wording.ONE_OF_MANY) or other.mentions(wording.ONE_OF_MANY):
        return False
    kind = _kind_of_value(one, ours[0])
    return kind is not None and kind == _kind_of_value(other, theirs[0])


def _own_terms(claim: Claim, other: Claim) -> list[Term]:
    shared = _texts(other)
    return list({term: None for term in claim.terms if term.text not in shared})


def _kind_of_value(claim: Claim, term: Term) -> str | None:
    """None if the term is what the statement is about, or could be one of several."""
    if len(claim.terms) == 1:
        return term.kind if term.kind in wording.RIVALS.values() else None
    place = claim.terms.index(term)
    before = claim.terms[place - 1].text if place else ""
    if _is_holder(claim, place) or (term.kind == NAME and before in roots(wording.CONTACTING)):
        return NAME
    if term.kind in (NAME, PLACE):
        is_stated = term.kind == PLACE and not roots("is are").isdisjoint(
            claim.small_words_before(place)
        )
        is_last = place == len(claim.terms) - 1
        return term.kind if is_last and (is_stated or claim.mentions(wording.SOLE)) else None
    if term.kind == WORD or (term.kind == NUMBER and before in roots(wording.LABELS)):
        return None
    return None if _is_in_subject(claim, place) else term.kind


def _is_holder(claim: Claim, place: int) -> bool:
    """As in "Marta owns the importer" and "Owen is the release manager"."""
    if place or claim.frame[0] or claim.terms[0].kind not in (WORD, NAME):
        return False
    if claim.frame[1:3] == (*roots("is"), *roots("the")):
        return claim.terms[-1].text in roots(wording.HOLDING)
    return claim.terms[1].text in roots(wording.HOLDING) and claim.frame[2:3] == (*roots("the"),)


def _is_in_subject(claim: Claim, place: int) -> bool:
    """As in "Worker 2 restarts at night" and "Postgres runs in Docker"."""
    is_early = place < _SUBJECT_TERMS and len(claim.terms) - place > _SUBJECT_TERMS
    is_followed_by_verb = place + 1 < len(claim.terms) and not roots("is are has").isdisjoint(
        claim.small_words_before(place + 1)
    )
    lead = {*claim.small_words_before(place)} - roots("the a on")
    return not lead and (is_early or (is_followed_by_verb and place < _SUBJECT_TERMS))
