"""A role as it is seen from the contexts in view, kept until one of its files changes."""

import os

from terragraph.disk.files import PathLike
from terragraph.disk.watch import Watch
from terragraph.model.fields import checked_text
from terragraph.store.contexts import Context, Place
from terragraph.store.settings import read_settings
from terragraph.thesaurus.concept import LEARNED, SUPPLIED
from terragraph.thesaurus.folder import ConceptFolder
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.roles import DEFAULT_ROLE, REPO, USER, Role, RoleFinder
from terragraph.thesaurus.terraphim import Config, config_named_in, read_config
from terragraph.thesaurus.text import tokeniser_for
from terragraph.thesaurus.thesaurus import Thesaurus

_MAX_VIEWS = 32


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


class RoleViews:
    def __init__(self, place: Place, config: PathLike | None) -> None:
        self._place = place
        self._config_path = None if config is None else os.path.abspath(config)
        self._terraphim_settings = os.environ.get("TERRAPHIM_SETTINGS_PATH")
        self._views: dict[tuple[object, ...], RoleView] = {}
        self._folders: dict[tuple[str, str, str, str | None], ConceptFolder] = {}
        self._lexicons: dict[tuple[str, str | None], Lexicon] = {}
        self.user_roles_folder = os.path.join(place.home, "roles")

    def view(self, name: PathLike | None, contexts: list[Context]) -> RoleView:
        key = (name, *contexts)
        view = self._views.get(key)
        if view is None or view.watch.has_changed():
            if len(self._views) >= _MAX_VIEWS:
                self._views.clear()
            watch = Watch()
            view = self._views[key] = self.view_of(self.role(name, watch), contexts, watch)
        return view

    def role(self, name: PathLike | None, watch: Watch | None = None) -> Role:
        finder, selected = self.finder(watch or Watch())
        return finder.find(selected if name is None else role_name(name))

    def finder(self, watch: Watch) -> tuple[RoleFinder, str]:
        """Also gives the name of the role to use when none is named."""
        path = self._config_path
        if path is None and self._terraphim_settings:
            path = config_named_in(self._terraphim_settings, watch)
        config = read_config(path, watch) if path else Config()
        contexts = self._place.contexts()
        settings = read_settings(self._place.settings_files(contexts), watch)
        # The user's come first, so that a repository cannot take the place of one of them.
        folders = [(USER, self.user_roles_folder)]
        folders += [
            (REPO, os.path.join(c.shared_folder, "roles")) for c in contexts if c.shared_folder
        ]
        finder = RoleFinder(config, folders, watch)
        return finder, config.selected or settings.role or DEFAULT_ROLE

    def view_of(self, role: Role, contexts: list[Context], watch: Watch) -> RoleView:
        lineage = (role, *role.extends)
        caches = self._shared_caches(watch)
        folders = [
            self._folder(each.path, each.kind, role.language, caches)
            for each in lineage
            if each.path
        ]
        for context in contexts:
            for each in {each.key: each for each in lineage}.values():
                for kind in (SUPPLIED, LEARNED):
                    folder = self.gathered(each._replace(language=role.language), context, kind)
                    folders += [folder] if watch.note(folder.path) else []
        for folder in folders:
            folder.refresh(watch)
        followers = [each for each in lineage if watch.note(self.follow_marker(each))]
        thesaurus = Thesaurus(folders, tokeniser_for(role.language))
        return RoleView(role, thesaurus, self._lexicon(role.language, caches), followers, watch)

    def gathered(self, role: Role, context: Context, kind: str) -> ConceptFolder:
        """The folder of a role's learned or supplied concepts in one context."""
        path = os.path.join(context.folder, kind, role.key)
        return self._folder(path, kind, role.language, context.cache_folder)

    def follow_marker(self, role: Role) -> str:
        """Following is the user's choice, so it is kept in their data and not in the role."""
        return os.path.join(self._place.home, "following", role.key)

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
        folder = self._place.home_context.cache_folder
        if os.path.isdir(folder) or os.path.isdir(self._place.projects.folder):
            return folder
        watch.note(folder)
        watch.note(self._place.projects.folder)
        return None

    def _folder(self, path: str, kind: str, language: str, caches: str | None) -> ConceptFolder:
        key = (path, kind, language, caches)
        if key not in self._folders:
            self._folders[key] = ConceptFolder(path, kind, tokeniser_for(language), caches)
        return self._folders[key]

    def _lexicon(self, language: str, caches: str | None) -> Lexicon:
        if (language, caches) not in self._lexicons:
            self._lexicons[language, caches] = Lexicon(tokeniser_for(language), caches)
        return self._lexicons[language, caches]


def role_name(name: PathLike) -> str:
    """A path object always means a path, even if it is one word."""
    return os.path.abspath(name) if isinstance(name, os.PathLike) else checked_text("role", name)
