"""Users, their tokens, and the page's sessions. Only hashes of secrets are stored."""

import secrets
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from terragraph.model.errors import (
    ConflictError,
    InvalidInputError,
    LoginError,
    RevokedError,
    UnknownNameError,
)
from terragraph.model.events import timestamp
from terragraph.model.fields import checked_text
from terragraph.model.names import ME, PERSONAL_CONTEXT, TEAM_SIGN, USER_SIGN, checked_word
from terragraph.server import audit, schema
from terragraph.server.ownership import create_context
from terragraph.server.rights import Bearer, Caller
from terragraph.server.teams import active_owners
from terragraph.sync.directory import ServerUser, Token

SESSION_SECONDS = 30 * 24 * 3_600
_MAX_LABEL_BYTES = 200
_USERS, _TOKENS, _SESSIONS = schema.users.c, schema.tokens.c, schema.sessions.c


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()


def _bearer(row: Row[Any]) -> Bearer:
    user = Bearer(row.handle, row.is_admin, row.is_disabled)
    user.token_id = row.id
    return user


def user_of_token(connection: Connection, secret: str) -> ServerUser:
    holder = select(schema.users, _TOKENS.id, _TOKENS.is_revoked).join(schema.tokens)
    if not (row := connection.execute(holder.where(_TOKENS.digest == _digest(secret))).first()):
        raise LoginError("The server does not know this token. Ask an administrator for another.")
    if row.is_revoked or row.is_disabled:
        raise RevokedError("This token is no longer valid. Ask an administrator for another.")
    return _bearer(row)


def user_of_session(connection: Connection, secret: str) -> ServerUser:
    holder = select(schema.users, _TOKENS.id).select_from(
        schema.users.join(schema.tokens).join(schema.sessions)
    )
    is_current = (_SESSIONS.digest == _digest(secret)) & (_SESSIONS.expires_at > timestamp())
    if row := connection.execute(
        holder.where(is_current, ~_USERS.is_disabled, ~_TOKENS.is_revoked)
    ).first():
        return _bearer(row)
    raise LoginError("Sign in with your token.")


def start_session(connection: Connection, token: str) -> str:
    """It ends with the token, if that is revoked first."""
    user_of_token(connection, token)
    connection.execute(delete(schema.sessions).where(_SESSIONS.expires_at < timestamp()))
    secret = secrets.token_urlsafe(32)
    connection.execute(
        insert(schema.sessions).values(
            digest=_digest(secret),
            token_id=select(_TOKENS.id).where(_TOKENS.digest == _digest(token)).scalar_subquery(),
            expires_at=timestamp(datetime.now(UTC) + timedelta(seconds=SESSION_SECONDS)),
        )
    )
    return secret


def end_session(connection: Connection, secret: str) -> None:
    connection.execute(delete(schema.sessions).where(_SESSIONS.digest == _digest(secret)))


def appoint_admin(connection: Connection, handle: str) -> Token:
    """For whoever holds the database: the first administrator, or one who is locked out."""
    operator = Caller(connection, ServerUser("", is_admin=True, is_disabled=False))
    try:
        set_user(operator, handle, admin=True, disabled=False)
    except UnknownNameError:
        return create_user(operator, handle, admin=True)
    return create_token(operator, "recovery", handle)


def me(caller: Caller, /) -> ServerUser:
    return caller.user


def users(caller: Caller, /) -> list[ServerUser]:
    caller.check_admin()
    rows = caller.connection.execute(select(schema.users).order_by(_USERS.handle))
    return [ServerUser(*row) for row in rows]


def create_user(caller: Caller, /, handle: str, admin: bool = False) -> Token:
    caller.check_admin()
    user = ServerUser(checked_word("username", handle, USER_SIGN), admin, is_disabled=False)
    if user.handle == ME:
        raise InvalidInputError(f"{USER_SIGN}{ME} stands for whoever says it. Choose another.")
    if caller.connection.scalar(select(_USERS.handle).where(_USERS.handle == user.handle)):
        raise ConflictError(f"There is already a user {USER_SIGN}{user.handle}.")
    caller.connection.execute(insert(schema.users).values(user._asdict()))
    rank = " as a server administrator" if admin else ""
    audit.record(caller, "create_user", f"{USER_SIGN}{user.handle}{rank}")
    create_context(Caller(caller.connection, user), f"{USER_SIGN}{ME}/{PERSONAL_CONTEXT}")
    return create_token(caller, "first token", user.handle)


