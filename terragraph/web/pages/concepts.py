"""The picture of a role's concepts. Each label has a line to itself, so none covers another."""

import math
from typing import NamedTuple

from starlette.responses import Response

from terragraph.graph.picture import Link, Node, Picture
from terragraph.model.errors import UnknownNameError
from terragraph.web.visit import PAGE_SIZE, Visit

_ROW, _MARGIN = 34, 26
_WIDE, _NARROW = 900, 340
_RING_RADIUS, _RAIL = 200, 80
_LINKS_PER_NODE = 2
_LEAST_RADIUS, _MOST_RADIUS = 4, 11
_OVERVIEW_CONCEPTS, _NEIGHBOURS = 32, 16


class Dot(NamedTuple):
    """`side` is 1 if its label is to its right, -1 to its left, and 0 below."""

    node: Node
    x: float
    y: float
    radius: float
    side: int


class Curve(NamedTuple):
    link: Link
    path: str
    width: float


class Drawing(NamedTuple):
    width: int
    height: int
    dots: list[Dot]
    curves: list[Curve]


def ring(picture: Picture) -> Drawing:
    """For a wide screen: two facing arcs, with the links between them."""
    nodes, links = _arranged(picture)
    rows = max(3, math.ceil(len(nodes) / 2))
    height = rows * _ROW + 2 * _MARGIN + 2 * _ROW
    middle = _WIDE / 2, height / 2
    places = {}
    for side, half in ((1, nodes[: (len(nodes) + 1) // 2]), (-1, nodes[(len(nodes) + 1) // 2 :])):
        for at, node in enumerate(half):
            down = side * (2 * (at + 0.5) / len(half) - 1)
            x = middle[0] + side * _RING_RADIUS * math.sqrt(1 - (0.92 * down) ** 2)
            places[node] = x, middle[1] + down * (height / 2 - _MARGIN), side
    places |= {picture.centre: (*middle, 0)} if picture.centre else {}
    dots = _dots(places)
    curves = []
    for link in links:
        one, other = (dots[name] for name in link.concepts)
        # Near neighbours are joined by a shallow curve, and far ones through the middle.
        pull = min(1, math.dist((one.x, one.y), (other.x, other.y)) / _RING_RADIUS)
        x, y = (one.x + other.x) / 2, (one.y + other.y) / 2
        bend = x if picture.centre else x + pull * (middle[0] - x), y + pull * (middle[1] - y)
        curves.append(_curve(link, one, bend, other))
    return Drawing(_WIDE, height, list(dots.values()), curves)


def rail(picture: Picture) -> Drawing:
    """For a phone: one column, with the links as arcs beside it."""
    nodes, links = _arranged(picture)
    column = [picture.centre, *nodes] if picture.centre else nodes
    dots = _dots({node: (_RAIL, _MARGIN + at * _ROW, 1) for at, node in enumerate(column)})
    curves = []
    for link in links:
        one, other = (dots[name] for name in link.concepts)
        reach = 2 * _RAIL * math.sqrt(abs(one.y - other.y) / (len(column) * _ROW))
        curves.append(_curve(link, one, (_RAIL - reach, (one.y + other.y) / 2), other))
    return Drawing(_NARROW, (len(column) - 1) * _ROW + 2 * _MARGIN, list(dots.values()), curves)


def _arranged(picture: Picture) -> tuple[list[Node], list[Link]]:
    """In an overview each concept keeps its strongest links, and follows the one it is nearest."""
    if picture.centre or not picture.nodes:
        return list(picture.nodes), list(picture.links)
    strongest = sorted(picture.links, key=lambda link: (not link.related, -link.strength))
    kept = {
        link: None
        for node in picture.nodes
        for link in [each for each in strongest if node.concept in each.concepts][:_LINKS_PER_NODE]
    }
    strengths = {frozenset(link.concepts): link.strength for link in picture.links}
    ordered, left = [picture.nodes[0]], list(picture.nodes[1:])
    while left:
        last = ordered[-1].concept
        ordered.append(
            max(left, key=lambda node: strengths.get(frozenset((last, node.concept)), 0))
        )
        left.remove(ordered[-1])
    return ordered, list(kept)


def _dots(places: dict[Node, tuple[float, float, int]]) -> dict[str, Dot]:
    most, growth = max((node.memories for node in places), default=0), _MOST_RADIUS - _LEAST_RADIUS
    return {
        node.concept: Dot(
            node,
            round(x, 1),
            round(y, 1),
            round(_LEAST_RADIUS + growth * math.sqrt(node.memories / (most or 1)), 1),
            side,
        )
        for node, (x, y, side) in places.items()
    }


def _curve(link: Link, one: Dot, bend: tuple[float, float], other: Dot) -> Curve:
    path = f"M{one.x} {one.y}Q{bend[0]:.1f} {bend[1]:.1f} {other.x} {other.y}"
    return Curve(link, path, round(1 + 4 * link.strength, 1))


def graph(visit: Visit) -> Response:
    concept, roles, problem = visit.given("concept").strip() or None, visit.handle.roles, None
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
        drawings={"wide": ring(picture), "narrow": rail(picture)},
        paging=visit.paging(picture.centre.memories if picture.centre else 0),
    )


ROUTES = {"GET /graph": graph}
