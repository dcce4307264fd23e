"""Add terragraph to a host's JSON, TOML and Markdown files, or take it out of them."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import tomlkit

from terragraph.agents.hosts.host import Host, HostFile, object_in
from terragraph.disk.files import read_text
from terragraph.disk.program import as_command
from terragraph.model.errors import ConflictError, InvalidInputError, TerragraphError
from terragraph.model.text import GENERATED_MARK

Change: TypeAlias = Callable[[dict[str, Any]], None]

SERVER_NAME = "terragraph"
MAX_FILE_BYTES = 100_000_000
_OUR_COMMAND = re.compile(
    r"(?:& )?[^&|;<>]*?\bterragraph(?:\.exe)?['\"]? (?:--\w+ [^&|;<>]* )?hook"
    r"(?: --(?:host|via)[ =][\w-]+)*"
)
_OUR_TABLE = re.compile(
    r"(?m)^\[mcp_servers\.terragraph\]\r?\n(?:(?:command|args|env_vars) = .*\n)+"
)
_OWN_FILE_MARK = GENERATED_MARK + " install. `terragraph uninstall {}` removes it. -->"


class FileEdit(NamedTuple):
    """Each function takes the file's text, or None if there is none, and gives the new text."""

    path: str
    add: Callable[[str | None], str]
    remove: Callable[[str], str | None]


def hook_arguments(host: Host, project: str | None) -> list[str]:
    """A host may run the user's hook beside the project's, and each must know itself."""
    return ["hook", "--host", host.name, *([] if project else ["--via", "user"])]


def files_of(
    host: Host, project: str | None, start: list[str], *, with_mcp: bool
) -> list[FileEdit]:
    """For a project's folder, or with None for the user."""
    hook = [*start, *hook_arguments(host, project)]
    return [_edit_of(f, host, start, hook, with_mcp) for f in _host_files(host, project, start)]


def _host_files(host: Host, project: str | None, start: list[str]) -> list[HostFile]:
    folder = os.path.join(project, host.folder) if project else host.user_folder()
    return host.files(folder, project, {"command": start[0], "args": [*start[1:], "mcp"]})


def installed_hook(host: Host, project: str | None) -> str | None:
    """Our command as the host's settings have it now, if the host runs one through a shell."""
    for file in _host_files(host, project, [SERVER_NAME]):
        if file.has_hooks:
            handlers = _handlers_in([*_settings_of(file).get("hooks", {}).values()])
            return next(filter(_OUR_COMMAND.fullmatch, map(_command_of, handlers)), None)
    return None


def installed_server(host: Host, project: str | None) -> dict[str, Any] | None:
    """Our entry as the host's settings have it now."""
    file = next(each for each in _host_files(host, project, [SERVER_NAME]) if each.server)
    return object_in(object_in(_settings_of(file).get(host.servers_key)).get(SERVER_NAME)) or None


def _settings_of(file: HostFile) -> dict[str, Any]:
    with suppress(TerragraphError, ValueError):
        text = read_text(file.path, MAX_FILE_BYTES)
        return object_in(
            tomlkit.parse(text).unwrap() if file.path.endswith(".toml") else text.strip()
        )
    return {}


def _handlers_in(entries: object) -> Iterator[dict[str, Any]]:
    for entry in entries if isinstance(entries, list) else ():
        yield from _handlers_in(entry.get("hooks") if isinstance(entry, dict) else entry)
        yield from [entry] if isinstance(entry, dict) else []


def _command_of(handler: dict[str, Any]) -> str:
    return str(handler.get("command"))


def _edit_of(
    file: HostFile, host: Host, start: list[str], hook: list[str], with_mcp: bool
) -> FileEdit:
    if file.template:
        mark = _OWN_FILE_MARK.format(host.name)
        values = {"MARK": mark, "PROGRAM": as_command(start), "HOOK": json.dumps(hook)}
        text = re.sub("@(MARK|PROGRAM|HOOK)@", lambda name: values[name[1]], file.template)
        return _own_file(file.path, text, mark)
    if file.path.endswith(".toml"):
        edit = partial(_edit_toml, file.path)
        return FileEdit(
            file.path, partial(edit, file.server if with_mcp else None), partial(edit, None)
        )
    additions: list[Change] = []
    removals: list[Change] = [_remove_hooks, partial(_remove_server, host.servers_key)]
    if file.has_hooks:
        additions.append(partial(_add_hooks, host, as_command(hook, host.windows_shell)))
    if file.server:
        additions += (
            [partial(_add_server, host.servers_key, file.server)] if with_mcp else removals[1:]
        )
    if file.allowed:
        removals.append(partial(_remove_allowed, *file.allowed))
        additions.append(partial(_add_allowed, *file.allowed) if with_mcp else removals[-1])
    if file.frame:
        additions.append(partial(_add_frame, file.frame))
    return _json_file(file.path, additions, removals)


