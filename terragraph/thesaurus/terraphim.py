"""Terraphim's config file and its `thesaurus.json`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from terragraph.disk.documents import MAX_SETTINGS_BYTES, parse_json, read_toml
from terragraph.disk.files import Watch, read_text
from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import Concept, checked_term

_VARIABLE_WITH_DEFAULT = r"\$\{(\w+):-((?:[^{}]|\{[^{}]*\})*)\}"


class ConfiguredRole(NamedTuple):
    """`path` is None for a role with no local concepts; nothing is fetched from elsewhere."""

    name: str
    short_name: str
    path: str | None


class Config(NamedTuple):
    roles: tuple[ConfiguredRole, ...] = ()
    selected: str | None = None


def config_named_in(settings_folder: str, watch: Watch) -> str | None:
    path = os.path.join(settings_folder, "settings.toml")
    named = read_toml(path).get("role_config") if watch.note(path) else None
    return _located([named], path, watch) if named and isinstance(named, str) else None


def read_config(path: str, watch: Watch) -> Config:
    watch.note(path)
    config = parse_json(read_text(path, MAX_SETTINGS_BYTES), path)
    if not isinstance(roles := _at(config, "roles"), dict):
        raise InvalidInputError(f"{path} has no 'roles' object. Give a Terraphim config file.")
    selected = _text_at(config, "selected_role") or _text_at(config, "default_role")
    found = (_role(name, role, path, watch) for name, role in roles.items())
    # Terraphim's "Default" has no concepts, and would only hide the built-in role of that name.
    return Config(tuple(r for r in found if r.path or r.name.casefold() != "default"), selected)


def _role(name: str, role: object, config_path: str, watch: Watch) -> ConfiguredRole:
    sources = (
        _text_at(role, "kg", "knowledge_graph_local", "path"),
        _text_at(role, "kg", "automata_path", "Local"),
        _text_at(role, "kg", "automata_path"),
    )
    path = _located(list(filter(None, sources)), config_path, watch)
    return ConfiguredRole(name, _text_at(role, "shortname") or name, path)


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text_at(value: object, *keys: str) -> str | None:
    found = _at(value, *keys)
    return found if isinstance(found, str) and "\0" not in found else None


def _located(written: list[str], file: str, watch: Watch) -> str | None:
    """The first place that exists among those that a file's paths can mean, or else the first."""
    first = None
    for path in map(_expanded, written):
        for folder in _starting_folders(file):
            if watch.note(place := os.path.abspath(os.path.join(folder, path))):
                return place
            first = first or place
    return first


def _starting_folders(file: str) -> Iterator[str]:
    """Terraphim starts at the working folder, and is usually run at the top of a repository."""
    yield (folder := os.path.dirname(os.path.abspath(file)))
    with suppress(FileNotFoundError):
        yield os.getcwd()
    while folder != (parent := os.path.dirname(folder)):
        if os.path.exists(os.path.join(folder, ".git")):
            yield folder
            return
        folder = parent


def _expanded(path: str) -> str:
    if "${" in path:
        path = re.sub(_VARIABLE_WITH_DEFAULT, lambda at: os.environ.get(at[1], at[2]), path)
    return os.path.expanduser(os.path.expandvars(path))


def read_thesaurus(text: str, path: str) -> list[Concept]:
    if not isinstance(entries := _at(parse_json(text, path), "data"), dict):
        raise InvalidInputError(f"{path} has no 'data' object. Give a Terraphim thesaurus.")
    groups: dict[str, list[tuple[int, str]]] = {}
    for term, entry in entries.items():
        if not (normalised := (_text_at(entry, "nterm") or "").strip()):
            raise InvalidInputError(f"{path}: the term {term!r} has no 'nterm'. Add one.")
        # The best name comes first.
        names = enumerate(
            map(str.strip, (_text_at(entry, "display_value") or "", normalised, term))
        )
        groups.setdefault(str(entry.get("id", normalised)), []).extend(n for n in names if n[1])
    lists = (dict.fromkeys(checked_term(t, path) for _, t in sorted(g)) for g in groups.values())
    return [Concept(name, tuple(synonyms), file=path) for name, *synonyms in lists]
