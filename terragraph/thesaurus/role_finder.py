"""Find a role by name or path, and the roles that it extends."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias, get_args
from unicodedata import normalize

from terragraph.disk.documents import check_keys, read_toml
from terragraph.disk.files import Watch, check_in_worktree, is_in_worktree
from terragraph.model.errors import InvalidInputError, RoleNotFoundError, suggestion
from terragraph.model.names import is_server_name
from terragraph.thesaurus.concept import AUTHORED, ENGLISH, SOFTWARE, ConceptKind
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE, checked_language
from terragraph.thesaurus.terraphim import Config

DEFAULT_ROLE = "default"
ROLE_FILE = "role.toml"
RoleOrigin: TypeAlias = Literal["config", "repo", "user", "shipped", "path", "server"]
_ORIGINS: tuple[RoleOrigin, ...] = get_args(RoleOrigin)
CONFIG, IN_REPO, USER, SHIPPED, PATH, SERVER = _ORIGINS

_ROLE_KEYS = {"name": str, "extends": (str, list), "language": str}
_MAX_NAME_CHARACTERS = 60


class Role(NamedTuple):
    """`key` names the folders of its learned concepts. `extends` is flattened, nearest first.

    A role that came with a repository may read no file outside `worktree`.
    """

    name: str
    key: str
    origin: RoleOrigin
    path: str | None
    language: str = DEFAULT_LANGUAGE
    extends: tuple["Role", ...] = ()
    worktree: str | None = None

    @property
    def kind(self) -> ConceptKind:
        shipped = (
            kind for kind in (SOFTWARE, ENGLISH) if (self.origin, self.key) == (SHIPPED, kind)
        )
        return next(shipped, AUTHORED)


def role_key(name: str) -> str:
    return re.sub(r"[^\w+#]+|_", "-", name.casefold()).strip("-")[:_MAX_NAME_CHARACTERS]


def _plain(name: str) -> str:
    """macOS spells an accented letter in a file's name with two characters."""
    return normalize("NFC", name).casefold()


def is_path(name: str) -> bool:
    return "/" in name or os.sep in name or name in (os.curdir, os.pardir)


def shipped_roles_folder() -> str:
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    in_wheel = os.path.join(package, "shipped_roles")
    return in_wheel if os.path.isdir(in_wheel) else os.path.join(os.path.dirname(package), "roles")


