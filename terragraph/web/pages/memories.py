"""List, show, create, change and delete memories."""

import re
from contextlib import suppress
from typing import Any

from starlette.responses import Response

from terragraph.model.errors import (
    AccessError,
    ConflictError,
    InvalidInputError,
    MemoryNotFoundError,
)
from terragraph.model.memory import STORED_FIELDS, Memory
from terragraph.model.text import counted, snippet
from terragraph.web.visit import PAGE_SIZE, QUOTED_CHARACTERS, Visit, page_of

_SHOWN: dict[str, dict[str, bool]] = {
    "enabled": {"enabled": True},
    "disabled": {"enabled": False},
    "starred": {"favourite": True},
    "pinned": {"pinned": True},
}
_FILTERS = ("search", "item_type", "status", "source", "context", "tag")
_MAX_CHARACTERS_MATCHED = 20_000
_LINES = (
    *(name for name in STORED_FIELDS if STORED_FIELDS[name].label),
    "item_type",
    "status",
    "importance",
    "due",
)
_LISTS = ("tags", "paths", "guards")
_SWITCHES = {
    "enabled": ("Disabled.", "Enabled."),
    "favourite": ("Star removed.", "Starred."),
    "pinned": ("Unpinned.", "Pinned."),
    "experimental": ("No longer experimental.", "Marked as experimental."),
}


def memories(visit: Visit) -> Response:
    filters: dict[str, Any] = {name: visit.given(name) for name in _FILTERS if visit.given(name)}
    filters |= _SHOWN.get(visit.given("show"), {})
    total = visit.handle.count(**filters)
    return visit.render(
        "memories",
        memories=visit.handle.list(limit=PAGE_SIZE, offset=visit.offset_within(total), **filters),
        paging=visit.paging(total),
        is_filtered=bool(filters.keys() - {"context"}),
        context=visit.given_context(),
        budgets=visit.handle.pinned_budgets(),
    )


def one_memory(visit: Visit) -> Response:
    found = visit.handle.show(visit.given("id"))
    matches = visit.handle.roles.matches(None, found.searchable_text[:_MAX_CHARACTERS_MATCHED])
    left, _, rest = visit.given("id").partition(":")
    similar = None
    with suppress(MemoryNotFoundError):
        similar = visit.handle.show(visit.given("like")) if visit.given("like") else None
    return visit.render(
        "memory",
        memory=found,
        has_moved=bool(rest) and left != found.context and not found.id.startswith(left),
        similar=similar if similar and similar.is_live else None,
        history=visit.handle.history(found.address),
        concepts=list({each.concept.casefold(): each.concept for each in matches}.values()),
        budgets=[each for each in visit.handle.pinned_budgets() if each.context == found.context],
    )


def _in_form(memory: Memory) -> dict[str, str]:
    """The fields as a browser sends them back, so that one which was not touched stays as it is."""
    lines = {name: re.sub("[\r\n]", "", getattr(memory, name) or "") for name in _LINES}
    texts = {"content": memory.content, **{n: "\n".join(getattr(memory, n)) for n in _LISTS}}
    texts = {
        name: re.sub("\r\n?", "\n", text).replace("\0", "\ufffd") for name, text in texts.items()
    }
    return {**lines, **texts, **{name: "on" if getattr(memory, name) else "" for name in _SWITCHES}}


def _changes(visit: Visit, memory: Memory) -> dict[str, Any]:
    changes: dict[str, Any] = {
        name: visit.given(name)
        for name, was in _in_form(memory).items()
        if visit.given(name) != was
    }
    changes |= {name: bool(changes[name]) for name in _SWITCHES if name in changes}
    for name in changes.keys() & _LISTS:
        old, new = getattr(memory, name), [line.strip() for line in changes.pop(name).split("\n")]
        for key, these, others in ((name, new, old), (f"remove_{name}", old, new)):
            if members := [each for each in these if each and each not in others]:
                changes[key] = members
    return changes


def new(visit: Visit) -> Response:
    values = _in_form(Memory("", ""))
    values["item_type"] = visit.given("item_type") or values["item_type"]
    if context := visit.given_context():
        visit.check_can_write(context)
    return visit.render("edit", memory=None, values=values)


def create(visit: Visit) -> Response:
    fields = {"content": "", **_changes(visit, Memory("", ""))}
    fields["allow_secrets"] = bool(visit.given("allow_secrets"))
    receipt = visit.handle.save(**fields, context=visit.given("context") or None)
    notes = ["Saved." if receipt.created else "That text was already saved.", *receipt.changes]
    if similar := receipt.similar:
        notes.append(f"It is close to “{snippet(similar.content, QUOTED_CHARACTERS)}”")
    saved = page_of(receipt.memory, like=similar and similar.address)
    return visit.redirect(" ".join((*notes, *receipt.warnings)), saved)


def edit(visit: Visit) -> Response:
    memory = visit.handle.show(visit.given("id"))
    visit.check_can_write(memory.context)
    return visit.render("edit", memory=memory, values=_in_form(memory))


def amend(visit: Visit) -> Response:
    """Only what was changed in the form is written, so what others changed meanwhile stays."""
    with visit.as_seen() as seen:
        changes = _changes(visit, seen)
        if seen.conflicted:
            changes.setdefault("content", seen.content)
        if not changes:
            return visit.redirect("Nothing was changed.", page_of(seen))
        allow_secrets = bool(visit.given("allow_secrets"))
        saved = visit.handle.amend(visit.given("id"), **changes, allow_secrets=allow_secrets)
        return visit.redirect("Saved.", page_of(saved))


def switch(visit: Visit) -> Response:
    name, _, state = visit.given("set").partition("=")
    if name not in _SWITCHES:
        raise InvalidInputError(f"A memory has no switch {name[:40]!r}.")
    changes: dict[str, Any] = {name: state == "on"}
    visit.handle.amend(visit.given("id"), **changes)
    return visit.redirect(_SWITCHES[name][state == "on"])


def verify(visit: Visit) -> Response:
    with visit.as_seen(is_judged=True):
        visit.handle.verify(visit.given("id"))
    return visit.redirect("Marked as checked today.")


def forget(visit: Visit) -> Response:
    with visit.as_seen(is_judged=True):
        forgotten = visit.handle.forget(visit.given("id"))
    return visit.redirect(" ".join(("Deleted, with its history.", *forgotten.warnings)))


def change_many(visit: Visit) -> Response:
    """Each action changes all of the memories, or none."""
    ids = visit.ticked()
    verb, count = visit.given("do"), counted(len(ids), "memory", "memories")
    if verb == "delete":
        with visit.ticked_as_seen():
            notes = {note: None for each in visit.handle.forget_all(ids) for note in each.warnings}
        return visit.redirect(" ".join((f"Deleted {count}.", *notes)))
    if verb not in ("enable", "disable"):
        raise InvalidInputError("Choose what to do with them.")
    try:
        visit.handle.amend_all(ids, enabled=verb == "enable")
    except (AccessError, ConflictError, MemoryNotFoundError) as error:
        raise type(error)(f"None was {verb}d. {error}") from None
    return visit.redirect(f"{verb.capitalize()}d {count}.")


ROUTES = {
    "GET /": memories,
    "GET /memory": one_memory,
    "GET /new": new,
    "POST /new": create,
    "GET /edit": edit,
    "POST /edit": amend,
    "POST /switch": switch,
    "POST /verify": verify,
    "POST /delete": forget,
    "POST /many": change_many,
}
