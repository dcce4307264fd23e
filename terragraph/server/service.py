"""One server process: the actions that it offers, and each user's handle on the library."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call
from sqlalchemy import select

from terragraph.handle import Terragraph
from terragraph.model.errors import InvalidInputError, UnknownNameError
from terragraph.server import (
    accounts,
    admission,
    audit,
    carried_roles,
    journal,
    offers,
    ownership,
    schema,
    teams,
)
from terragraph.server.database import Database
from terragraph.server.effects import Effect, UnconfirmedError, access_now, effect_since
from terragraph.server.machine import Machine
from terragraph.server.rights import Caller
from terragraph.sync.directory import ServerUser, Token


def _validated(*actions: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    config = ConfigDict(arbitrary_types_allowed=True)
    return {each.__name__: validate_call(config=config)(each) for each in actions}


READS = _validated(
    *(accounts.me, accounts.users, accounts.tokens, teams.teams),
    *(ownership.contexts, ownership.pull, ownership.unheard_of, carried_roles.role),
    *(offers.offers, audit.audit_log),
)
WRITES = _validated(
    *(accounts.create_user, accounts.set_user, accounts.create_token, accounts.revoke_token),
    *(teams.create_team, teams.set_member, teams.remove_member, teams.delete_team),
    *(ownership.create_context, ownership.share, ownership.unshare, ownership.transfer),
    *(ownership.delete_context, carried_roles.set_role, carried_roles.teach),
    *(offers.offer, offers.accept_offer, offers.decline_offer),
)
# These give nobody a right to what exists, and take none away.
_HARMLESS = {
    *("create_user", "create_token", "create_team", "create_context"),
    *("set_role", "teach", "decline_offer"),
}


@contextmanager
def _argument_errors(action: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))[:100]
        raise InvalidInputError(f"{action}: {place}: {problem['msg']}.") from None


class Service:
    """`home` gets the mirrors, which hold nothing that the database does not."""

    def __init__(self, address: str, home: str, quota: int | None = None) -> None:
        self.database = Database(address, quota)
        self.machine = Machine(self.database, home)

    def user_of_token(self, token: str) -> ServerUser:
        with self.database.transaction() as connection:
            return accounts.user_of_token(connection, token)

    def user_of_session(self, session: str) -> ServerUser:
        with self.database.transaction() as connection:
            return accounts.user_of_session(connection, session)

    def start_session(self, token: str) -> str:
        with self.database.transaction(writes=True) as connection:
            return accounts.start_session(connection, token)

    def end_session(self, session: str) -> None:
        with self.database.transaction(writes=True) as connection:
            accounts.end_session(connection, session)

    def call(self, user: ServerUser, action: str, arguments: Mapping[str, Any]) -> Any:
        if action == "push":
            with _argument_errors(action):
                return self._push(user, **arguments)
        with self._acting(user, action) as caller:
            return (READS | WRITES)[action](caller, **arguments)

    def change(
        self, user: ServerUser, action: str, arguments: Mapping[str, Any], agreed: str
    ) -> tuple[Any, Effect]:
        """As `call`, but a change of access needs the digest of its effect as `agreed`.

        Otherwise it raises UnconfirmedError, with the effect that the change would have now.
        """
        with self._acting(user, action) as caller:
            before = access_now(caller.connection)
            result = WRITES[action](caller, **arguments)
            effect = effect_since(before, caller)
            if effect.deeds and action not in _HARMLESS and effect.digest != agreed:
                raise UnconfirmedError(effect)
        return result, effect

    @contextmanager
    def _acting(self, user: ServerUser, action: str) -> Iterator[Caller]:
        if action not in READS and action not in WRITES:
            raise UnknownNameError(f"The server has no action {action[:40]!r}. Upgrade it.")
        is_write = action in WRITES
        with _argument_errors(action), self.database.transaction(writes=is_write) as connection:
            if is_write:
                connection.execute(select(schema.installation).with_for_update())
            yield Caller(connection, user)
            if is_write:
                offers.drop_void(connection)
        if action == "delete_context":
            self.database.wipe_leftovers()
            self.machine.remove_deleted()

    @contextmanager
    def memory(self, user: ServerUser) -> Iterator[Terragraph]:
        """A handle on what the user can read at this moment."""
        with self.machine.workspace(user) as workspace:
            yield Terragraph(workspace)

    def close(self) -> None:
        self.machine.close()
        self.database.close()

    @validate_call
    def _push(
        self,
        user: ServerUser,
        /,
        context: str,
        changes: list[list[dict[str, Any]]],
        allow_secrets: bool = False,
        name: str | None = None,
        after: str = "",
    ) -> dict[str, Any]:
        """`name` is the context's as the writer knew it, and `after` their latest cursor."""
        with self.database.transaction() as connection:
            key, current, *_ = Caller(connection, user).context(context)
            if journal.sequence_at(connection, key, after) is None:
                return {"is_reset": True}
        with self.machine.workspace(user, only=key) as workspace:
            target = workspace.location.context_for_writing(current)
            answer = admission.push(workspace, target, changes, name, allow_secrets=allow_secrets)
        with self.database.transaction() as connection:
            return {**answer, "cursor": journal.cursor_of(connection, key), "is_reset": False}


def appoint_admin(address: str, handle: str) -> Token:
    """Make a user a server administrator, creating them if need be, and give them a new token."""
    database = Database(address)
    try:
        with database.transaction(writes=True) as connection:
            return accounts.appoint_admin(connection, handle)
    finally:
        database.close()
