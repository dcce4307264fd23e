"""What waits for a person: proposed memories, what the checks found, and open commitments."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from starlette.responses import Response

from terragraph.web.visit import PAGE_SIZE, Visit


def review(visit: Visit) -> Response:
    total = visit.handle.proposals(limit=0).total
    waiting = visit.handle.proposals(limit=PAGE_SIZE, offset=visit.offset_within(total)).memories
    found = visit.handle.review(thorough=False)
    replaced = {each.address: visit.handle.replaced_by(each.address) for each in waiting}
    paging = visit.paging(total)
    return visit.render("review", memories=waiting, replaced=replaced, paging=paging, found=found)


@contextmanager
def _judging(visit: Visit, other: str = "other") -> Iterator[None]:
    """An answer holds only for the memories as they were shown: one, or both of a pair."""
    with ExitStack() as shown:
        shown.enter_context(visit.as_seen(is_judged=True))
        if visit.given(other):
            shown.enter_context(visit.as_seen(other, "other_seen", is_judged=True))
        yield


def accept(visit: Visit) -> Response:
    with _judging(visit):
        content, to = visit.given("content") or None, visit.given("to") or None
        visit.handle.accept(visit.given("id"), content, to=to)
    return visit.redirect("Accepted.")


def reject(visit: Visit) -> Response:
    with visit.as_seen(is_judged=True):
        visit.handle.reject(visit.given("id"))
    return visit.redirect("Rejected. It will not be proposed again.")


def keep(visit: Visit) -> Response:
    with _judging(visit):
        visit.handle.keep(visit.given("id"), visit.given("other") or None)
    return visit.redirect("Kept. You will be asked again only for a new reason.")


def retire(visit: Visit) -> Response:
    with _judging(visit):
        visit.handle.amend(visit.given("id"), status="retired")
    return visit.redirect("Retired. It is no longer served.")


def supersede(visit: Visit) -> Response:
    with _judging(visit, "by"):
        visit.handle.supersede(visit.given("id"), by=visit.given("by"))
    return visit.redirect("Superseded.")


def commitments(visit: Visit) -> Response:
    found = visit.handle.commitments(all=bool(visit.given("all")))
    shown = found[visit.offset_within(len(found)) :][:PAGE_SIZE]
    return visit.render("commitments", commitments=shown, paging=visit.paging(len(found)))


def resolve(visit: Visit) -> Response:
    with _judging(visit):
        visit.handle.resolve(visit.given("id"), visit.given("note") or None)
    return visit.redirect("Resolved.")


ROUTES = {
    "GET /review": review,
    "POST /accept": accept,
    "POST /reject": reject,
    "POST /keep": keep,
    "POST /retire": retire,
    "POST /supersede": supersede,
    "GET /commitments": commitments,
    "POST /resolve": resolve,
}
