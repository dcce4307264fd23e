"""Where memories live: the contexts in view from one folder, or in one isolated root."""

import os
from typing import NamedTuple

from terragraph.disk.files import PathLike
from terragraph.model.errors import InvalidInputError, suggestion
from terragraph.store.log import EventLog
from terragraph.store.projects import Projects
from terragraph.store.repository import find_repository

GLOBAL, PROJECT, ISOLATED = "global", "project", "isolated"
ROOT_VARIABLES = ("TERRAGRAPH_DATA", "TERRAPHIM_DEFAULT_DATA_PATH")
SETTINGS_FILE = "settings.toml"


class Context(NamedTuple):
    """`folder` holds all that is private: the log, the caches and the learned vocabulary."""

    name: str
    folder: str

    @property
    def cache_folder(self) -> str:
        return os.path.join(self.folder, "cache")

    def log(self) -> EventLog:
        return EventLog(os.path.join(self.folder, "evolution"), self.folder)


class Place:
    """Decides once which root and repository apply. The contexts are looked up on each call."""

    def __init__(self, root: PathLike | None, folder: PathLike | None) -> None:
        if root is None:
            root = next(filter(None, map(os.environ.get, ROOT_VARIABLES)), None)
        self.is_isolated = root is not None
        if root is None:
            from platformdirs import PlatformDirs

            folders = PlatformDirs("terragraph", appauthor=False)
            self.home, settings_folder = folders.user_data_dir, folders.user_config_dir
            self.repository = find_repository(os.path.realpath(folder or os.curdir))
        else:
            self.home = settings_folder = _checked_root(root)
            self.repository = None
        self.projects = Projects(self.home)
        self.user_settings_path = os.path.join(settings_folder, SETTINGS_FILE)
        self.home_context = Context(ISOLATED if self.is_isolated else GLOBAL, self.home)

    def contexts(self) -> list[Context]:
        """Those in view, widest first. A project that was never written to is not among them."""
        project_id = self.repository and self.projects.find(self.repository)
        if not project_id:
            return [self.home_context]
        return [self.home_context, Context(PROJECT, self.projects.folder_of(project_id))]

    def checked_name(self, name: str | None) -> str:
        """The name of a context that is or can be in view. None gives the one that takes writes."""
        names = [self.home_context.name, *([PROJECT] if self.repository else [])]
        if name is None or name.casefold() in names:
            return (name or names[-1]).casefold()
        if self.is_isolated:
            cause = "an isolated data root is the only context"
        else:
            cause = "this is not a git repository" if name == PROJECT else "there is no such name"
        raise InvalidInputError(
            f"The context {name!r} is not in view: {cause}.{suggestion(name, names)} "
            f"In view: {', '.join(names)}."
        )

    def context_for_writing(self, name: str | None) -> Context:
        if self.checked_name(name) == PROJECT and self.repository:
            return Context(
                PROJECT, self.projects.folder_of(self.projects.register(self.repository))
            )
        return self.home_context

    def settings_paths(self) -> list[str]:
        """Weakest first."""
        private = [os.path.join(context.folder, SETTINGS_FILE) for context in self.contexts()[1:]]
        return [self.user_settings_path, *private]

    def unimported_terraphim_store(self) -> str | None:
        path = os.path.join(self.home, "terraphim", "evolution", "cli-agent.json")
        return path if os.path.isfile(path) and not self.home_context.log().stamps() else None


def _checked_root(root: PathLike) -> str:
    if not isinstance(root, str | os.PathLike) or not str(root).strip() or "\0" in str(root):
        raise InvalidInputError(f"{root!r} is no data root. Give the path of a folder.")
    path = os.path.abspath(os.path.expanduser(root))
    if os.path.exists(path) and not os.path.isdir(path):
        raise InvalidInputError(f"The data root {path} is a file. Give the path of a folder.")
    return path
