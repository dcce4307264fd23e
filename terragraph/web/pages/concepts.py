"""The picture of a role's concepts."""

from starlette.responses import Response

from terragraph.model.errors import UnknownNameError
from terragraph.web import drawing
from terragraph.web.visit import PAGE_SIZE, Visit

_OVERVIEW_CONCEPTS, _NEIGHBOURS = 32, 16


def graph(visit: Visit) -> Response:
    concept, roles, problem = visit.given("concept").strip() or None, visit.memory.roles, None
    try:
        size = _NEIGHBOURS if concept else _OVERVIEW_CONCEPTS
        picture = roles.picture(
            visit.role, concept, size=size, limit=PAGE_SIZE, offset=visit.offset
        )
    except UnknownNameError as error:
        picture, problem = roles.picture(visit.role, size=_OVERVIEW_CONCEPTS), str(error)
    return visit.render(
        "graph",
        picture=picture,
        problem=problem,
        drawings={"wide": drawing.ring(picture), "narrow": drawing.rail(picture)},
        paging=visit.paging(picture.centre.memories if picture.centre else 0),
    )


ROUTES = {"GET /graph": graph}
