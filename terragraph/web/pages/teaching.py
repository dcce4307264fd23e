"""Teach a wording after seeing what it would do, and list and remove what was taught."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from starlette.responses import Response

from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.memory import Memory
from terragraph.model.names import is_server_name
from terragraph.roles.removal import remove_carried
from terragraph.thesaurus.concept import Concept, name_key
from terragraph.thesaurus.term_lists import format_terms, parse_terms
from terragraph.thesaurus.vocabulary import concepts_given_with
from terragraph.web.visit import PAGE_SIZE, Visit, link

_WORD = re.compile(r"\w(?:[\w.+#/'-]*[\w+#])?")
_MAX_WORDS = 60
_OFFERED = 6
_MAX_UNFILED = 10_000


class Lesson(NamedTuple):
    """The fields of the form that teaches it, or takes it back. `terms` is a written list."""

    role: str
    concept: str
    terms: str
    memory: str = ""
    is_whole: str = ""


def pupils(visit: Visit) -> list[str]:
    """The roles that this user can teach, and whose concepts count under the chosen one."""
    role = visit.role
    within = (role, *visit.handle.roles.show(role).extends)
    carried = [name for name in visit.writable if is_server_name(name) and name in within]
    return carried if visit.service or is_server_name(role) else [role, *carried]


def _usual_pupil(visit: Visit, choices: list[str], memories: Sequence[Memory]) -> str:
    """A wording can be as private as its memories, so a team gets it only if all are the team's."""
    contexts = {each.context for each in memories}
    is_one_place = visit.service and len(contexts) == 1 and contexts <= {*choices}
    return min(contexts) if is_one_place else choices[0]


def prepare(visit: Visit) -> Response:
    query, role, handle = visit.given("q"), visit.role, visit.handle
    words = _WORD.findall(query)[:_MAX_WORDS]
    picked = [str(at) in visit.given_all("word") for at in range(len(words))]
    wordings = [*_phrases(words, picked), *parse_terms(visit.given("terms"))]
    target = handle.show(visit.given("memory")) if visit.given("memory") else None
    near = handle.retrieve(query, role, _OFFERED, all=True) if query.strip() else ()
    offered = _offered(visit, [hit.memory for hit in near], target)
    choices, pupil = pupils(visit), visit.given("pupil")
    # A memory is filed under a concept that the wording itself names.
    concept = next(iter(wordings), "") if target else visit.given("concept").strip()
    lesson = effect = None
    if wordings and concept and choices:
        effect = handle.roles.preview(role, concept, wordings, filed=target and target.address)
        if pupil not in choices:
            pupil = _usual_pupil(visit, choices, [target] if target else effect.memories)
        lesson = Lesson(pupil, concept, format_terms(wordings), target.address if target else "")
    return visit.render(
        "teach",
        words=list(zip(words, picked, strict=True)),
        wordings=wordings,
        concepts=dict.fromkeys(name for hit in near for name in hit.matched_concepts),
        offered=offered,
        target=target,
        pupils=choices,
        lesson=lesson,
        effect=effect,
    )


def _phrases(words: list[str], picked: list[bool]) -> list[str]:
    """Neighbours make one phrase, which fewer prompts contain than either word."""
    runs = groupby(zip(words, picked, strict=True), key=lambda each: each[1])
    return [" ".join(word for word, _ in run) for is_picked, run in runs if is_picked]


def _offered(visit: Visit, near: list[Memory], target: Memory | None) -> list[Memory]:
    search = visit.given("search")
    listed = visit.handle.list(search=search, limit=PAGE_SIZE)
    found = dict.fromkeys(listed if search else (*near, *listed))
    usable = [each for each in found if each.is_live and each.context in visit.writable][:_OFFERED]
    return list({each.address: each for each in (*usable, target) if each}.values())


