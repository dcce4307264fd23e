"""A team server's contexts, teams, users, tokens and audit log."""

from typing import Any

from starlette.responses import RedirectResponse, Response

from terragraph.model.errors import UnknownNameError
from terragraph.model.names import TEAM_SIGN
from terragraph.model.text import counted
from terragraph.server.effects import Effect, UnconfirmedError
from terragraph.server.rights import MANAGERS
from terragraph.server.service import WRITES
from terragraph.sync.directory import ServerContext, ServerUser, Team, Token
from terragraph.web.sign_in import SHOWN_TO, SIGN_IN_PATH
from terragraph.web.visit import PAGE_SIZE, Visit, link, local_path

_NO_ARGUMENTS = ("back", "agreed", SHOWN_TO)


def _managed(visit: Visit, teams: list[Team]) -> list[str]:
    return [each.name for each in teams if each.rank in MANAGERS or visit.user.is_admin]


def _administered(teams: list[Team]) -> list[ServerContext]:
    """What a server administrator is shown of every context that a team reads."""
    shares: dict[str, list[str]] = {}
    for team in teams:
        for name in team.contexts:
            is_owner = name.startswith(f"{TEAM_SIGN}{team.name}/")
            shares.setdefault(name, []).extend([] if is_owner else [team.name])
    return [ServerContext("", n, False, True, tuple(shares[n]), "", "") for n in sorted(shares)]


def contexts(visit: Visit) -> Response:
    teams = visit.call("teams")
    managed = _managed(visit, teams)
    readable = {each.name: each for each in visit.call("contexts")}
    administered = {each.name: each for each in _administered(teams if visit.user.is_admin else [])}
    return visit.render(
        "contexts",
        contexts=(readable | administered).values(),
        readable=readable,
        counts={each.name: each.memories for each in visit.contexts},
        managed=managed,
        joined=[each.name for each in teams if each.name not in managed],
        offers=visit.call("offers"),
    )


def role(visit: Visit) -> Response:
    carried = visit.call("role", context=visit.given("context"))
    return visit.render("role", role=carried, context=visit.given("context"))


def teams(visit: Visit) -> Response:
    listed = visit.call("teams")
    return visit.render(
        "teams", teams=listed, managed=_managed(visit, listed), offers=visit.call("offers")
    )


def users(visit: Visit) -> Response:
    listed = visit.call("users")
    tokens = {each.handle: visit.call("tokens", handle=each.handle) for each in listed}
    return visit.render("users", users=listed, tokens=tokens)


def account(visit: Visit) -> Response:
    return visit.render("account", tokens=visit.call("tokens"))


def audit(visit: Visit) -> Response:
    team = visit.given("team").removeprefix(TEAM_SIGN)
    found = visit.call("audit_log", team=team, before=visit.given("before"), limit=PAGE_SIZE + 1)
    entries = found[:PAGE_SIZE]
    older = link("/audit", team=team, before=entries[-1].id) if found[PAGE_SIZE:] else None
    return visit.render("audit", entries=entries, team=team, older=older)


def act(visit: Visit) -> Response:
    """A form's fields are the arguments of the action that a client would call."""
    assert visit.service
    if (action := visit.request.path_params["action"]) not in WRITES:
        raise UnknownNameError("There is no such action.")
    arguments = {name: visit.given(name) for name in visit.form if name not in _NO_ARGUMENTS}
    if action == "create_context" and "owner" in arguments:
        arguments = {"context": f"{visit.given('owner')}/{visit.given('name')}"}
    back = local_path(visit.given("back"))
    try:
        result, effect = visit.service.change(visit.user, action, arguments, visit.given("agreed"))
    except UnconfirmedError as asked:
        return visit.render(
            "confirm", effect=asked.effect, action=action, arguments=arguments, back=back
        )
    if isinstance(result, Token):
        return visit.render("token", token=result, back=back)
    if effect.ends_session:
        return RedirectResponse(link(SIGN_IN_PATH, after=action), 303)
    # The list of users, from which they came, is now closed to them.
    is_demoted = result == ServerUser(visit.user.handle, is_admin=False, is_disabled=False)
    return visit.redirect(_notice(action, result, effect), "/account" if is_demoted else back)


def _notice(action: str, result: Any, effect: Effect) -> str:
    if action == "set_role":
        return f"Saved {counted(result, 'concept')}."
    if not effect.deeds:
        return " ".join((*effect.notes, "Nothing was changed."))
    return f"You {', and '.join(each.done for each in effect.deeds)}."


ROUTES = {
    "GET /contexts": contexts,
    "GET /role": role,
    "GET /teams": teams,
    "GET /users": users,
    "GET /account": account,
    "GET /audit": audit,
    "POST /do/{action}": act,
}
