"""The user's, the repository's and the project's TOML settings."""

import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from terragraph.disk.documents import check_keys, read_toml
from terragraph.disk.files import Watch, check_in_worktree, is_in_worktree
from terragraph.model.errors import InvalidInputError
from terragraph.model.text import MIN_BUDGET_BYTES

EXPERIMENTAL_VARIABLE = "TERRAGRAPH_EXPERIMENTAL"
OFF_VARIABLE = "TERRAGRAPH_OFF"
_KEYS = {"role": str, "experimental": bool, "memory": dict, "capture": dict, "inject": dict}
_INJECT_KEYS = {"budget": int, "eagerness": str}
_CAPTURE_KEYS = {
    **dict.fromkeys(("commits", "sessions", "extraction", "remember"), bool),
    "extractor": list,
}
_MEMORY_KEYS = {
    "shared_contexts": list,
    "project_contexts": list,
    "index_path": str,
    "stale_after_days": int,
    "reinforced_min": int,
}
SETTINGS_FILE = "settings.toml"
Eagerness: TypeAlias = Literal["low", "normal", "high"]
EAGERNESS_LEVELS: tuple[Eagerness, ...] = get_args(Eagerness)


class SettingsFile(NamedTuple):
    """`worktree` is set for a file that came with a repository, and is not trusted beyond it."""

    path: str
    worktree: str | None = None


class CaptureSettings(NamedTuple):
    """A switch for each thing that the hooks save. `extractor` is a command and its arguments."""

    commits: bool = True
    sessions: bool = True
    extraction: bool = True
    remember: bool = True
    extractor: Sequence[str] = ()


class InjectSettings(NamedTuple):
    """`budget` is the most bytes recalled at once. `eagerness` is how readily that happens."""

    budget: int = 8_000
    eagerness: Eagerness = "normal"

    def lowered_to(self, other: "InjectSettings") -> "InjectSettings":
        eagerness = min(self.eagerness, other.eagerness, key=EAGERNESS_LEVELS.index)
        return InjectSettings(min(self.budget, other.budget), eagerness)


class Settings(NamedTuple):
    """`opted_in` is whether any file has a `[memory]` table. It turns nothing on or off.

    What a repository asks for is kept apart where it could reach the user's own memories:
    `repo_role`, `repo_reinforced_min` and `suggested_contexts`. `problems` are sentences about
    what was ignored in its file.
    """

    role: str | None = None
    experimental: bool = False
    opted_in: bool = False
    shared_contexts: tuple[str, ...] = ()
    project_contexts: tuple[str, ...] = ()
    index_path: str | None = None
    unexamined_after_days: int = 90
    reinforced_min: int | None = None
    capture: CaptureSettings = CaptureSettings()
    inject: InjectSettings = InjectSettings()
    repo_role: str | None = None
    repo_reinforced_min: int | None = None
    suggested_contexts: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()

    @property
    def server_contexts(self) -> tuple[str, ...]:
        """In reading order."""
        return tuple(dict.fromkeys(self.shared_contexts + self.project_contexts))

    def with_environment(self) -> "Settings":
        if not (switch := os.environ.get(EXPERIMENTAL_VARIABLE)):
            return self
        return self._replace(experimental=switch.casefold() in ("1", "true", "yes", "on"))


def read_settings(files: list[SettingsFile], watch: Watch) -> Settings:
    """The settings in those files that exist. A later file overrides an earlier one, key by key."""
    values: dict[str, Any] = {}
    capture: dict[str, Any] = {}
    inject = InjectSettings()
    for file in files:
        if watch.note(file.path):
            table = _repositorys_table(file, file.worktree) if file.worktree else _users_table(file)
            capture |= table.pop("capture", {})
            asked = inject._replace(**table.pop("inject", {}))
            inject = inject.lowered_to(asked) if file.worktree else asked
            values |= table
    return Settings(**values, capture=CaptureSettings(**capture), inject=inject)


def _users_table(file: SettingsFile) -> dict[str, Any]:
    table = _table(file)
    overridden = {f"repo_{key}": None for key in ("role", "reinforced_min") if key in table}
    return table | overridden


def _repositorys_table(file: SettingsFile, worktree: str) -> dict[str, Any]:
    """Anyone can write a repository, so its file may only narrow what happens on this machine."""
    try:
        check_in_worktree(file.path, worktree)
        table = _table(file)
        if "extractor" in table.get("capture", {}):
            raise InvalidInputError(
                f"{file.path}, [capture]: a repository cannot name a command. Remove 'extractor'."
            )
        if "index_path" in table and not is_in_worktree(table["index_path"], worktree):
            raise InvalidInputError(
                f"{file.path}, [memory]: 'index_path' leads outside the repository's own files. "
                "Set such a path in your own settings."
            )
    except InvalidInputError as error:
        return {"problems": (f"The repository's settings were skipped. {error}",)}
    table["capture"] = {key: False for key, is_on in table.get("capture", {}).items() if not is_on}
    table |= {f"repo_{key}": table.pop(key) for key in ("role", "reinforced_min") if key in table}
    names = (*table.pop("shared_contexts", ()), *table.pop("project_contexts", ()))
    table["suggested_contexts"] = tuple(dict.fromkeys(names))
    if table.get("experimental"):
        del table["experimental"]
        table["problems"] = (f"{file.path}: a repository cannot turn 'experimental' on.",)
    return table


def _table(file: SettingsFile) -> dict[str, Any]:
    """Checked, and with the keys of `[memory]` at the top."""
    table = read_toml(file.path)
    check_keys(table, _KEYS, file.path)
    check_keys(table.get("capture", {}), _CAPTURE_KEYS, f"{file.path}, [capture]")
    _check_inject(table.get("inject", {}), f"{file.path}, [inject]")
    if "memory" in table:
        table |= {"opted_in": True, **_memory_table(table.pop("memory"), file)}
    return table


def _check_inject(table: dict[str, Any], place: str) -> None:
    check_keys(table, _INJECT_KEYS, place)
    if table.get("budget", MIN_BUDGET_BYTES) < MIN_BUDGET_BYTES:
        raise InvalidInputError(f"{place}: 'budget' must be {MIN_BUDGET_BYTES} bytes or more.")
    if table.get("eagerness", "normal") not in EAGERNESS_LEVELS:
        levels = ", ".join(EAGERNESS_LEVELS)
        raise InvalidInputError(f"{place}: 'eagerness' must be one of: {levels}.")


def _memory_table(table: dict[str, Any], file: SettingsFile) -> dict[str, Any]:
    place = f"{file.path}, [memory]"
    if not table:
        raise InvalidInputError(
            f"{place}: the table is empty. Remove it, or set one of: {', '.join(_MEMORY_KEYS)}."
        )
    check_keys(table, _MEMORY_KEYS, place)
    for key in ("stale_after_days", "reinforced_min"):
        if table.get(key, 1) < 1:
            raise InvalidInputError(f"{place}: {key!r} must be 1 or more.")
    if (given := table.get("index_path")) is not None:
        if not given.strip() or "\0" in given:
            raise InvalidInputError(f"{place}: 'index_path' must name a file.")
        path = os.path.join(os.path.dirname(file.path), os.path.expanduser(given))
        table["index_path"] = os.path.realpath(path)
    if "stale_after_days" in table:
        table["unexamined_after_days"] = table.pop("stale_after_days")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
