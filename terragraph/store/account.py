"""The user's login to a team server, and the replicas that they keep of its contexts."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from terragraph.disk.files import Watch, remove_file, storage_errors, write_text
from terragraph.model.errors import LoginError, StorageError
from terragraph.model.names import full_name

_KEYS = ("url", "handle", "token", "held")


class Replica(NamedTuple):
    """A context with a replica here. `names` has its name, then those before any transfer."""

    id: str
    names: tuple[str, ...]
    can_write: bool


class Account(NamedTuple):
    url: str
    username: str
    token: str
    replicas: tuple[Replica, ...] = ()

    def find(self, name: str) -> Replica | None:
        wanted = full_name(name, self.username)
        found = [each for each in self.replicas if wanted in each.names]
        return min(found, key=lambda each: each.names.index(wanted), default=None)

    def named(self, names: Iterable[str]) -> list[Replica]:
        return list(dict.fromkeys(filter(None, map(self.find, names))))


class AccountFile:
    def __init__(self, home: str) -> None:
        self.folder = os.path.join(home, "server")
        self.replicas_folder = os.path.join(self.folder, "replicas")
        self.lock_path = os.path.join(self.folder, "sync.lock")
        self._path = os.path.join(self.folder, "account.json")
        self._read: tuple[Watch, Account | None] | None = None

    def read(self) -> Account | None:
        if not self._read or self._read[0].has_changed():
            watch = Watch()
            self._read = watch, self._parse() if watch.note(self._path) else None
        return self._read[1]

    def current(self) -> Account:
        """Raises LoginError if there is none."""
        with storage_errors("read the login"):
            if account := self.read():
                return account
        raise LoginError("You are not logged in to a server. Run `terragraph login URL`.")

    def write(self, account: Account) -> None:
        stored = dict(zip(_KEYS, account, strict=True))
        write_text(self._path, orjson.dumps(stored, default=tuple).decode())

    def remove(self) -> None:
        remove_file(self._path)

    def _parse(self) -> Account:
        try:
            with open(self._path, "rb") as file:
                stored = orjson.loads(file.read())
            account = Account(*(stored[key] for key in _KEYS if key in stored))
            replica = (
                Replica(key, tuple(names), can_write) for key, names, can_write in account.replicas
            )
            return account._replace(replicas=tuple(replica))
        except (ValueError, TypeError):
            raise StorageError(f"{self._path} is damaged. Delete it, and log in again.") from None
