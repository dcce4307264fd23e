"""A team server's contexts, teams, users and tokens."""

from starlette.responses import Response

from terragraph.model.errors import UnknownNameError
from terragraph.model.text import counted
from terragraph.server.rights import MANAGERS
from terragraph.server.service import WRITES
from terragraph.sync.directory import Token
from terragraph.web.visit import Visit, local_path


def contexts(visit: Visit) -> Response:
    teams = visit.call("teams")
    return visit.render(
        "contexts",
        contexts=visit.call("contexts"),
        counts={each.name: each.memories for each in visit.contexts},
        teams=[f"+{each.name}" for each in teams if each.rank in MANAGERS or visit.user.is_admin],
    )


def role(visit: Visit) -> Response:
    carried = visit.call("role", context=visit.given("context"))
    return visit.render("role", role=carried, context=visit.given("context"))


def teams(visit: Visit) -> Response:
    return visit.render("teams", teams=visit.call("teams"), managers=MANAGERS)


def users(visit: Visit) -> Response:
    listed = visit.call("users")
    tokens = {each.handle: visit.call("tokens", handle=each.handle) for each in listed}
    return visit.render("users", users=listed, tokens=tokens)


def account(visit: Visit) -> Response:
    return visit.render("account", tokens=visit.call("tokens"))


def act(visit: Visit) -> Response:
    """A form's fields are the arguments of the action that a client would call."""
    if (action := visit.request.path_params["action"]) not in WRITES:
        raise UnknownNameError("There is no such action.")
    arguments = {name: visit.given(name) for name in visit.form if name != "back"}
    if action == "create_context" and "owner" in arguments:
        arguments = {"context": f"{visit.given('owner')}/{visit.given('name')}"}
    if isinstance(result := visit.call(action, **arguments), Token):
        return visit.render("token", token=result, back=local_path(visit.given("back")))
    return visit.redirect(
        f"Saved {counted(result, 'concept')}." if action == "set_role" else "Done."
    )


ROUTES = {
    "GET /contexts": contexts,
    "GET /role": role,
    "GET /teams": teams,
    "GET /users": users,
    "GET /account": account,
    "POST /do/{action}": act,
}