def teach(visit: Visit) -> Response:
    if not (terms := parse_terms(visit.given("terms"))):
        raise InvalidInputError("Give the wording that should lead to the concept.")
    roles = visit.handle.roles
    memory = None
    if visit.given("memory"):
        with visit.as_seen("memory", is_judged=True) as memory:
            visit.check_can_write(memory.context)
    taught = roles.teach(visit.role, visit.given("concept"), terms)
    is_new = taught.concept in taught.added
    notice = f"{taught.concept} now has: {', '.join(taught.added)}."
    notice = notice if taught.added else f"{taught.concept} already has that wording."
    added = format_terms([term for term in taught.added if term != taught.concept])
    undo = Lesson(visit.role, taught.concept, added, is_whole="on" if is_new else "")
    if memory and name_key(taught.concept) not in map(name_key, memory.concepts):
        roles.file(memory.address, taught.concept)
        notice, undo = f"{notice} It leads to the memory.", undo._replace(memory=memory.address)
    asked = {"q": visit.given("q"), "role": visit.given("asked")}
    fields = {f"undo_{name}": value for name, value in undo._asdict().items()}
    return visit.redirect(notice, link("/ask", **asked, **fields))


def last_lesson(visit: Visit) -> Lesson | None:
    """What the form that has just been sent added, if anything."""
    lesson = Lesson(*(visit.given(f"undo_{name}") for name in Lesson._fields))
    return lesson if lesson.terms or lesson.memory or lesson.is_whole else None


def taught(visit: Visit) -> Response:
    search = visit.given("search").strip().casefold()
    found = [
        (pupil, concept)
        for pupil in pupils(visit)
        for concept in visit.handle.roles.taught(pupil)
        if any(search in term.casefold() for term in concept.terms)
    ]
    shown = found[visit.offset_within(len(found)) :][:PAGE_SIZE]
    paging = visit.paging(len(found))
    return visit.render("taught", lessons=shown, paging=paging, written=format_terms)


def _check_has_no_more(visit: Visit, name: str, shown: Sequence[str]) -> None:
    known = set(map(name_key, shown))
    same = (c for c in visit.handle.roles.taught(visit.role) if name_key(c.name) == name_key(name))
    if more := [term for each in same for term in each.synonyms if name_key(term) not in known]:
        raise ConflictError(
            f"{name} has since been taught {format_terms(more)}, so nothing was removed. "
            "“What was taught” lists each wording."
        )


def _filed_by_hand(visit: Visit, name: str) -> list[str]:
    """A concept that was saved with a memory is a part of that memory."""
    return [
        memory.address
        for memory in visit.handle.roles.preview(visit.role, name, limit=_MAX_UNFILED).memories
        if name in memory.concepts
        and memory.context in visit.writable
        and name not in (each.name for each in concepts_given_with(memory.details))
    ]


def remove(visit: Visit) -> Response:
    role, name, roles = visit.role, visit.given("concept"), visit.handle.roles
    terms, is_whole = parse_terms(visit.given("terms")), bool(visit.given("is_whole"))
    if not (terms or is_whole or visit.given("memory")):
        raise InvalidInputError("Give the wording to remove.")
    filed = [visit.given("memory")] if visit.given("memory") else []
    if is_whole:
        _check_has_no_more(visit, name, terms)
        terms = []
    if visit.given("unfile"):
        filed = _filed_by_hand(visit, name)
    if not (terms or is_whole):
        removed: tuple[str, ...] = (name,)
    elif visit.service and is_server_name(role):
        removed = remove_carried(visit.call, role, Concept(name, tuple(terms))).terms
    else:
        removed = roles.remove(role, name, terms, everywhere=True, keep_supplied=True).terms
    for address in filed:
        roles.file(address, name, is_filed=False)
    return visit.redirect(f"Removed: {', '.join(removed)}.")


ROUTES = {
    "GET /teach": prepare,
    "POST /teach": teach,
    "GET /taught": taught,
    "POST /unteach": remove,
}
