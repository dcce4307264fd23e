"""`memory.server`: the library's calls on a team server."""

from typing import Any, NamedTuple, cast

from terragraph.disk.documents import set_toml_values
from terragraph.disk.files import PathLike, Watch, locked, storage_errors
from terragraph.model.errors import InvalidInputError, LoginError, UnknownNameError, suggestion
from terragraph.model.fields import checked_text
from terragraph.model.names import PROJECT, USER_SIGN, full_name, split_name
from terragraph.store.account import Account
from terragraph.store.settings import read_settings
from terragraph.sync.audit import audit_entries
from terragraph.sync.connection import Connection, checked_url, is_in_clear
from terragraph.sync.directory import (
    AuditEntry,
    Offer,
    Rank,
    ServerContext,
    ServerUser,
    Team,
    Token,
    record_of,
)
from terragraph.sync.outbox import Refusal, Refusals
from terragraph.sync.replicas import (
    SyncReport,
    connection_of,
    drop,
    keep_replicas,
    readable_contexts,
    send_promptly,
    sync,
)
from terragraph.thesaurus.concept import AUTHORED, Concept
from terragraph.thesaurus.markdown_writer import render
from terragraph.thesaurus.role_finder import SERVER
from terragraph.workspace.workspace import HasWorkspace, Workspace, operation


class Login(NamedTuple):
    """The server that you are logged in to. `handle` is your username there."""

    url: str
    handle: str


