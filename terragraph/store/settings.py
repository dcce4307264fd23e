"""The user's and the project's TOML settings."""

from typing import Any, NamedTuple

from terragraph.disk.documents import check_keys, read_toml
from terragraph.disk.watch import Watch

_KEYS = {"role": str}


class Settings(NamedTuple):
    role: str | None = None


def read_settings(paths: list[str], watch: Watch) -> Settings:
    """The settings in those files that exist. A later file overrides an earlier one."""
    values: dict[str, Any] = {}
    for path in filter(watch.note, paths):
        table = read_toml(path)
        check_keys(table, _KEYS, path)
        values |= table
    return Settings(**values)