class RoleFinder:
    """Looks in the config file, then in each folder of roles. The first role of a name wins.

    Each of `folders` is an origin, a path, and the worktree if it is a repository's.
    `carried` are the roles of the server contexts in view. The default role extends them.
    """

    def __init__(
        self,
        config: Config,
        folders: list[tuple[RoleOrigin, str, str | None]],
        carried: list[Role],
        watch: Watch,
        *,
        takes_paths: bool,
    ) -> None:
        self._config = config
        self._folders = [*folders, (SHIPPED, shipped_roles_folder(), None)]
        self._carried = {role.name: role for role in carried}
        self._watch = watch
        self._takes_paths = takes_paths

    def names(self) -> list[str]:
        """One for each role that a name can reach, even if its `role.toml` is faulty."""
        first: dict[str, str] = {}
        for role in self._candidates():
            first.setdefault(role.key, self._shown_name(role))
        return [*first.values(), *self._carried]

    def knows(self, name: str) -> bool:
        return self._by_name(name, ()) is not None

    def find(self, name: str, worktree: str | None = None) -> Role:
        """`worktree` is that of the repository that names it. Raises RoleNotFoundError."""
        path = os.path.join(worktree or "", os.path.expanduser(name))
        role = self._by_name(name, ()) or self._by_path(path, worktree)
        if role is None:
            raise self._not_found(name)
        if role.origin == CONFIG and not (role.path and self._watch.note(role.path)):
            cause = f"{role.path} does not exist" if role.path else "it names no local concepts"
            raise RoleNotFoundError(
                f"The configured role {role.name!r} cannot be used: {cause}. "
                "Set its kg.knowledge_graph_local.path, relative to the config file, the working "
                "folder or the top of the config file's repository."
            )
        return self._completed(role, ())

    def _candidates(self) -> Iterator[Role]:
        for name, _, path in self._config.roles:
            yield Role(name, role_key(name), CONFIG, path)
        for origin, folder, worktree in self._folders:
            is_usable = self._watch.note(folder) and os.path.isdir(folder)
            if worktree and not is_in_worktree(folder, worktree):
                continue
            for name in sorted(os.listdir(folder)) if is_usable else ():
                if name[0] != "." and os.path.isdir(path := os.path.join(folder, name)):
                    yield Role(name, role_key(name), origin, path, worktree=worktree)
        yield Role(DEFAULT_ROLE, DEFAULT_ROLE, SHIPPED, None)

    def _by_name(self, name: str, descendants: tuple[Role, ...]) -> Role | None:
        for configured in sorted(self._config.roles, key=lambda role: role.name != name):
            if _plain(name) in (_plain(configured.name), _plain(configured.short_name)):
                return Role(configured.name, role_key(configured.name), CONFIG, configured.path)
        if is_path(name):
            return self._carried.get(name.casefold())
        # A role that extends its own name means the one that it hides.
        key = role_key(name)
        taken = [role.path for role in descendants if descendants[-1].key == key]
        found = next((r for r in self._candidates() if r.key == key and r.path not in taken), None)
        shown = role_key(_plain(name))
        renamed = (r for r in self._candidates() if role_key(_plain(self._shown_name(r))) == shown)
        return found or next((role for role in renamed if role.path not in taken), None)

    def _shown_name(self, role: Role) -> str:
        # One role's faulty file must not stand in the way of finding another.
        with suppress(InvalidInputError):
            return self._settings(role).get("name") or role.name
        return role.name

    def _by_path(self, path: str, worktree: str | None) -> Role | None:
        if not self._takes_paths:
            return None
        if not path or "\0" in path or not self._watch.note(path := os.path.realpath(path)):
            return None
        check_in_worktree(path, worktree)
        for role in self._candidates():
            if role.path and os.path.realpath(role.path) == path:
                return role
        name = os.path.basename(path).encode(errors="replace").decode()
        key = f"{role_key(name)}-{zlib.crc32(os.fsencode(path)):08x}"
        return Role(name, key, PATH, path, worktree=worktree)

    def _settings(self, role: Role) -> dict[str, str]:
        if not role.path or not self._watch.note(path := os.path.join(role.path, ROLE_FILE)):
            return {}
        check_in_worktree(path, role.worktree)
        settings = read_toml(path)
        check_keys(settings, _ROLE_KEYS, path)
        try:
            checked_language(settings.get("language", DEFAULT_LANGUAGE))
        except InvalidInputError as error:
            raise InvalidInputError(f"{path}: {error}") from None
        return settings

    def _completed(self, role: Role, descendants: tuple[Role, ...]) -> Role:
        if role in descendants:
            circle = " -> ".join(each.name for each in (*descendants, role))
            raise InvalidInputError(f"Roles extend each other in a circle: {circle}. Break it.")
        check_in_worktree(role.path or "", role.worktree)
        settings = self._settings(role)
        named = settings.get("extends", [SOFTWARE, ENGLISH] if role.key == DEFAULT_ROLE else [])
        parents = [
            self._completed(self._parent(name, (*descendants, role)), (*descendants, role))
            for name in ([named] if isinstance(named, str) else named)
        ]
        inherited = parents[0].language if parents else DEFAULT_LANGUAGE
        if role.key == DEFAULT_ROLE:
            parents += self._carried.values()
        return role._replace(
            name=settings.get("name") or role.name,
            language=checked_language(settings.get("language", inherited)),
            extends=tuple(dict.fromkeys(r for p in parents for r in (p, *p.extends))),
        )

    def _parent(self, name: str, descendants: tuple[Role, ...]) -> Role:
        child = descendants[-1]
        parent = self._by_name(name, descendants)
        if parent is None and is_path(name):
            parent = self._by_path(os.path.join(child.path or "", name), child.worktree)
        if parent is None:
            raise self._not_found(name, f", which {child.name!r} extends")
        return parent

    def _not_found(self, name: str, whose: str = "") -> RoleNotFoundError:
        if is_path(name) and not is_server_name(name):
            return RoleNotFoundError(f"There is no role folder at {name}{whose}. Check the path.")
        return RoleNotFoundError(
            f"There is no role {name!r}{whose}.{suggestion(name, self.names())} "
            "`terragraph role list` shows the roles."
        )
