"""Listen, keep things current in the background, and stop when asked."""

import ctypes
import gc
import logging
import platform
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress

import uvicorn
from starlette.applications import Starlette

from terragraph.handle import Terragraph
from terragraph.model.errors import InvalidInputError, TerragraphError
from terragraph.server.service import Service
from terragraph.sync.connection import LOOPBACK_HOSTS, checked_url
from terragraph.web.app import build_app
from terragraph.web.sites import OwnSite

DEFAULT_PORT = 8377
_LOOPBACK = "127.0.0.1"
_SYNC_SECONDS, _TENDING_SECONDS = 60, 5
_COLLECTING = (200_000, 2, 2)
_OPEN_FILES = 8_192
_M_ARENA_MAX = -8


def serve_page(
    memory: Terragraph, announce: Callable[[str], object], *, port: int | None = None
) -> None:
    """Serve the memories in view on loopback, until interrupted. `announce` is given the link."""
    try:
        listener = _listener(_LOOPBACK, DEFAULT_PORT if port is None else port)
    except InvalidInputError:
        if port is not None:
            raise
        # Another project's page may have the usual port.
        listener = _listener(_LOOPBACK, 0)
    site, port = OwnSite(memory), int(listener.getsockname()[1])
    app = build_app(site, port)
    announce(f"http://{_LOOPBACK}:{port}/?token={site.token}")
    _run(app, listener, lambda: memory.has_replicas and memory.server.sync(), _SYNC_SECONDS)


def serve_team(
    database: str,
    data_folder: str,
    announce: Callable[[str], object],
    *,
    port: int | None = None,
    host: str | None = None,
    url: str | None = None,
    quota: int | None = None,
) -> None:
    """Run one process of a team server, until interrupted. Its mirrors go in `data_folder`.

    `quota` is how many megabytes each user and each team may keep.
    """
    host, url = host or _LOOPBACK, url and checked_url(url)
    if host not in LOOPBACK_HOSTS and not url:
        raise InvalidInputError("Give --url too: the address at which people reach this server.")
    _allow_more_open_files()
    _share_one_heap()
    with closing(Service(database, data_folder, quota)) as service:
        listener = _listener(host, DEFAULT_PORT if port is None else port)
        app = build_app(service, port := listener.getsockname()[1], url)
        announce(url or f"http://{f'[{host}]' if ':' in host else host}:{port}")
        # Otherwise every few requests wait while the collector goes through all the libraries.
        gc.freeze()
        # The command line's setting would keep finished requests in memory for long.
        gc.set_threshold(*_COLLECTING)
        _run(app, listener, service.machine.tend, _TENDING_SECONDS)


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InvalidInputError(f"Cannot listen on {host}, port {port}: {cause}.") from None
    # Otherwise the body of a reply waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_more_open_files() -> None:
    """Many systems start with 1,024, which is fewer than the server keeps open."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_OPEN_FILES, hard)), hard))


def _share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and what one frees the others cannot use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _run(
    app: Starlette, listener: socket.socket, chore: Callable[[], object], seconds: int
) -> None:
    stopped = threading.Event()

    def repeat_chore() -> None:
        while not stopped.is_set():
            try:
                chore()
            except (TerragraphError, OSError) as error:
                logging.getLogger("terragraph").warning("%s", error)
            stopped.wait(seconds)

    threading.Thread(target=repeat_chore, daemon=True).start()
    # An access log would hold what people search for, and the token of a user's own page.
    config = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        ws="none",
    )
    try:
        with listener, suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    finally:
        stopped.set()
