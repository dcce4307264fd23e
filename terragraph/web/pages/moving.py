"""Move memories, after saying who will gain and lose them."""

from typing import NamedTuple

from starlette.responses import Response

from terragraph.memories.contexts import Readers
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.names import GLOBAL, REPO, TEAM_SIGN, USER_SIGN, is_server_name
from terragraph.web.visit import Visit, local_path, page_of


class Audience(NamedTuple):
    """`people` has the members of each team among the readers, as far as the user may know."""

    context: str
    readers: Readers
    people: dict[str, list[str]]

    def beyond(self, other: "Audience", me: str) -> list[str]:
        """Those who read this context and not the other."""
        both = {me, *other.readers.names, *(p for team in other.people.values() for p in team)}
        found = []
        for name in sorted(self.readers.names - both):
            members = ", ".join(each for each in self.people.get(name, ()) if each not in both)
            found.append(f"{name}: {members}" if members else name)
        if self.context == GLOBAL:
            found.append("Your agents in all your other projects")
        elif self.context == REPO:
            found.append("Everyone who has the repository, once the change is committed")
        elif not self.readers.is_whole:
            found.append(f"Any other team with which {self.context} is shared")
        return found


def confirm(visit: Visit) -> Response:
    if not (ids := visit.given_all("id")):
        raise InvalidInputError("Tick some memories first.")
    readers = visit.handle.contexts.readers(to := visit.given_context("to"))
    if not (memories := [each for each in map(visit.handle.show, ids) if each.context != to]):
        raise ConflictError(f"{'They are' if ids[1:] else 'It is'} already in {to}.")
    sources = list(dict.fromkeys(each.context for each in memories))
    for context in (to, *sources):
        visit.check_can_write(context)
    me, teams = _people(visit) if any(map(is_server_name, (to, *sources))) else ("", {})

    def audience(context: str, readers: Readers) -> Audience:
        return Audience(context, readers, {n: teams[n] for n in readers.names if n in teams})

    new = audience(to, readers)
    olds = [audience(each, visit.handle.contexts.readers(each)) for each in sources]
    return visit.render(
        "move",
        memories=memories,
        to=to,
        changes={old.context: (new.beyond(old, me), old.beyond(new, me)) for old in olds},
        is_uploaded=is_server_name(to) and not all(map(is_server_name, sources)),
        back=local_path(visit.given("back")) if visit.given("back") else None,
    )


def _people(visit: Visit) -> tuple[str, dict[str, list[str]]]:
    """The user, and the members of their teams."""
    if visit.service:
        me, teams = visit.user.handle, visit.call("teams")
    else:
        login, teams = visit.handle.server.current(), visit.handle.server.teams()
        me = login.handle if login else ""
    members = {TEAM_SIGN + each.name: [USER_SIGN + h for h in each.members] for each in teams}
    return USER_SIGN + me, members


def move(visit: Visit) -> Response:
    moved = visit.handle.move(visit.given("id"), visit.given("to"))
    notice = " ".join((f"Moved to {moved.memory.context}.", *moved.warnings))
    return visit.redirect(notice, page_of(moved.memory))


ROUTES = {"GET /move": confirm, "POST /move": move}
