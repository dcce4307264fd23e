"""One request for a page: who asks, what they sent, and the ways to answer."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote, unquote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from terragraph.disk.files import file_name_for
from terragraph.graph.answer import TermMatch
from terragraph.handle import Terragraph
from terragraph.memories.contexts import ContextInfo
from terragraph.memories.texts import Texts
from terragraph.model.errors import AccessError, ConflictError, InvalidInputError, UnknownNameError
from terragraph.model.fields import has_private_part
from terragraph.model.memory import CHOICES, LISTED_FIELDS, STORED_FIELDS, Memory
from terragraph.model.names import full_name
from terragraph.model.text import as_text, counted, snippet
from terragraph.server.service import Service
from terragraph.sync.directory import RANKS, ServerUser

PAGE_SIZE = 25
QUOTED_CHARACTERS = 80
_NOTICE_COOKIE = "terragraph-notice"
_MAX_NOTICE_CHARACTERS = 400
_SAVED_TEXTS = (*STORED_FIELDS, "note", "concept", "terms", "markdown")

templates = Environment(
    loader=FileSystemLoader(os.path.join(os.path.dirname(__file__), "templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def link(path: str, /, **values: object) -> str:
    return f"{path}?{urlencode({key: value for key, value in values.items() if value})}".rstrip("?")


def page_of(memory: Memory, **values: object) -> str:
    return link("/memory", id=memory.address, **values)


def pieces(text: str, matches: Iterable[TermMatch]) -> list[tuple[str, str]]:
    """The text in order, each piece with the concepts that it names, if any."""
    spans: list[tuple[int, int, dict[str, None]]] = []
    for match in sorted(matches, key=lambda each: each.start):
        start, end, concepts = match.start, match.end, {match.concept: None}
        if spans and start < spans[-1][1]:
            start, earlier_end, earlier = spans.pop()
            end, concepts = max(end, earlier_end), earlier | concepts
        spans.append((start, end, concepts))
    found, position = [], 0
    for start, end, concepts in spans:
        found += [(text[position:start], ""), (text[start:end], ", ".join(concepts))]
        position = end
    return [*found, (text[position:], "")]


GLOBALS: dict[str, Any] = {
    "link": link,
    "page_of": page_of,
    "counted": counted,
    "item_types": CHOICES["item_type"],
    "statuses": CHOICES["status"],
    "sources": CHOICES["source"],
    "importances": CHOICES["importance"],
    "ranks": RANKS,
    "stored_fields": STORED_FIELDS,
    "listed_fields": LISTED_FIELDS,
}
FILTERS: dict[str, Callable[..., str]] = {
    "snippet": snippet,
    "html_id": file_name_for,
    "thousands": "{:,}".format,
    "moment": lambda time: f"{time[:10]} {time[11:16]} UTC",
    "shown": as_text,
}


templates.globals.update(GLOBALS)
templates.filters.update(FILTERS)


class Paging(NamedTuple):
    """`previous` and `next` are links."""

    first: int
    last: int
    total: int
    previous: str | None
    next: str | None


class Visit:
    """`service` is None on a user's own page."""

    def __init__(
        self,
        request: Request,
        form: FormData,
        user: ServerUser,
        handle: Terragraph,
        service: Service | None,
    ) -> None:
        self.request = request
        self.form = form
        self.user = user
        self.handle = handle
        self.service = service
        self.texts = Texts(handle.show)

    def given(self, name: str) -> str:
        """From the form or the address. A browser sends each line break as CRLF."""
        value = (self.form if self.request.method == "POST" else self.request.query_params).get(
            name
        )
        return value.replace("\r\n", "\n") if isinstance(value, str) else ""

    def given_all(self, name: str) -> list[str]:
        sent = self.form if self.request.method == "POST" else self.request.query_params
        return [each for each in sent.getlist(name) if isinstance(each, str)]

    def given_context(self, name: str = "context") -> str:
        """As the server spells it, so that `@me` works in an address."""
        given = self.given(name)
        return full_name(given, self.user.handle) if self.service else given

    def as_seen(
        self, name: str = "id", seen: str = "seen", *, is_judged: bool = False
    ) -> AbstractContextManager[Memory]:
        """The memory that a field names, in the version that its form showed."""
        if not self.given(seen):
            return nullcontext(self.handle.show(self.given(name)))
        return self.handle.as_seen(self.given(name), self.given(seen), is_judged=is_judged)

    def ticked(self) -> list[str]:
        if not (ids := self.given_all("id")):
            raise InvalidInputError("Tick some memories first.")
        return ids

    @contextmanager
    def ticked_as_seen(self) -> Iterator[None]:
        """For an action that rests on what each of the ticked memories said in the list."""
        with ExitStack() as shown:
            for address in self.ticked():
                if version := self.given(f"seen-{file_name_for(address)}"):
                    try:
                        shown.enter_context(self.handle.as_seen(address, version, is_judged=True))
                    except ConflictError as error:
                        text = snippet(self.handle.show(address).content, QUOTED_CHARACTERS)
                        raise ConflictError(f"“{text}”: {error}") from None
            yield

    def check_can_write(self, context: str) -> None:
        """Before a form is offered, so that nobody fills in one that will be refused."""
        if context not in (each.name for each in self.contexts):
            raise UnknownNameError(f"You can read no context {context[:130]}.")
        if context not in self.writable:
            raise AccessError(f"You can read {context}, but not write to it.")

    def call(self, action: str, /, **arguments: object) -> Any:
        assert self.service
        return self.service.call(self.user, action, arguments)

    @cached_property
    def contexts(self) -> Sequence[ContextInfo]:
        return self.handle.contexts.list(in_view=True)[::-1]

    @cached_property
    def writable(self) -> list[str]:
        """The one that takes captures comes first."""
        usual_first = sorted(self.contexts, key=lambda each: not each.takes_captures)
        return [each.name for each in usual_first if each.can_write]

    @cached_property
    def roles(self) -> list[str]:
        """The selected one comes first."""
        usable = [each for each in self.handle.roles.list() if not each.problem]
        return [each.name for each in sorted(usable, key=lambda each: not each.selected)]

    @property
    def role(self) -> str:
        """Only a listed name, since a role can also be any folder's path."""
        if (name := self.given("role") or self.roles[0]) not in self.roles:
            raise InvalidInputError(f"There is no role {name[:80]!r} here.")
        return name

    @property
    def here(self) -> str:
        url = self.request.url
        return f"{url.path}?{url.query}".rstrip("?")

    @property
    def offset(self) -> int:
        number = self.given("page")
        return PAGE_SIZE * max(0, int(number) - 1) if number.isdecimal() and len(number) < 8 else 0

    def offset_within(self, total: int) -> int:
        """The last page, if a deletion has left none at the number asked for."""
        return min(self.offset, max(0, total - 1) // PAGE_SIZE * PAGE_SIZE)

    def paging(self, total: int) -> Paging:
        first = self.offset_within(total)
        last, number = min(first + PAGE_SIZE, total), first // PAGE_SIZE + 1

        def to(page: int) -> str:
            return link(self.request.url.path, **{**self.request.query_params, "page": page})

        previous, following = to(number - 1), to(number + 1)
        return Paging(
            first + 1, last, total, previous if first else None, following if last < total else None
        )

    def _waiting_offers(self) -> int:
        """Those that others have made, and that this user can accept."""
        offers = self.call("offers") if self.service else ()
        return sum(each.by != self.user.handle for each in offers)

    def render(self, template: str, **values: object) -> Response:
        notice = unquote(self.request.cookies.get(_NOTICE_COOKIE, ""))
        html = templates.get_template(f"{template}.html").render(
            visit=self,
            notice=notice,
            warnings=() if self.service else self.handle.warnings(),
            proposals=self.handle.proposals(limit=0).total,
            waiting_offers=self._waiting_offers(),
            open_commitments=self.handle.count_commitments(),
            **values,
        )
        response = HTMLResponse(html)
        if notice:
            response.delete_cookie(_NOTICE_COOKIE)
        return response

    def redirect(self, notice: str, to: str | None = None) -> Response:
        """By default, back to the page that the form was on."""
        response = RedirectResponse(to or local_path(self.given("back")), 303)
        notice = notice[:_MAX_NOTICE_CHARACTERS]
        if any(has_private_part(self.given(name)) for name in _SAVED_TEXTS):
            notice += " Its private parts were removed."
        text = quote(notice)
        response.set_cookie(_NOTICE_COOKIE, text, max_age=30, httponly=True, samesite="strict")
        return response


Page: TypeAlias = Callable[[Visit], Response]


def local_path(path: str) -> str:
    """A browser would take `//host` and `/\\host` for another site."""
    is_local = path[:1] == "/" and path[1:2] not in ("/", "\\") and path.isprintable()
    return path if is_local else "/"
