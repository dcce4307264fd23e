"""Move memories, after saying who will gain and lose them."""

from hashlib import sha256
from typing import NamedTuple

from starlette.responses import Response

from terragraph.memories.contexts import Readers
from terragraph.model.errors import ConflictError
from terragraph.model.memory import Memory
from terragraph.model.names import GLOBAL, REPO, TEAM_SIGN, USER_SIGN, is_server_name
from terragraph.model.text import counted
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


class Plan(NamedTuple):
    """`changes` has, for each context that memories leave, who gains them and who loses them."""

    memories: list[Memory]
    to: str
    changes: dict[str, tuple[list[str], list[str]]]

    @property
    def digest(self) -> str:
        """Of all that the user agrees to: these texts, for these readers."""
        texts = [(each.address, each.searchable_text) for each in self.memories]
        return sha256(repr((texts, self.to, self.changes)).encode()).hexdigest()


def confirm(visit: Visit) -> Response:
    return _ask(visit, _planned(visit))


def _planned(visit: Visit) -> Plan:
    ids = visit.ticked()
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
    changes = {old.context: (new.beyond(old, me), old.beyond(new, me)) for old in olds}
    return Plan(memories, to, changes)


def _ask(visit: Visit, plan: Plan) -> Response:
    return visit.render(
        "move",
        **plan._asdict(),
        digest=plan.digest,
        is_uploaded=is_server_name(plan.to) and not all(map(is_server_name, plan.changes)),
        back=local_path(visit.given("back")) if visit.given("back") else None,
    )


def _people(visit: Visit) -> tuple[str, dict[str, list[str]]]:
    """The user, and the members of their teams."""
    if visit.service:
        me, teams = visit.user.handle, visit.call("teams")
    else:
        login, teams = visit.handle.server.current(), visit.handle.server.teams()
        me = login.handle if login else ""
    members = {
        TEAM_SIGN + team.name: [USER_SIGN + h for h in team.members if h not in team.disabled]
        for team in teams
    }
    return USER_SIGN + me, members


def move(visit: Visit) -> Response:
    """If the texts or their readers have changed since the user was asked, they are asked again."""
    if visit.given("agreed") and (plan := _planned(visit)).digest != visit.given("agreed"):
        return _ask(visit, plan)
    moves = visit.handle.move_all(visit.ticked(), visit.given("to"))
    notes, first = {note: None for each in moves for note in each.warnings}, moves[0].memory
    notice = f"Moved {counted(len(moves), 'memory', 'memories')} to {first.context}."
    to = None if visit.given("back") else page_of(first)
    return visit.redirect(" ".join((notice, *notes)), to)


ROUTES = {"GET /move": confirm, "POST /move": move}
