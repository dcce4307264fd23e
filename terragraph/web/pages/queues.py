"""What waits for a person: proposed memories, and open commitments."""

from starlette.responses import Response

from terragraph.web.visit import PAGE_SIZE, Visit


def review(visit: Visit) -> Response:
    total = visit.handle.count(status="proposed")
    waiting = visit.handle.list(
        status="proposed", limit=PAGE_SIZE, offset=visit.offset_within(total)
    )
    return visit.render("review", memories=waiting, paging=visit.paging(total))


def accept(visit: Visit) -> Response:
    visit.handle.accept(visit.given("id"), visit.given("content") or None)
    return visit.redirect("Accepted.")


def reject(visit: Visit) -> Response:
    visit.handle.reject(visit.given("id"))
    return visit.redirect("Rejected. It will not be proposed again.")


def commitments(visit: Visit) -> Response:
    found = visit.handle.commitments(all=bool(visit.given("all")))
    shown = found[visit.offset_within(len(found)) :][:PAGE_SIZE]
    return visit.render("commitments", commitments=shown, paging=visit.paging(len(found)))


def resolve(visit: Visit) -> Response:
    visit.handle.resolve(visit.given("id"), visit.given("note") or None)
    return visit.redirect("Resolved.")


ROUTES = {
    "GET /review": review,
    "POST /accept": accept,
    "POST /reject": reject,
    "GET /commitments": commitments,
    "POST /resolve": resolve,
}