class Server(HasWorkspace):
    """Every call needs the server, but for `current`, `logout` and those on refusals.

    One that your rights do not allow raises AccessError. A context or team that you cannot see
    raises UnknownNameError, just as one that does not exist.

    A call raises ServerError if the server gives no proper answer, and the change may then have
    been made. It raises LoginError if you are not logged in or your token is not accepted. It
    raises ConflictError if a name is taken, or the change contradicts what the server holds, as
    removing a team's last owner does.
    """

    def login(self, url: str, token: str, *, allow_http: bool = False) -> Login:
        """Check the token, and keep it. Another account's replicas are removed.

        Logging in from a repository also uses the contexts that it names, other than your own.
        Raises LoginError for a bad token, and InvalidInputError for an address without TLS.
        """
        url, token = checked_url(checked_text("URL", url)), checked_text("token", token).strip()
        if is_in_clear(url) and not allow_http:
            raise InvalidInputError(
                f"{url} has no TLS, so others could read your token and memories. Use https, or "
                "--allow-http on a network that you trust."
            )
        if not (token and token.isascii() and token.isprintable()):
            raise LoginError("That is no token. Copy the whole of it, and try again.")
        account = Account(url, Connection(url, token).call("me")["handle"], token)
        file = self._workspace.location.account
        with storage_errors("save the login"), locked(file.lock_path):
            if (before := file.read()) and before[:2] == account[:2]:
                account = account._replace(replicas=before.replicas)
            keep_replicas(self._workspace, account, before)
            suggested = self._workspace.location.suggested_contexts()
        if suggested:
            own = f"{USER_SIGN}{account.username}/"
            for name in (each.name for each in self.contexts() if each.name in suggested):
                if not name.startswith(own):
                    _name_in_settings(self._workspace, name, everywhere=False, stop=False)
        return Login(url, account.username)

    def logout(self) -> Login:
        """Remove the token and the replicas. What cannot be sent now is kept as refused."""
        account, location = self._workspace.location.account.current(), self._workspace.location
        file = location.account
        send_promptly(
            self._workspace, {location.context_of(account, each) for each in account.replicas}
        )
        with storage_errors("remove the login"), locked(file.lock_path):
            keep_replicas(self._workspace, account._replace(replicas=()), account)
            file.remove()
        return Login(account.url, account.username)

    def current(self) -> Login | None:
        """The login on this machine, or None."""
        with storage_errors("read the login"):
            account = self._workspace.location.account.read()
        return Login(account.url, account.username) if account else None

    def sync(self, *, retry: bool = False, wait_seconds: float = 300) -> SyncReport:
        """Send this machine's changes, and fetch the others'. `retry` sends refused ones again.

        It waits up to `wait_seconds` for another sync to finish.
        """
        return sync(self._workspace, retry=retry, wait_seconds=wait_seconds)

    def refused(self) -> tuple[Refusal, ...]:
        """The changes that the server refused, and that are kept here."""
        with storage_errors("read the refused changes"):
            return tuple(Refusals(self._workspace.location.account.folder).read())

    def discard_refused(self) -> tuple[Refusal, ...]:
        """Delete those changes, and return them."""
        discarded = self.refused()
        with storage_errors("discard the refused changes"):
            Refusals(self._workspace.location.account.folder).clear()
        return discarded

    def contexts(self) -> tuple[ServerContext, ...]:
        """All that you can read, whether or not they have a replica here."""
        return tuple(readable_contexts(connection_of(self._workspace)))

    def use(self, context: str, *, everywhere: bool = False, stop: bool = False) -> SyncReport:
        """Name a context in your settings for this project, or for all, and sync.

        `stop` takes the name out and removes the replica, until a project that names it syncs.
        """
        name = "/".join(split_name(context, self._workspace.location.account.current().username))
        if not stop and name not in (names := [each.name for each in self.contexts()]):
            raise UnknownNameError(f"You can read no context {name}.{suggestion(name, names)}")
        warnings = _name_in_settings(self._workspace, name, everywhere=everywhere, stop=stop)
        report = self.sync()
        if stop and not warnings:
            dropped = drop(self._workspace, name)
            report = report._replace(
                contexts=tuple(c for c in report.contexts if c.context != dropped)
            )
        return report._replace(warnings=(*warnings, *report.warnings))

    def create_context(self, context: str) -> str:
        """`@me/name`, or `+team/name` for a team that you manage. Returns its full name."""
        return str(self._call("create_context", context=context))

    def share(self, context: str, team: str) -> None:
        """Let a team read a context. You must administer the one and manage the other."""
        self._call("share", context=context, team=team)

    def unshare(self, context: str, team: str) -> None:
        """End a share. Those who administer the context can, and so can the team's managers."""
        self._call("unshare", context=context, team=team)

    def transfer(self, context: str, to: str) -> str:
        """Hand a context to `+team`, whose maintainers can then write. Returns its new name."""
        name = str(self._call("transfer", context=context, to=to))
        self.sync()
        return name

    def offer(self, context: str, team: str, *, transfer: bool = False) -> None:
        """Ask the managers of a team that you are in to accept a share, or a transfer."""
        self._call("offer", context=context, team=team, transfer=transfer)

    def offers(self) -> tuple[Offer, ...]:
        """Those that you have made, and those to the teams that you manage."""
        return tuple(record_of(Offer, each) for each in self._call("offers"))

    def accept_offer(self, context: str, team: str) -> str:
        """For the team's managers. Returns the context's name, which a transfer changes."""
        name = str(self._call("accept_offer", context=context, team=team))
        self.sync()
        return name

    def decline_offer(self, context: str, team: str) -> None:
        """The team's managers can, and so can whoever made the offer."""
        self._call("decline_offer", context=context, team=team)

    def delete_context(self, context: str) -> None:
        """Erase it and its memories, on the server and from every replica."""
        self._call("delete_context", context=context)
        self.sync()

    def carry_role(self, context: str, role: PathLike | None) -> int:
        """Make a role's authored concepts the context's role. Returns their number."""
        language, concepts = self._own_concepts(role)
        text = "".join(render(each) for each in concepts if each.kind == AUTHORED)
        count = int(self._call("set_role", context=context, markdown=text, language=language))
        self.sync()
        return count

    def teams(self) -> tuple[Team, ...]:
        """Your own. A server administrator sees all."""
        return tuple(record_of(Team, each) for each in self._call("teams"))

    def create_team(self, team: str, *, owner: str | None = None) -> None:
        """For server administrators. You are its owner, unless you name another."""
        self._call("create_team", team=team, owner=owner)

    def set_member(self, team: str, handle: str, rank: Rank | None = None) -> Rank:
        """Add a user, by default as a member, or give them another rank. Returns their rank."""
        return cast(Rank, self._call("set_member", team=team, handle=handle, rank=rank))

    def remove_member(self, team: str, handle: str) -> tuple[str, ...]:
        """Anyone can leave, except the last owner. Returns the contexts whose shares this ends."""
        return tuple(self._call("remove_member", team=team, handle=handle))

    def audit_log(self, team: str | None = None, *, limit: int = 50) -> tuple[AuditEntry, ...]:
        """The newest entries of a team that you manage, or of all such teams."""
        return audit_entries(connection_of(self._workspace), team, limit)

    def delete_team(self, team: str) -> None:
        """It must have no contexts left."""
        self._call("delete_team", team=team)

    def users(self) -> tuple[ServerUser, ...]:
        """For server administrators, as are `create_user` and `set_user`."""
        return tuple(record_of(ServerUser, each) for each in self._call("users"))

    def create_user(self, handle: str, *, admin: bool = False) -> Token:
        """Returns their first token."""
        return record_of(Token, self._call("create_user", handle=handle, admin=admin))

    def set_user(
        self, handle: str, *, admin: bool | None = None, disabled: bool | None = None
    ) -> ServerUser:
        """Change a user. Raises ConflictError if that would leave the server no administrator."""
        changed = self._call("set_user", handle=handle, admin=admin, disabled=disabled)
        return record_of(ServerUser, changed)

    def tokens(self, handle: str | None = None) -> tuple[Token, ...]:
        """Your own. A server administrator can name another user, here and in `create_token`."""
        return tuple(record_of(Token, each) for each in self._call("tokens", handle=handle))

    def create_token(self, label: str = "", *, handle: str | None = None) -> Token:
        """Make a token. Its `secret` is given only this once."""
        return record_of(Token, self._call("create_token", label=label, handle=handle))

    def revoke_token(self, token_id: str) -> None:
        """End a token, and the page's sessions that began with it."""
        self._call("revoke_token", id=token_id)

    @operation
    def _own_concepts(self, name: PathLike | None) -> tuple[str, list[Concept]]:
        """A role's language and concepts, less those from a server, which may be another team's."""
        role = (views := self._workspace.views).role(name)
        role = role._replace(extends=tuple(each for each in role.extends if each.origin != SERVER))
        project = [each for each in self._workspace.location.contexts() if each.name == PROJECT]
        return role.language, views.view_of(role, project, Watch()).thesaurus.as_written()

    def _call(self, action: str, /, **arguments: object) -> Any:
        return connection_of(self._workspace).call(action, **arguments)


@operation
def _name_in_settings(
    workspace: Workspace, name: str, *, everywhere: bool, stop: bool
) -> list[str]:
    location, username = workspace.location, workspace.location.account.current().username
    is_for_project = not everywhere and location.checked_name(None) != location.home_context.name
    if is_for_project:
        location.context_for_writing(None)
    files = location.settings_files(location.contexts())
    key = "project_contexts" if is_for_project else "shared_contexts"
    files = files if is_for_project else files[:1]
    names = getattr(read_settings(files, Watch()), key)
    names = [each for each in names if full_name(each, username) != name]
    if not stop:
        names.append(name)
    set_toml_values(files[-1].path, {key: names}, table="memory")
    if (
        name in (full_name(each, username) for each in workspace.settings().server_contexts)
    ) != stop:
        return []
    state = "still in view here" if stop else "not in view here"
    return [f"{name} is {state}, because of another settings file. Edit its [memory] table."]
