"""The user's login to a team server, and the replicas that they keep of its contexts."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from terragraph.disk.files import write_text
from terragraph.disk.watch import Watch
from terragraph.model.addresses import full_name
from terragraph.model.errors import StorageError


class Held(NamedTuple):
    """A context with a replica here. `names` has its name, then those before any transfer."""

    id: str
    names: tuple[str, ...]
    can_write: bool


class Account(NamedTuple):
    url: str
    handle: str
    token: str
    held: tuple[Held, ...] = ()

    def find(self, name: str) -> Held | None:
        wanted = full_name(name, self.handle)
        found = [each for each in self.held if wanted in each.names]
        return min(found, key=lambda each: each.names.index(wanted), default=None)

    def named(self, names: Iterable[str]) -> list[Held]:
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

    def write(self, account: Account) -> None:
        write_text(self._path, orjson.dumps(account._asdict(), default=tuple).decode())

    def remove(self) -> None:
        os.remove(self._path)

    def _parse(self) -> Account:
        try:
            with open(self._path, "rb") as file:
                account = Account(**orjson.loads(file.read()))
            held = (Held(key, tuple(names), can_write) for key, names, can_write in account.held)
            return account._replace(held=tuple(held))
        except (ValueError, TypeError):
            raise StorageError(f"{self._path} is damaged. Delete it, and log in again.") from None
