"""Which contexts are in view from one folder, or in one isolated root."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from terragraph.disk.files import PathLike, Watch, checked_path
from terragraph.model.errors import InvalidInputError, StorageError, suggestion
from terragraph.model.names import (
    GLOBAL,
    ISOLATED,
    ME,
    PARENT,
    PROJECT,
    REPO,
    full_name,
    is_parents,
    is_server_name,
)
from terragraph.model.text import snippet
from terragraph.store.account import Account, AccountFile, Replica
from terragraph.store.clones import Marker
from terragraph.store.contexts import Context, Remote, path_digest
from terragraph.store.projects import Projects
from terragraph.store.repository import SHARED_FOLDER, Repository, find_repository, is_submodule
from terragraph.store.settings import SETTINGS_FILE, Settings, SettingsFile, read_settings

ROOT_VARIABLES = ("TERRAGRAPH_DATA", "TERRAPHIM_DEFAULT_DATA_PATH")
_MAX_SUGGESTED = 20


class Location:
    """Decides once which root and repository apply. The contexts are looked up on each call."""

    def __init__(self, root: PathLike | None, folder: PathLike | None, project: str | None) -> None:
        if root is None:
            root = next(filter(None, map(os.environ.get, ROOT_VARIABLES)), None)
        self.is_isolated = root is not None
        self.folder = os.path.realpath(os.curdir if folder is None else checked_path(folder))
        if not os.path.isdir(self.folder):
            raise InvalidInputError(f"{self.folder} is no folder. Name one that exists.")
        if root is None:
            self.home = _user_folder("XDG_DATA_HOME", "~/.local/share")
            settings_folder = _user_folder("XDG_CONFIG_HOME", "~/.config")
        else:
            self.home = settings_folder = _checked_root(root)
        self.projects = Projects(self.home)
        self.account = AccountFile(self.home)
        self._settings: tuple[list[Context], Watch, Settings] | None = None
        self.user_settings = SettingsFile(os.path.join(settings_folder, SETTINGS_FILE))
        self.home_context = Context(ISOLATED if self.is_isolated else GLOBAL, self.home)
        self.repository = None if self.is_isolated else find_repository(self.folder)
        # Looked for only now, so that the reply to a first capture still points it out.
        foreign = os.path.join(self.home, "terraphim", "evolution", "cli-agent.json")
        is_unimported = os.path.isfile(foreign) and not self.home_context.log().stamps()
        self.terraphim_store = foreign if is_unimported else None
        self._named_project = None
        self._parents: tuple[Repository | None, dict[str, Location]] = None, {}
        self._taken_notices: dict[Marker, str] = {}
        self.is_elsewhere = False
        self._found: tuple[Watch, str | None, Marker | None] | None = None
        if project is not None:
            if self.is_isolated:
                raise InvalidInputError("An isolated data root has no projects. Name one or other.")
            own = self.project_id()
            self._named_project = self.projects.named(project).id
            if own != self._named_project:
                self.is_elsewhere, self.repository, self._found = True, None, None

    @property
    def project_folder(self) -> str:
        return self._find()[0] or (self.repository.worktree if self.repository else self.folder)

    @property
    def main_folder(self) -> str:
        """The project's folder or, from a linked worktree, that of the main one."""
        main, name = os.path.split(self.repository.common_folder if self.repository else "")
        return main if name == ".git" else self.project_folder

    @property
    def checkout(self) -> Repository | str:
        """The repository or plain folder that has, or would have, a project."""
        return self._find()[0] or self.repository or self.folder

    @property
    def parents(self) -> dict[str, "Location"]:
        """In a submodule, the repositories around it by their contexts' name, the nearest first."""
        if self._parents[0] != self.repository:
            around = []
            if self.repository and is_submodule(self.repository):
                nearest = Location(None, os.path.dirname(self.repository.worktree), None)
                around = [nearest, *nearest.parents.values()]
            named = {f"{PARENT}{n if n > 1 else ''}": each for n, each in enumerate(around, 1)}
            self._parents = self.repository, named
        return self._parents[1]

    def owner_of(self, context: Context) -> "Location":
        """Where a context's paths and imported files are: here, or in a submodule's parent."""
        return self.parents.get(context.name.removesuffix(f"-{REPO}"), self)

    @property
    def is_in_project(self) -> bool:
        return bool(self.repository or self.project_id())

    @property
    def holds_home(self) -> bool:
        return os.path.join(_home_folder(), "").startswith(os.path.join(self.folder, ""))

    def _find(self) -> tuple[str | None, Marker | None]:
        """The plain folder that is the project here, if one is, and the project's marker."""
        if self.is_isolated or self.is_elsewhere:
            return None, None
        if not self._found or self._found[0].has_changed():
            watch = Watch()
            if not (self.repository and os.path.isdir(self.repository.common_folder)):
                self._look_for_repository(watch)
            top = self.repository.worktree if self.repository else None
            folder = self.projects.folder_project(self.folder, top, watch)
            place = folder or self.repository
            self._found = watch, folder, self.projects.find(place, watch) if place else None
        return self._found[1:]

    def _look_for_repository(self, watch: Watch) -> None:
        """A handle can stay open while `git init` runs."""
        known = self._found[1] if self._found else None
        for folder in {self.folder, known or self.folder}:
            watch.note(os.path.join(folder, ".git"))
        self.repository = find_repository(self.folder)

    def make_project(self, *, is_chosen: bool = False) -> None:
        """Make this plain folder a project, unless it is the home folder or holds it.

        It stays part of a folder around it that a person has chosen as a project. One in which an
        agent merely saved something may be the parent of many projects.
        """
        if self.is_isolated or self._named_project or self.holds_home:
            return
        # A repository of dotfiles in the home folder does not make all its folders one project.
        if self.repository and self.repository.worktree != _home_folder():
            return
        folder, marker = self._find()
        is_covered = folder == self.folder or (
            folder and marker and self.projects.is_chosen(marker)
        )
        if is_chosen or not is_covered:
            self.projects.register(self.folder, is_chosen=is_chosen)
            self._found = None
            if marker and folder and not is_chosen and (own := self._find()[1]):
                notice = (
                    "An agent's save has made this folder a project of its own, so the memories "
                    f"of {folder} are no longer in view. If it is part of that project, run "
                    f"`terragraph context link {marker.project}` here."
                )
                self.projects.leave_notice(own.project, own.clone, notice)

    def choose_project(self) -> None:
        """A person who saves in a plain folder's project has accepted it, subfolders and all."""
        folder, marker = self._find()
        if folder and marker and not self.projects.is_chosen(marker):
            self.projects.register(folder, is_chosen=True)

    def note_saved(self, context: Context, memory_ids: Iterable[str]) -> None:
        """If this clone ever leaves the project, these memories go with it."""
        marker = self._find()[1] if context.name == PROJECT else None
        if marker and marker.clone and context.folder == self.projects.folder_of(marker.project):
            self.projects.note_saved(marker.project, marker.clone, memory_ids)

    def is_saved_here(self, context: Context, path: str) -> bool:
        """Whether this clone wrote a file of the project. From outside, whether no clone did."""
        name, project_id = os.path.relpath(path, context.folder), str(self.project_id())
        if marker := self._find()[1]:
            return name in self.projects.saved_in(project_id, marker.clone)
        return name not in self.projects.saved_anywhere(project_id)

    def relative_name(self, path: str) -> str:
        """A file's path from the project's folder, with forward slashes."""
        real = os.path.realpath(os.path.join(self.folder, path))
        name = real.removeprefix(os.path.join(self.project_folder, ""))
        return name.replace(os.sep, "/").encode(errors="replace").decode()

    def project_id(self) -> str | None:
        marker = self._find()[1]
        return marker.project if marker else self._named_project

    @property
    def personal_name(self) -> str:
        """The context for what is about the user."""
        return self.home_context.name

    @property
    def default_name(self) -> str:
        """The context that takes writes."""
        return PROJECT if self.is_in_project else self.home_context.name

    def contexts(self) -> list[Context]:
        """Those in view, widest first. A project that was never written to is not among them."""
        own = self._own_contexts()
        return [own[0], *self._replicas(own), *self._parents_contexts(own), *own[1:]]

    def _replicas(self, own: list[Context]) -> list[Context]:
        if not (account := self.account.read()) or not account.replicas:
            return []
        try:
            names = self._settings_of(own).server_contexts
        except InvalidInputError:
            # Whatever needs the settings reports the fault.
            return []
        for parent in self.parents.values():
            with suppress(InvalidInputError):
                names += parent.settings().server_contexts
        return [self.context_of(account, each) for each in reversed(account.named(names))]

    def _parents_contexts(self, own: list[Context]) -> list[Context]:
        """After `context link`, a submodule and its parent are one project, which is seen once."""
        found: list[Context] = []
        for name, parent in self.parents.items():
            for context in reversed(parent._own_contexts()[1:]):
                if all(context[1:] != each[1:] for each in (*own, *found)):
                    suffix = f"-{REPO}" if context.name == REPO else ""
                    found.append(context._replace(name=name + suffix))
        return found[::-1]

    def context_of(self, account: Account, replica: Replica) -> Context:
        folder = os.path.join(self.account.replicas_folder, replica.id)
        return Context(
            replica.names[0], folder, None, Remote(replica.id, account.username, replica.can_write)
        )

    def settings(self) -> Settings:
        return self._settings_of(self._own_contexts())

    @property
    def roles_folder(self) -> str | None:
        """Has the user's own roles. Those who have none cannot name a role by its path either."""
        return os.path.join(self.home, "roles")

    def returning_contexts(self) -> dict[str, str]:
        """Where an export's memories go back to, by the name of the context that they left.

        From this machine, nothing goes to a server's context that the user has not named.
        """
        names = {GLOBAL: self.personal_name}
        if self.is_in_project:
            names |= {PROJECT: PROJECT} | ({REPO: REPO} if self.shared_folder() else {})
        return names

    def project_marks(self) -> tuple[str, ...]:
        """The project's id, and then its origin, which is the same on every machine."""
        self.contexts()
        if not (project_id := self.project_id()):
            return ()
        project = self.projects.read(project_id)
        return (project_id, project.origin) if project and project.origin else (project_id,)

    def checked_output(self, path: PathLike) -> str:
        """A path that the user wants written, unless that would damage a store."""
        stores = [os.path.realpath(context.log().folder) for context in self.contexts()]
        if os.path.dirname(os.path.realpath(text := checked_path(path))) in stores:
            raise InvalidInputError(f"{text} is inside the store itself. Name another folder.")
        return text

    def project_notice(self, *, is_seen: bool) -> str | None:
        """Why memories that were in view in this folder no longer are."""
        if not (marker := self._find()[1]):
            here = self.repository
            return self.projects.replaced_notice(here.common_folder) if here else None
        if notice := self.projects.take_notice(marker, is_seen=is_seen):
            self._taken_notices[marker] = notice
        return self._taken_notices.get(marker)

    def notices(self) -> Iterator[str]:
        """Sentences about what the repository's settings ask for in vain."""
        yield from self.settings().problems
        if self.account.read() and (names := self.suggested_contexts()):
            yield (
                f"The repository's settings name {', '.join(names)}. Only you can bring a context "
                "into view, with `terragraph context use NAME`."
            )

    def suggested_contexts(self) -> list[str]:
        """The server's contexts that the repository names, and that the user has not."""
        settings, account = self.settings(), self.account.read()
        username = account.username if account else ME
        own = {full_name(name, username) for name in settings.server_contexts}
        names = (full_name(name, username) for name in settings.suggested_contexts)
        return [snippet(name, 130) for name in names if name not in own][:_MAX_SUGGESTED]

    def _settings_of(self, own: list[Context]) -> Settings:
        if not self._settings or self._settings[0] != own or self._settings[1].has_changed():
            watch = Watch()
            self._settings = own, watch, read_settings(self.settings_files(own), watch)
        return self._settings[2]

    def _own_contexts(self) -> list[Context]:
        project_id, shared = self.project_id(), self.shared_folder()
        if shared and self.repository and not project_id:
            project_id = self._registered_if_possible(self.repository)
        if not project_id:
            return [self.home_context]
        folder = self.projects.folder_of(project_id)
        repo = [Context(REPO, os.path.join(folder, REPO), shared)] if shared else []
        return [self.home_context, Context(PROJECT, folder), *repo]

    def shared_folder(self) -> str | None:
        """The repository's `.terragraph`, unless a link would lead writes out of it."""
        if not self.repository:
            return None
        folder = os.path.join(self.repository.worktree, SHARED_FOLDER)
        is_usable = os.path.isdir(folder) and not any(
            map(os.path.islink, (folder, os.path.join(folder, "evolution")))
        )
        return folder if is_usable else None

    def checked_name(self, name: str | None) -> str:
        """The name of a context that is or can be in view. None gives the one that takes writes."""
        if name is None:
            return self.default_name
        names = list(dict.fromkeys((self.home_context.name, self.default_name)))
        if self.shared_folder():
            names.append(REPO)
        if self.parents:
            names += [each.name for each in self.contexts() if is_parents(each.name)]
        wanted = str(name).casefold()
        if account := self.account.read():
            names += [context.name for context in self.contexts() if context.remote]
            wanted = full_name(wanted, account.username)
            # What is meant for oneself must not go to the team that now has that context.
            if (replica := account.find(wanted)) and replica.names[0] != wanted:
                raise InvalidInputError(
                    f"{wanted} has been transferred. Name it {replica.names[0]}."
                )
        if wanted in names:
            return wanted
        if is_server_name(wanted):
            step = f"terragraph context use {wanted}" if account else "terragraph login URL"
            cause = f"it has no replica here; run `{step}`"
        elif self.is_isolated:
            cause = "an isolated data root is the only context"
        elif wanted == REPO and self.repository:
            cause = f"there is no real folder {SHARED_FOLDER}; `terragraph init --repo` makes one"
        elif wanted == PROJECT:
            cause = "this is not a git repository; `terragraph init` makes a folder a project"
        elif wanted == REPO:
            cause = "this is not a git repository"
            cause += " of that project" if self._named_project else ""
        else:
            cause = "there is no such name"
        raise InvalidInputError(
            f"The context {name!r} is not in view: {cause}.{suggestion(wanted, names)} "
            f"In view: {', '.join(names)}."
        )

    def context_for_writing(self, name: str | None) -> Context:
        wanted = self.checked_name(name)
        if wanted in (PROJECT, REPO) and not self.project_id():
            self.projects.register(self.checkout)
            self._found = None
        return next(context for context in self.contexts() if context.name == wanted)

    def settings_files(self, contexts: list[Context]) -> list[SettingsFile]:
        """Weakest first: the user's, the repository's, and the user's own for this project."""
        files = [self.user_settings]
        for context in (each for each in reversed(contexts) if each.name in (PROJECT, REPO)):
            worktree = context.shared_folder and os.path.dirname(context.shared_folder)
            path = os.path.join(context.shared_folder or context.folder, SETTINGS_FILE)
            files.append(SettingsFile(path, worktree))
        return files

    def _registered_if_possible(self, repository: Repository) -> str:
        """A shared log's index needs a private folder. Without one it is built in memory."""
        try:
            self.projects.register(repository)
        except (OSError, StorageError, InvalidInputError):
            return path_digest(repository.common_folder)
        self._found = None
        return str(self.project_id())


def _home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def _user_folder(variable: str, on_linux: str) -> str:
    # The platformdirs package would add a quarter of Python's own start-up to every prompt.
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):
        usual = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}
        base = os.path.expanduser(usual.get(sys.platform, on_linux))
    return os.path.normpath(os.path.join(base, "terragraph"))


def _checked_root(root: PathLike) -> str:
    path = os.path.abspath(checked_path(root))
    if os.path.exists(path) and not os.path.isdir(path):
        raise InvalidInputError(f"The data root {path} is a file. Give the path of a folder.")
    return path