def set_user(
    caller: Caller, /, handle: str, admin: bool | None = None, disabled: bool | None = None
) -> ServerUser:
    caller.check_admin()
    old = caller.other_user(handle)
    user = ServerUser(
        old.handle,
        old.is_admin if admin is None else admin,
        old.is_disabled if disabled is None else disabled,
    )
    caller.connection.execute(
        update(schema.users).where(_USERS.handle == user.handle).values(user._asdict())
    )
    if not any(each.is_admin and not each.is_disabled for each in users(caller)):
        raise ConflictError("The server needs an administrator. Appoint another first.")
    if user.is_disabled != old.is_disabled:
        _record_lockout(caller, user)
    if user.is_admin != old.is_admin:
        _record_appointment(caller, user)
    return user


def _subject(caller: Caller, handle: str) -> str:
    return "You" if handle == caller.username else USER_SIGN + handle


def _record_lockout(caller: Caller, user: ServerUser) -> None:
    teams, who = sorted(Caller(caller.connection, user).ranks), _subject(caller, user.handle)
    audit.record(
        caller, "disable" if user.is_disabled else "enable", USER_SIGN + user.handle, teams
    )
    if not user.is_disabled:
        caller.notes.append(f"The tokens of {who} will work again.")
        return
    caller.is_signed_out = user.handle == caller.username
    caller.notes.append(
        f"{who} will be signed out and locked out, on every machine and in every agent. Only "
        f"{'another' if caller.is_signed_out else 'an'} administrator can undo that."
    )
    caller.notes += [
        f"{TEAM_SIGN}{team} will have no owner who can sign in. Give it another."
        for team in teams
        if not active_owners(caller, team)
    ]


def _record_appointment(caller: Caller, user: ServerUser) -> None:
    action, link = ("promote", "as") if user.is_admin else ("demote", "from")
    will = "will" if user.is_admin else "will no longer"
    audit.record(caller, action, f"{USER_SIGN}{user.handle} {link} server administrator")
    caller.notes.append(
        f"{_subject(caller, user.handle)} {will} be able to manage all users, teams and contexts, "
        "and to make a token for anyone."
    )
    if user.handle == caller.username:
        caller.notes.append("Only another administrator can undo that.")


def _holder(caller: Caller, handle: str | None) -> str:
    if not handle or checked_word("username", handle, USER_SIGN) in (ME, caller.username):
        return caller.username
    caller.check_admin()
    return caller.other_user(handle).handle


def tokens(caller: Caller, /, handle: str | None = None) -> list[Token]:
    columns = _TOKENS["id", "handle", "label", "created_at"]
    held = select(*columns).where(_TOKENS.handle == _holder(caller, handle), ~_TOKENS.is_revoked)
    rows = caller.connection.execute(held.order_by(_TOKENS.created_at))
    return [Token(*row)._replace(is_current=row.id == caller.token_id) for row in rows]


def create_token(caller: Caller, /, label: str = "", handle: str | None = None) -> Token:
    if not checked_text("label", label, _MAX_LABEL_BYTES).isprintable():
        raise InvalidInputError("A token's label must be one line of text.")
    token = Token(secrets.token_hex(4), _holder(caller, handle), label.strip(), timestamp())
    secret = f"tgk_{secrets.token_hex(32)}"
    row = {**token._asdict(), "digest": _digest(secret)}
    del row["secret"], row["is_current"]
    caller.connection.execute(insert(schema.tokens).values(row))
    audit.record(caller, "create_token", f"{token.id} for {USER_SIGN}{token.handle}")
    return token._replace(secret=secret)


def revoke_token(caller: Caller, /, id: str) -> None:
    named = _TOKENS.id == (key := checked_word("token's id", id))
    handle = caller.connection.scalar(select(_TOKENS.handle).where(named, ~_TOKENS.is_revoked))
    if not handle or not (caller.user.is_admin or handle == caller.username):
        raise UnknownNameError(f"You have no token with the id {id}.")
    caller.connection.execute(update(schema.tokens).where(named).values(is_revoked=True))
    audit.record(caller, "revoke_token", f"{key} of {USER_SIGN}{handle}")
    caller.notes.append("Every machine, agent and browser that uses it will be signed out.")
    if key == caller.token_id:
        caller.is_signed_out = True
        caller.notes.append("You signed in with this token, so that includes this browser.")
    if not tokens(caller, handle):
        caller.notes.append(
            f"It is the last token. {_subject(caller, handle)} will be locked out until an "
            "administrator makes a new one. To avoid that, make another token first."
        )
