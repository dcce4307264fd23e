"""Windows will not delete or replace a file that any process has open.

So there a cache is open only during a call, and not while that call waits for another process.
Whoever finds a file in use waits for it.
"""

import errno
import os
import time
from collections.abc import Callable
from threading import get_ident

_IN_USE_WAIT_SECONDS = 30
_RETRY_SECONDS = 0.01
# What closes each open file, and the thread that last used the file.
_holders: dict[Callable[[], None], int] = {}


def note_open(let_go: Callable[[], None]) -> None:
    _holders[let_go] = get_ident()


def let_go_of_files() -> None:
    for let_go, thread in _holders.copy().items():
        if thread == get_ident():
            _holders.pop(let_go, None)
            let_go()


def when_closed(path: str, change: Callable[[], None]) -> None:
    deadline = time.monotonic() + _IN_USE_WAIT_SECONDS
    while True:
        try:
            return change()
        except PermissionError as error:
            # The error is the same for a folder or a read-only file, which no wait mends.
            if os.path.isdir(path) or (os.path.exists(path) and not os.access(path, os.W_OK)):
                raise
            if time.monotonic() > deadline:
                cause = "Another program keeps a file open, or access to it is denied"
                raise PermissionError(errno.EACCES, cause, path) from error
        let_go_of_files()
        time.sleep(_RETRY_SECONDS)
