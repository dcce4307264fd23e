"""Ask under a role, and see why each hit ranks where it does."""

from typing import NamedTuple

from starlette.responses import Response

from terragraph.graph.answer import Hit
from terragraph.thesaurus.concept import name_key
from terragraph.web.pages.teaching import last_lesson, pupils
from terragraph.web.visit import Visit, pieces

_HITS, _WITHHELD = 10, 5
_EXCERPT_CHARACTERS = 700
_LEAD_IN_CHARACTERS = 120


class Shown(NamedTuple):
    hit: Hit
    title: list[tuple[str, str]]
    text: list[tuple[str, str]]


def ask(visit: Visit) -> Response:
    query, role, handle = visit.given("q"), visit.role, visit.handle
    if not query.strip():
        return visit.render("ask", answer=None, lesson=last_lesson(visit))
    limit = _HITS * (10 if visit.given("more") else 1)
    answer = handle.retrieve(query, role, limit + 1, all=bool(visit.given("weak")), explain=True)
    asked = pieces(query, handle.roles.matches(role, query))
    return visit.render(
        "ask",
        answer=answer,
        asked=asked,
        hits=[_shown(visit, role, hit) for hit in answer[:limit]],
        has_more=len(answer) > limit and not visit.given("more"),
        withheld=handle.withheld(query, role)[:_WITHHELD],
        can_teach=bool(pupils(visit)),
        lesson=last_lesson(visit),
    )


def _shown(visit: Visit, role: str, hit: Hit) -> Shown:
    wanted = {name_key(name) for part in hit.evidence for name in part.concepts}

    def marked(text: str) -> list[tuple[str, str]]:
        matches = visit.handle.roles.matches(role, text) if text else ()
        return pieces(text, (each for each in matches if name_key(each.concept) in wanted))

    return Shown(
        hit, marked(hit.memory.title or ""), marked(_excerpt(visit.texts.plain(hit.memory), hit))
    )


def _excerpt(text: str, hit: Hit) -> str:
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    places = [text.find(term) for part in hit.evidence for term in part.memory_terms]
    start = max(0, min((at for at in places if at >= 0), default=0) - _LEAD_IN_CHARACTERS)
    end = start + _EXCERPT_CHARACTERS
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


ROUTES = {"GET /ask": ask}
