"""The user's, the repository's and the project's TOML settings."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from terragraph.disk.documents import check_keys, read_toml
from terragraph.disk.watch import Watch
from terragraph.model.errors import InvalidInputError

EXPERIMENTAL_VARIABLE = "TERRAGRAPH_EXPERIMENTAL"
OFF_VARIABLE = "TERRAGRAPH_OFF"

_KEYS = {"role": str, "experimental": bool, "memory": dict, "capture": dict}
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


class Settings(NamedTuple):
    """`opted_in` is whether any file has a `[memory]` table. It turns nothing on or off."""

    role: str | None = None
    experimental: bool = False
    opted_in: bool = False
    shared_contexts: tuple[str, ...] = ()
    project_contexts: tuple[str, ...] = ()
    index_path: str | None = None
    stale_after_days: int = 90
    reinforced_min: int | None = None
    capture: CaptureSettings = CaptureSettings()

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
    for file in files:
        if watch.note(file.path):
            table = read_toml(file.path)
            check_keys(table, _KEYS, file.path)
            if "memory" in table:
                values |= {"opted_in": True, **_memory_table(table.pop("memory"), file)}
            capture |= _capture_table(table.pop("capture", {}), file)
            values |= table
    return Settings(**values, capture=CaptureSettings(**capture))


def _capture_table(table: dict[str, Any], file: SettingsFile) -> dict[str, Any]:
    """A repository can turn a capture off, but neither turn one on nor name a command."""
    check_keys(table, _CAPTURE_KEYS, place := f"{file.path}, [capture]")
    if file.worktree and "extractor" in table:
        raise InvalidInputError(f"{place}: a repository cannot name a command. Remove 'extractor'.")
    return {key: value for key, value in table.items() if not (file.worktree and value)}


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
    if "index_path" in table:
        table["index_path"] = _index_path(table["index_path"], file, place)
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _index_path(given: str, file: SettingsFile, place: str) -> str:
    if not given.strip() or "\0" in given:
        raise InvalidInputError(f"{place}: 'index_path' must name a file.")
    path = os.path.realpath(os.path.join(os.path.dirname(file.path), os.path.expanduser(given)))
    if file.worktree and not is_in_worktree(path, file.worktree):
        raise InvalidInputError(
            f"{place}: 'index_path' leads outside the repository's own files. "
            "Set such a path in your own settings."
        )
    return path


def is_in_worktree(path: str, worktree: str) -> bool:
    """Also when links are followed, and not in git's own folder."""
    real = os.path.realpath(path)
    parts = real.removeprefix(worktree).casefold().split(os.sep)
    return real.startswith(os.path.join(worktree, "")) and ".git" not in parts
