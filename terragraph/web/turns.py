"""One user's requests take turns, so that they cannot occupy every thread of the server."""

import asyncio
from weakref import WeakValueDictionary

from terragraph.sync.directory import ServerUser

_AT_ONCE = 2


class Turns:
    def __init__(self) -> None:
        self._of_user: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def of(self, user: ServerUser) -> asyncio.Semaphore:
        return self._of_user.setdefault(user.handle, asyncio.Semaphore(_AT_ONCE))
