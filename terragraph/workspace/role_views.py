"""A role as it is seen from the contexts in view, kept until one of its files changes."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from terragraph.disk.files import PathLike, Watch, touch_private
from terragraph.model.errors import InvalidInputError, RoleNotFoundError
from terragraph.model.fields import checked_text
from terragraph.model.names import PROJECT, is_parents, is_server_name
from terragraph.store.contexts import Context
from terragraph.store.location import Location
from terragraph.store.settings import read_settings
from terragraph.thesaurus.concept import AUTHORED, ENGLISH, LEARNED, SUPPLIED, ConceptKind
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.role_finder import (
    DEFAULT_ROLE,
    IN_REPO,
    SERVER,
    USER,
    Role,
    RoleFinder,
    RoleOrigin,
)
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE
from terragraph.thesaurus.terraphim import Config, config_named_in, read_config
from terragraph.thesaurus.text import tokeniser_for
from terragraph.thesaurus.thesaurus import Thesaurus

if TYPE_CHECKING:
    from terragraph.thesaurus.english import Table

Result = TypeVar("Result")

_MAX_VIEWS = 32
# Only a project has authored concepts of its own: those that were taught in it.
_GATHERED_KINDS = (AUTHORED, SUPPLIED, LEARNED)


class RoleView:
    """`followers` are those of the role and the roles it extends that keep learning."""

    def __init__(
        self,
        role: Role,
        thesaurus: Thesaurus,
        lexicon: Lexicon,
        followers: list[Role],
        watch: Watch,
    ) -> None:
        self.role = role
        self.thesaurus = thesaurus
        self.lexicon = lexicon
        self.followers = followers
        self.watch = watch
        self.problem: str | None = None
        self.fault_notice = thesaurus.fault_notice()
        self.model_marker: str | None = None


class RoleViews:
    """`problem` says why the repository's role was skipped, when the role was last selected.

    `fault_notice` names the files that could not be read in the role that was last used.
    """

    def __init__(self, location: Location, config: PathLike | None) -> None:
        self.problem: str | None = None
        self.fault_notice: str | None = None
        self._location = location
        self._config_path = None if config is None else os.path.abspath(config)
        self._terraphim_settings = os.environ.get("TERRAPHIM_SETTINGS_PATH")
        self._views: dict[tuple[object, ...], RoleView] = {}
        self._folders: dict[tuple[str | None, ...], ConceptFolder] = {}
        self._lexicons: dict[tuple[str, str | None], Lexicon] = {}

    def view(self, name: PathLike | None, contexts: list[Context]) -> RoleView:
        key = (name, *contexts)
        view = self._views.get(key)
        if view is None or view.watch.has_changed():
            if len(self._views) >= _MAX_VIEWS:
                self._views.clear()
            watch = Watch()
            view = self._with_role(name, watch, lambda role: self.view_of(role, contexts, watch))
            view.problem, self._views[key] = self.problem, view
        if name is None:
            self.problem = view.problem
        self.fault_notice = view.fault_notice
        return view

    def role(self, name: PathLike | None) -> Role:
        return self._with_role(name, Watch(), lambda role: role)

    def _with_role(
        self, name: PathLike | None, watch: Watch, use: Callable[[Role], Result]
    ) -> Result:
        """A repository's broken role must not keep the user from their own memories."""
        finder, selected = self.finder(watch)
        if name is not None:
            return use(finder.find(self.full_name(role_name(name))))
        asked, repository = self._location.settings().repo_role, self._location.repository
        self.problem = None
        try:
            if asked and repository and not self._config(watch).selected:
                return use(finder.find(self.full_name(asked), repository.worktree))
            return use(finder.find(self.full_name(selected)))
        except (InvalidInputError, RoleNotFoundError) as error:
            if not self._location.shared_folder():
                raise
            result = use(self.finder(watch, with_repo=False)[0].find(self.full_name(selected)))
            self.problem = f"The repository's role was skipped. {error}"
            return result

    def full_name(self, name: str) -> str:
        """A carried role is named as its context is, so also by `@me`."""
        if is_server_name(name):
            with suppress(InvalidInputError):
                return self._location.checked_name(name)
        return name

    def _config(self, watch: Watch) -> Config:
        path = self._config_path
        if path is None and self._terraphim_settings:
            path = config_named_in(self._terraphim_settings, watch)
        return read_config(path, watch) if path else Config()

    def finder(self, watch: Watch, *, with_repo: bool = True) -> tuple[RoleFinder, str]:
        """Also gives the name of the role that the user has selected."""
        config, contexts = self._config(watch), self._location.contexts()
        settings = read_settings(self._location.settings_files(contexts), watch)
        # The user's come first, so that a repository cannot take the place of one of them.
        own = self._location.roles_folder
        folders: list[tuple[RoleOrigin, str, str | None]] = [(USER, own, None)] if own else []
        if with_repo and (shared := self._location.shared_folder()):
            folders.append((IN_REPO, os.path.join(shared, "roles"), os.path.dirname(shared)))
        carried = [carried_role(context) for context in contexts if context.remote]
        finder = RoleFinder(config, folders, carried, watch, takes_paths=own is not None)
        return finder, config.selected or settings.role or DEFAULT_ROLE

    def view_of(self, role: Role, contexts: list[Context], watch: Watch) -> RoleView:
        lineage = (role, *role.extends)
        caches = self._shared_caches(watch)
        folders = [
            self._folder(
                each.path, each.kind, role.language, _own_caches(each) or caches, each.worktree
            )
            for each in lineage
            if each.path
            and each.kind != ENGLISH
            and (each.origin != SERVER or watch.note(each.path))
        ]
        for context in contexts:
            is_project = context.name == PROJECT or is_parents(context.name)
            carried = carried_role(context).key
            gatherers = [r for r in lineage if r is role or r.origin != SERVER or r.key == carried]
            for each in {each.key: each for each in gatherers}.values():
                for kind in _GATHERED_KINDS if is_project else _GATHERED_KINDS[1:]:
                    folder = self.gathered(each._replace(language=role.language), context, kind)
                    folders += [folder] if watch.note(folder.path) else []
        for folder in folders:
            folder.refresh(watch)
        followers = [each for each in lineage if self.follows(each, watch)]
        thesaurus = Thesaurus(folders, tokeniser_for(role.language), _table_of(role))
        view = RoleView(role, thesaurus, self._lexicon(role.language, caches), followers, watch)
        self.fault_notice = view.fault_notice
        if thesaurus.table:
            view.model_marker = next(filter(watch.note, map(self.model_marker, lineage)), None)
        return view

    def gathered(self, role: Role, context: Context, kind: ConceptKind) -> ConceptFolder:
        """The folder of a role's concepts of one kind in one context."""
        path = os.path.join(context.folder, kind, role.key)
        return self._folder(path, kind, role.language, context.cache_folder)

    def all_gathered(
        self, context: Context, kind: ConceptKind
    ) -> Iterator[tuple[Role, ConceptFolder]]:
        """Of every role that has such concepts here, whether or not the role still exists."""
        folder = os.path.join(context.folder, kind)
        for key in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            if key[0] != "." and os.path.isdir(os.path.join(folder, key)):
                role = Role(key, key, USER, None)
                yield role, self.gathered(role, context, kind)

    def supplied_to(self, context: Context, role: Role | None = None) -> ConceptFolder:
        """Where concepts that come with a memory go. A server's context adds them to its role."""
        gatherer = role if role and not context.remote else carried_role(context)
        return self.gathered(gatherer, context, SUPPLIED)

    def follows(self, role: Role, watch: Watch) -> bool:
        """`default` keeps learning unless told not to, and other roles only if told to."""
        return bool(watch.note(self._follow_marker(role))) != (role.key == DEFAULT_ROLE)

    def set_following(self, role: Role, follow: bool) -> None:
        if follow != (role.key == DEFAULT_ROLE):
            touch_private(self._follow_marker(role))
        else:
            with suppress(FileNotFoundError):
                os.remove(self._follow_marker(role))

    def _follow_marker(self, role: Role) -> str:
        """Following is the user's choice, so it is kept in their data and not in the role."""
        # In stores from 0.2.0, a file named `default` says that the role does follow.
        name = f"{role.key}.off" if role.key == DEFAULT_ROLE else role.key
        return os.path.join(self._location.home, "following", name)

    def model_marker(self, role: Role) -> str:
        """It names the model's folder on this machine, for a role that uses the model."""
        return os.path.join(self._location.home, "embedding", role.key)

    def holds(self, view: RoleView) -> bool:
        return view in self._views.values()

    def forget(self) -> None:
        self._views.clear()

    def close(self) -> None:
        self.forget()
        for folder in self._folders.values():
            folder.cache.close()
        for lexicon in self._lexicons.values():
            lexicon.close()

    def _shared_caches(self, watch: Watch) -> str | None:
        """Reading leaves no trace in a root that was never written to."""
        folder = self._location.home_context.cache_folder
        signs = folder, self._location.projects.folder, self._location.account.folder
        if any(map(os.path.isdir, signs)):
            return folder
        for sign in signs:
            watch.note(sign)
        return None

    def _folder(
        self,
        path: str,
        kind: ConceptKind,
        language: str,
        caches: str | None,
        worktree: str | None = None,
    ) -> ConceptFolder:
        key = (path, kind, language, caches, worktree)
        if key not in self._folders:
            self._folders[key] = ConceptFolder(
                path, kind, tokeniser_for(language), caches, worktree
            )
        return self._folders[key]

    def _lexicon(self, language: str, caches: str | None) -> Lexicon:
        if (language, caches) not in self._lexicons:
            self._lexicons[language, caches] = Lexicon(tokeniser_for(language), caches)
        return self._lexicons[language, caches]


def _table_of(role: Role) -> "Table | None":
    """Its words are English tokens, which a role in another language does not make."""
    english = next((each for each in (role, *role.extends) if each.kind == ENGLISH), None)
    if not (english and english.path and role.language == DEFAULT_LANGUAGE):
        return None
    from terragraph.thesaurus.english import table_in

    return table_in(english.path)


def carried_role(context: Context) -> Role:
    key = f"context-{os.path.basename(context.folder)}"
    return Role(context.name, key, SERVER, context.role_folder)


def _own_caches(role: Role) -> str | None:
    """A carried role's words must leave the machine with its replica."""
    is_carried = role.origin == SERVER and role.path
    return Context(role.name, os.path.dirname(str(role.path))).cache_folder if is_carried else None


def role_name(name: PathLike) -> str:
    """A path object always means a path, even if it is one word."""
    return os.path.abspath(name) if isinstance(name, os.PathLike) else checked_text("role", name)
