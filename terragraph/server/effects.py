"""Who gains and who loses by a change, found by comparing everyone's rights before and after it."""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import Connection, select

from terragraph.model.names import TEAM_SIGN
from terragraph.server import schema
from terragraph.server.rights import Caller, Deed, Holding, holdings, level_of, ranks_by_user
from terragraph.sync.directory import Rank

# What each level adds to the one below it.
_ABILITIES = ("read", "write to", "administer")


class Shift(NamedTuple):
    """`strangers` counts the people whom the caller may not know of, being in no team with them."""

    people: tuple[str, ...]
    strangers: int
    is_gain: bool
    abilities: tuple[str, ...]
    contexts: tuple[str, ...]


class Effect(NamedTuple):
    """The first of the deeds is what was asked for, and the others follow from it."""

    deeds: tuple[Deed, ...]
    shifts: tuple[Shift, ...]
    notes: tuple[str, ...]
    ends_session: bool

    @property
    def digest(self) -> str:
        return sha256(repr(self).encode()).hexdigest()


class UnconfirmedError(Exception):
    """The change was taken back, since its caller has not agreed to this effect."""

    def __init__(self, effect: Effect) -> None:
        self.effect = effect


class Access(NamedTuple):
    """All that rights follow from. `ranks` has each user who is not disabled."""

    ranks: dict[str, dict[str, Rank]]
    contexts: dict[str, Holding]
    offers: set[tuple[str, str, bool]]

    def level(self, handle: str, key: str) -> int:
        is_there = handle in self.ranks and key in self.contexts
        return level_of(self.contexts[key], handle, self.ranks[handle]) if is_there else 0


def access_now(connection: Connection) -> Access:
    ranks, users = ranks_by_user(connection), schema.users.c
    active = connection.scalars(select(users.handle).where(~users.is_disabled)).all()
    offers = connection.execute(select(*schema.offers.c["context_id", "team", "is_transfer"]))
    offered = {(key, team, is_transfer) for key, team, is_transfer in offers}
    return Access({each: ranks.get(each, {}) for each in active}, holdings(connection), offered)


def effect_since(before: Access, caller: Caller) -> Effect:
    """A new offer counts as accepted, since its maker is not asked again."""
    after = access_now(caller.connection)
    for key, team, is_transfer in after.offers - before.offers:
        held = after.contexts[key]
        offered = held._replace(shared_with=held.shared_with | {team})
        after.contexts[key] = held._replace(owner=TEAM_SIGN + team) if is_transfer else offered
    shifts = tuple(_shifts(before, after, caller))
    return Effect(tuple(caller.deeds), shifts, tuple(caller.notes), caller.is_signed_out)


def _shifts(before: Access, after: Access, caller: Caller) -> Iterator[Shift]:
    contexts_of: dict[tuple[str, int, int], list[str]] = {}
    for handles, keys in _candidates(before, after):
        names = [before.contexts[key].full_name for key in keys]
        for handle in handles:
            if (old := before.level(handle, keys[0])) != (new := after.level(handle, keys[0])):
                contexts_of.setdefault((handle, old, new), []).extend(names)
    people_of: dict[tuple[bool, tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for (handle, old, new), names in sorted(contexts_of.items()):
        alike = new > old, _ABILITIES[min(old, new) : max(old, new)], tuple(sorted(names))
        people_of.setdefault(alike, []).append(handle)
    own_teams = before.ranks.get(caller.username, {}).keys()

    def is_known(handle: str) -> bool:
        teams = before.ranks.get(handle, {}) | after.ranks.get(handle, {})
        return caller.user.is_admin or handle == caller.username or bool(own_teams & teams.keys())

    for alike, people in sorted(people_of.items(), reverse=True):
        known = tuple(filter(is_known, people))
        yield Shift(known, len(people) - len(known), *alike)


def _candidates(before: Access, after: Access) -> Iterator[tuple[set[str], list[str]]]:
    """Groups of contexts that are held alike, each with the users whose rights may have changed."""
    everyone = before.ranks.keys() | after.ranks.keys()
    changed = {each for each in everyone if before.ranks.get(each) != after.ranks.get(each)}
    alike: dict[tuple[Holding, Holding | None], list[str]] = {}
    for key, old in before.contexts.items():
        new = after.contexts.get(key)
        alike.setdefault((old._replace(name=""), new and new._replace(name="")), []).append(key)
    for (old, new), keys in alike.items():
        if old != new:
            yield everyone, keys
        # To disable a user must not reveal the names of their private contexts.
        elif old.teams:
            yield changed, keys
