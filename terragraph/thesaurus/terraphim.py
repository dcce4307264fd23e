"""Terraphim's config file and its `thesaurus.json`."""

import os
from typing import Any, NamedTuple

from terragraph.disk.documents import MAX_SETTINGS_BYTES, parse_json, read_toml
from terragraph.disk.files import Watch, read_text
from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import Concept, checked_term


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
    return _relative_to(path, named) if named and isinstance(named, str) else None


def read_config(path: str, watch: Watch) -> Config:
    watch.note(path)
    config = parse_json(read_text(path, MAX_SETTINGS_BYTES), path)
    if not isinstance(roles := _at(config, "roles"), dict):
        raise InvalidInputError(f"{path} has no 'roles' object. Give a Terraphim config file.")
    selected = _text_at(config, "selected_role") or _text_at(config, "default_role")
    return Config(tuple(_role(name, role, path) for name, role in roles.items()), selected)


def _role(name: str, role: object, config_path: str) -> ConfiguredRole:
    source = (
        _text_at(role, "kg", "knowledge_graph_local", "path")
        or _text_at(role, "kg", "automata_path", "Local")
        or _text_at(role, "kg", "automata_path")
    )
    path = _relative_to(config_path, source) if source else None
    return ConfiguredRole(name, _text_at(role, "shortname") or name, path)


def _at(value: object, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text_at(value: object, *keys: str) -> str | None:
    found = _at(value, *keys)
    return found if isinstance(found, str) and "\0" not in found else None


def _relative_to(file: str, path: str) -> str:
    return os.path.abspath(os.path.join(os.path.dirname(file), os.path.expanduser(path)))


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
