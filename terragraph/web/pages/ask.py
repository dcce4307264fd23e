"""Ask under a role, see why each hit ranks where it does, and teach a synonym."""

from typing import NamedTuple

from starlette.responses import Response

from terragraph.graph.answer import Hit
from terragraph.model.errors import InvalidInputError
from terragraph.model.names import TEAM_SIGN, is_server_name
from terragraph.thesaurus.concept import name_key
from terragraph.thesaurus.term_lists import parse_terms
from terragraph.web.visit import Visit, pieces

_HITS = 10
_EXCERPT_CHARACTERS = 700
_LEAD_IN_CHARACTERS = 120


class Shown(NamedTuple):
    hit: Hit
    title: list[tuple[str, str]]
    text: list[tuple[str, str]]


def ask(visit: Visit) -> Response:
    query, role, handle = visit.given("q"), visit.role, visit.handle
    if not query.strip():
        return visit.render("ask", answer=None)
    limit = _HITS * (10 if visit.given("more") else 1)
    answer = handle.retrieve(query, role, limit + 1, all=bool(visit.given("weak")), explain=True)
    asked = pieces(query, handle.roles.matches(role, query))
    return visit.render(
        "ask",
        answer=answer,
        asked=asked,
        hits=[_shown(visit, role, hit) for hit in answer[:limit]],
        has_more=len(answer) > limit and not visit.given("more"),
        missing=" ".join(answer[0].unmatched[:3]) if answer else query if len(query) < 40 else "",
        concepts=dict.fromkeys(name for hit in answer for name in hit.matched_concepts),
        pupils=_pupils(visit, role, [hit.memory.context for hit in answer]),
    )


def _shown(visit: Visit, role: str, hit: Hit) -> Shown:
    wanted = {name_key(name) for part in hit.evidence for name in part.concepts}

    def marked(text: str) -> list[tuple[str, str]]:
        matches = visit.handle.roles.matches(role, text) if text else ()
        return pieces(text, (each for each in matches if name_key(each.concept) in wanted))

    return Shown(hit, marked(hit.memory.title or ""), marked(_excerpt(hit)))


def _excerpt(hit: Hit) -> str:
    text = hit.memory.content
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    places = [text.find(term) for part in hit.evidence for term in part.memory_terms]
    start = max(0, min((at for at in places if at >= 0), default=0) - _LEAD_IN_CHARACTERS)
    end = start + _EXCERPT_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _pupils(visit: Visit, role: str, of_hits: list[str]) -> list[str]:
    """The roles that this user can teach, and whose concepts count under `role`."""
    within = (role, *visit.handle.roles.show(role).extends)
    carried = [name for name in visit.writable if is_server_name(name) and name in within]
    carried.sort(key=lambda name: (name not in of_hits, not name.startswith(TEAM_SIGN)))
    return carried if visit.service or is_server_name(role) else [role, *carried]


def teach(visit: Visit) -> Response:
    if not (terms := parse_terms(visit.given("terms"))):
        raise InvalidInputError("Give the wording that should lead to the concept.")
    taught = visit.handle.roles.teach(visit.role, visit.given("concept"), terms)
    news = f"now has: {', '.join(taught.added)}" if taught.added else "already has that wording"
    return visit.redirect(f"{taught.concept} {news}.")


ROUTES = {"GET /ask": ask, "POST /teach": teach}
