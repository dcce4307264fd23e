"""`memory.server`: the library's calls on a team server."""

from typing import Any, NamedTuple

from terragraph.disk.documents import set_toml_values
from terragraph.disk.files import PathLike, locked, storage_errors
from terragraph.disk.watch import Watch
from terragraph.library.replicas import syncing
from terragraph.library.replicas.syncing import SyncReport, account_of
from terragraph.library.workspace import Workspace, operation
from terragraph.model.addresses import USER_SIGN, full_name, split_name
from terragraph.model.directory import MEMBER, ServerContext, ServerUser, Team, Token, record_of
from terragraph.model.errors import InvalidInputError, LoginError, UnknownNameError, suggestion
from terragraph.model.fields import checked_text
from terragraph.remote.connection import Connection, checked_url, is_in_clear
from terragraph.store.account import Account
from terragraph.store.refusals import Refusal, Refusals
from terragraph.store.settings import read_settings
from terragraph.thesaurus.concept import AUTHORED
from terragraph.thesaurus.markdown_writer import render


class Login(NamedTuple):
    url: str
    handle: str


class Server:
    """Every call needs the server, but for `current`, `logout` and those on refusals.

    One that your rights do not allow raises AccessError. A context or team that you cannot see
    raises UnknownNameError, just as one that does not exist.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def login(self, url: str, token: str, *, allow_http: bool = False) -> Login:
        """Check the token, and keep it. Another account's replicas are removed.

        Logging in from a repository also uses the contexts that it names, other than your own.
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
        file = self._workspace.place.account
        with storage_errors("save the login"), locked(file.lock_path):
            if (before := file.read()) and before[:2] == account[:2]:
                account = account._replace(held=before.held)
            syncing.hold(self._workspace, account, before)
            suggested = self._workspace.place.suggested_contexts()
        if suggested:
            own = f"{USER_SIGN}{account.handle}/"
            for name in (each.name for each in self.contexts() if each.name in suggested):
                if not name.startswith(own):
                    _name_in_settings(self._workspace, name, everywhere=False, stop=False)
        return Login(url, account.handle)

    def logout(self) -> Login:
        """Remove the token and the replicas. What cannot be sent now is kept as refused."""
        account, place = account_of(self._workspace), self._workspace.place
        file = place.account
        syncing.send_promptly(
            self._workspace, {place.replica(account, each) for each in account.held}
        )
        with storage_errors("remove the login"), locked(file.lock_path):
            syncing.hold(self._workspace, account._replace(held=()), account)
            file.remove()
        return Login(account.url, account.handle)

    def current(self) -> Login | None:
        with storage_errors("read the login"):
            account = self._workspace.place.account.read()
        return Login(account.url, account.handle) if account else None

    def sync(self, *, retry: bool = False, wait_seconds: float = 300) -> SyncReport:
        """Send this machine's changes, and fetch the others'. `retry` sends refused ones again.

        It waits up to `wait_seconds` for another sync to finish.
        """
        return syncing.sync(self._workspace, retry=retry, wait_seconds=wait_seconds)

    def refused(self) -> tuple[Refusal, ...]:
        """The changes that the server refused, and that are kept here."""
        with storage_errors("read the refused changes"):
            return tuple(Refusals(self._workspace.place.account.folder).read())

    def discard_refused(self) -> tuple[Refusal, ...]:
        """Delete those changes, and return them."""
        discarded = self.refused()
        with storage_errors("discard the refused changes"):
            Refusals(self._workspace.place.account.folder).clear()
        return discarded

    def contexts(self) -> tuple[ServerContext, ...]:
        """All that you can read, whether or not they have a replica here."""
        return tuple(syncing.readable_contexts(self._connection()))

    def use(self, context: str, *, everywhere: bool = False, stop: bool = False) -> SyncReport:
        """Name a context in your settings for this project, or for all, and sync.

        `stop` takes the name out and removes the replica, until a project that names it syncs.
        """
        name = "/".join(split_name(context, account_of(self._workspace).handle))
        if not stop and name not in (names := [each.name for each in self.contexts()]):
            raise UnknownNameError(f"You can read no context {name}.{suggestion(name, names)}")
        warnings = _name_in_settings(self._workspace, name, everywhere=everywhere, stop=stop)
        report = self.sync()
        if stop and not warnings:
            dropped = syncing.drop(self._workspace, name)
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
        self._call("unshare", context=context, team=team)

    def transfer(self, context: str, to: str) -> str:
        """Hand a context to `+team`, whose maintainers can then write. Returns its new name."""
        name = str(self._call("transfer", context=context, to=to))
        self.sync()
        return name

    def delete_context(self, context: str) -> None:
        """Erase it and its memories, on the server and from every replica."""
        self._call("delete_context", context=context)
        self.sync()

    def carry_role(self, context: str, role: PathLike | None) -> int:
        """Make a role's authored concepts the context's role. Returns their number."""
        from terragraph.library.roles import reports

        concepts = reports.own_concepts(self._workspace, role)
        language = reports.described(self._workspace, role).language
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

    def set_member(self, team: str, handle: str, rank: str = MEMBER) -> None:
        """Add a user, or change their rank: owner, admin, maintainer or member."""
        self._call("set_member", team=team, handle=handle, rank=rank)

    def remove_member(self, team: str, handle: str) -> None:
        """Anyone can leave, except the last owner."""
        self._call("remove_member", team=team, handle=handle)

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
        changed = self._call("set_user", handle=handle, admin=admin, disabled=disabled)
        return record_of(ServerUser, changed)

    def tokens(self, handle: str | None = None) -> tuple[Token, ...]:
        """Your own. A server administrator can name another user, here and in `create_token`."""
        return tuple(record_of(Token, each) for each in self._call("tokens", handle=handle))

    def create_token(self, label: str = "", *, handle: str | None = None) -> Token:
        return record_of(Token, self._call("create_token", label=label, handle=handle))

    def revoke_token(self, token_id: str) -> None:
        self._call("revoke_token", id=token_id)

    def _connection(self) -> Connection:
        account = account_of(self._workspace)
        return Connection(account.url, account.token)

    def _call(self, action: str, /, **arguments: object) -> Any:
        return self._connection().call(action, **arguments)


@operation
def _name_in_settings(
    workspace: Workspace, name: str, *, everywhere: bool, stop: bool
) -> list[str]:
    place, handle = workspace.place, account_of(workspace).handle
    is_for_project = not everywhere and place.checked_name(None) != place.home_context.name
    if is_for_project:
        place.context_for_writing(None)
    files = place.settings_files(place.contexts())
    key = "project_contexts" if is_for_project else "shared_contexts"
    files = files if is_for_project else files[:1]
    names = getattr(read_settings(files, Watch()), key)
    names = [each for each in names if full_name(each, handle) != name] + [name] * (not stop)
    set_toml_values(files[-1].path, {key: names}, table="memory")
    if (name in (full_name(each, handle) for each in workspace.settings().server_contexts)) != stop:
        return []
    state = "still in view here" if stop else "not in view here"
    return [f"{name} is {state}, because of another settings file. Edit its [memory] table."]
