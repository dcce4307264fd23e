"""The names of contexts, and of a server's users and teams."""

import re

from terragraph.model.errors import InvalidInputError

USER_SIGN, TEAM_SIGN, ME = "@", "+", "me"
PERSONAL_CONTEXT = "notes"
GLOBAL, PROJECT, REPO, ISOLATED = "global", "project", "repo", "isolated"
# In a submodule, the `project` and the `repo` of the repository around it. Further out, the names
# are `parent2` and `parent2-repo`, and so on.
PARENT = "parent"


def is_parents(name: str) -> bool:
    return name.startswith(PARENT)


def is_from_repository(name: str) -> bool:
    """Whether the context came with a clone, so that anyone may have written it."""
    return name == REPO or (is_parents(name) and name.endswith(REPO))


def is_server_name(name: str) -> bool:
    return name.startswith((USER_SIGN, TEAM_SIGN))


def full_name(name: str, username: str) -> str:
    """A context's name as the server spells it: in lower case, and with `@me` resolved."""
    owner, slash, rest = name.strip().casefold().partition("/")
    return f"{USER_SIGN + username if owner == USER_SIGN + ME else owner}{slash}{rest}"


def checked_word(kind: str, text: str, sign: str = "") -> str:
    """A username, a team's name or the last part of a context's, with or without its `sign`."""
    word = text.strip().casefold().removeprefix(sign)
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,59}", word):
        raise InvalidInputError(
            f"{text[:80]!r} cannot be a {kind}. Use up to 60 of a-z, 0-9, '.', '_' and '-', "
            "starting with a letter or digit."
        )
    return word


def checked_owner(text: str, username: str) -> str:
    """`@user` or `+team`."""
    if not is_server_name(owner := full_name(text, username)):
        raise InvalidInputError(f"{text[:80]!r} is no owner. Write @me, @user or +team.")
    return owner[0] + checked_word("username or team", owner[1:])


def split_name(name: str, username: str) -> tuple[str, str]:
    """A server context's owner, with its sign, and the rest of its name."""
    owner, slash, rest = name.strip().partition("/")
    if not (slash and is_server_name(owner)):
        raise InvalidInputError(
            f"{name[:80]!r} is no server context. Write @me/name, @user/name or +team/name."
        )
    return checked_owner(owner, username), checked_word("context's name", rest)
