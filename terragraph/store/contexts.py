"""A context: where some memories live, who else can read them, and who is writing."""

import os
import zlib
from typing import NamedTuple

from terragraph.model.errors import AccessError
from terragraph.model.names import USER_SIGN, is_from_repository, is_parents
from terragraph.store.log import EventLog, SharedLog

PAST_FOLDER = "past"
SOURCES_FILE = "sources.json"
_ACCOUNT_VARIABLES = ("LOGNAME", "USER", "USERNAME")


class Remote(NamedTuple):
    """A context's id on its server, and who is reading it.

    The server's own copy is a mirror, which unlike a replica never has changes of its own.
    """

    id: str
    username: str
    can_write: bool
    is_mirror: bool = False


class Context(NamedTuple):
    """`folder` holds all that is private: caches, learned words and, unless shared, the log."""

    name: str
    folder: str
    shared_folder: str | None = None
    remote: Remote | None = None

    @property
    def is_shared(self) -> bool:
        """Whether others can read it, through git or a server."""
        return bool(self.shared_folder or self.remote)

    @property
    def is_replica(self) -> bool:
        return self.remote is not None and not self.remote.is_mirror

    @property
    def server_id(self) -> str:
        return self.remote.id if self.remote else ""

    @property
    def can_write(self) -> bool:
        if is_parents(self.name):
            return not is_from_repository(self.name)
        return not self.remote or self.remote.can_write

    def check_can_write(self) -> None:
        if self.shared_folder and not self.can_write:
            top = os.path.dirname(self.shared_folder)
            raise AccessError(f"{self.name} belongs to the repository in {top}. Change it there.")
        if not self.can_write:
            raise AccessError(
                f"You can read {self.name}, but not write to it. "
                "If you have been given that right, run `terragraph sync`."
            )

    @property
    def is_own(self) -> bool:
        """Whether only the user writes to it."""
        if self.remote:
            return self.name.startswith(f"{USER_SIGN}{self.remote.username}/")
        return not self.shared_folder

    @property
    def author(self) -> str:
        if self.remote:
            return self.remote.username
        return current_author(self.shared_folder)

    @property
    def role_folder(self) -> str:
        """Where a server's context has the role that it carries."""
        return os.path.join(self.folder, "role")

    @property
    def past_folder(self) -> str:
        """Has the private history of what was moved here. It must outlast a replica."""
        if not self.remote:
            return os.path.join(self.folder, PAST_FOLDER)
        server_folder = os.path.dirname(os.path.dirname(self.folder))
        return os.path.join(server_folder, PAST_FOLDER, self.remote.id)

    @property
    def cache_folder(self) -> str:
        return os.path.join(self.folder, f"cache{self._checkout_suffix}")

    @property
    def sources_path(self) -> str:
        return os.path.join(self.folder, SOURCES_FILE.replace(".", f"{self._checkout_suffix}."))

    @property
    def _checkout_suffix(self) -> str:
        """Each worktree and clone has its own checkout of a shared log."""
        return f"-{path_digest(self.shared_folder)}" if self.shared_folder else ""

    def log(self) -> EventLog:
        if self.shared_folder:
            return SharedLog(os.path.join(self.shared_folder, "evolution"), self.folder)
        folder = os.path.join(self.folder, "evolution")
        return EventLog(folder, self.folder, is_only_copy=not self.remote)


def path_digest(path: str) -> str:
    return f"{zlib.crc32(os.fsencode(path)):08x}"


def current_author(shared_folder: str | None = None) -> str:
    """In a repository's shared folder it is the name that teammates know from commits."""
    name = (
        os.environ.get("TERRAGRAPH_AUTHOR")
        or (shared_folder and _name_in_git(shared_folder))
        or next(filter(None, map(os.environ.get, _ACCOUNT_VARIABLES)), None)
        or _account_name()
    )
    return name.encode(errors="replace").decode()


def _name_in_git(folder: str) -> str:
    from terragraph.store.git import GitError, git_output

    try:
        return git_output(folder, "config", "user.name", no=1).decode(errors="replace").strip()
    except GitError:
        return ""


def _account_name() -> str:
    from getpass import getuser

    try:
        return getuser()
    except (KeyError, OSError, ImportError):
        # A container can run under an account that has no name.
        return "unknown"