def _own_file(path: str, content: str, mark: str) -> FileEdit:
    def add(text: str | None) -> str:
        if text and mark not in text:
            raise ConflictError(f"{path} is not terragraph's, and is left as it is. Rename it.")
        return content

    return FileEdit(path, add, lambda text: None if mark in text else text)


def _json_file(path: str, additions: list[Change], removals: list[Change]) -> FileEdit:
    def edit(changes: list[Change], text: str | None) -> str:
        try:
            before = json.loads((text or "").strip() or "{}")
            settings = deepcopy(before)
            for change in changes:
                change(settings)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise InvalidInputError(
                f"{path} is not plain JSON of the shape that the host documents ({error}), and is "
                "left as it is. Correct it, or take out its comments."
            ) from None
        if settings == before:
            return text or ""
        indent = re.search(r"\n([ \t]+)\S", text or "")
        ending = "\n" if not text or text.endswith("\n") else ""
        return json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + ending

    return FileEdit(path, partial(edit, additions), partial(edit, removals))


def _add_hooks(host: Host, command: str, settings: dict[str, Any]) -> None:
    wanted = [
        (name, entry)
        for name, kind in host.events.items()
        for entry in host.hook_entries(kind, command)
    ]
    if not all(entry in settings.get("hooks", {}).get(name, ()) for name, entry in wanted):
        _remove_hooks(settings)
        for name, entry in wanted:
            settings.setdefault("hooks", {}).setdefault(name, []).append(entry)


def _remove_hooks(settings: dict[str, Any]) -> None:
    events = settings.get("hooks", {})
    for name, entries in list(events.items()):
        if isinstance(entries, list) and (kept := _without_ours(entries)) != entries:
            events[name] = kept
            if not kept:
                del events[name]
            if not events:
                del settings["hooks"]


def _without_ours(entries: list[Any]) -> list[Any]:
    """An entry is a handler, or a group of them that the user may have added their own to."""
    kept = []
    for entry in entries:
        if handlers := entry.get("hooks"):
            kept += [{**entry, "hooks": rest}] if (rest := _without_ours(handlers)) else []
        elif not _OUR_COMMAND.fullmatch(_command_of(entry)):
            kept.append(entry)
    return kept


def _add_server(key: str, server: dict[str, Any], settings: dict[str, Any]) -> None:
    settings.setdefault(key, {}).setdefault(SERVER_NAME, {}).update(server)


def _remove_server(key: str, settings: dict[str, Any]) -> None:
    if settings.get(key, {}).pop(SERVER_NAME, None) and not settings[key]:
        del settings[key]


def _add_allowed(keys: tuple[str, str], tools: list[str], settings: dict[str, Any]) -> None:
    allowed = settings.setdefault(keys[0], {}).setdefault(keys[1], [])
    allowed.extend([tool for tool in tools if tool not in allowed])


def _remove_allowed(keys: tuple[str, str], tools: list[str], settings: dict[str, Any]) -> None:
    table, name = settings.get(keys[0], {}), keys[1]
    if any(tool in table.get(name, ()) for tool in tools):
        table[name] = [tool for tool in table[name] if tool not in tools]
        if not table[name]:
            del table[name]
        if not table:
            del settings[keys[0]]


def _add_frame(frame: dict[str, Any], settings: dict[str, Any]) -> None:
    if settings:
        settings.update({**frame, **settings})


def _edit_toml(path: str, server: dict[str, Any] | None, text: str | None) -> str:
    try:
        document = tomlkit.parse(text or "")
        if server:
            servers = document.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
            servers.setdefault(SERVER_NAME, tomlkit.table()).update(server)
        else:
            document.get("mcp_servers", {}).pop(SERVER_NAME, None)
    except (tomlkit.exceptions.TOMLKitError, ValueError, TypeError, AttributeError) as error:
        raise InvalidInputError(f"{path} is not valid ({error}), and is left as it is.") from None
    if not server:
        # To tomlkit, a comment after our table is part of it.
        by_lines = _OUR_TABLE.sub("", text or "")
        with suppress(tomlkit.exceptions.TOMLKitError):
            if _settings_in(tomlkit.parse(by_lines)) == _settings_in(document):
                return by_lines
    return tomlkit.dumps(document)


def _settings_in(document: tomlkit.TOMLDocument) -> dict[str, Any]:
    return {"mcp_servers": {}, **document.unwrap()}
