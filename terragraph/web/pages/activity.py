"""What agents were lately given, and why. A team server has no hooks, and so no such view."""

import re

from starlette.responses import Response

from terragraph.web.visit import PAGE_SIZE, Visit

_EVENTS = {
    "prompt": "For a prompt",
    "start": "At the start of a conversation",
    "reminder": "As a reminder",
    "subagent": "For a subagent",
    "failed command": "After a command failed",
    "edit": "For a file that was changed",
    "file": "For a file that was opened",
    "command": "For a command",
    "guard": "To guard a command",
    "remember": "Saved on request",
}
_TEACHERS = {
    "authored": ", through what a person taught",
    "supplied": ", through what an agent taught",
}


def activity(visit: Visit) -> Response:
    found = visit.handle.activity(limit=PAGE_SIZE, offset=visit.offset)
    if (offset := visit.offset_within(found.total)) != visit.offset:
        found = visit.handle.activity(limit=PAGE_SIZE, offset=offset)
    paging = visit.paging(found.total)
    return visit.render(
        "activity", occasions=found.occasions, paging=paging, events=_EVENTS, in_words=_in_words
    )


def _in_words(why: str) -> str:
    if why == "pinned":
        return "It is pinned."
    if not (match := re.fullmatch(r"(?s)(.+) \((\w+)\)", why)):
        return f"{why[:1].upper()}{why[1:]}."
    names, kind = match.groups()
    if kind == "path":
        return f"It applies to {names}."
    return f"It matched {names}{_TEACHERS.get(kind, '')}."


def useless(visit: Visit) -> Response:
    is_useless = visit.given("useless") == "on"
    visit.handle.mark_useless(visit.given("id"), visit.given("at"), is_useless=is_useless)
    marked = "Marked. A memory that is often marked appears in Review."
    return visit.redirect(marked if is_useless else "The mark is removed.")


def reinforce(visit: Visit) -> Response:
    """It was of use after all, so a mark for the same occasion goes."""
    visit.handle.mark_useless(visit.given("id"), visit.given("at"), is_useless=False)
    visit.handle.reinforce(visit.given("id"))
    return visit.redirect("Reinforced today.")


ROUTES = {"GET /activity": activity, "POST /useless": useless, "POST /reinforce": reinforce}
