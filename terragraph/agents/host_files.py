"""Add terragraph to a host's JSON, TOML and Markdown files, or take it out of them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import tomlkit

from terragraph.agents.hosts.host import Host, HostFile
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.text import GENERATED_MARK

SERVER_NAME = "terragraph"
_OUR_COMMAND = re.compile(
    r"[^&|;<>]*?\bterragraph(?:\.exe)?['\"]? (?:--\w+ [^&|;<>]* )?hook(?: --host[ =][\w-]+)?"
)
_OUR_TABLE = re.compile(r"(?m)^\[mcp_servers\.terragraph\]\r?\n(?:(?:command|args) = .*\n)+")
_OWN_FILE_MARK = f"{GENERATED_MARK} install. `terragraph uninstall claude-code` removes it. -->"


class FileEdit(NamedTuple):
    """Each function takes the file's text, or None if there is none, and gives the new text."""

    path: str
    add: Callable[[str | None], str]
    remove: Callable[[str], str | None]


def program(root: str | None) -> list[str]:
    """How to start this installation. A host's PATH is seldom the shell's, so it is absolute."""
    script = shutil.which("terragraph", path=os.path.dirname(sys.executable))
    start = [script] if script else [sys.executable, "-P", "-m", "terragraph"]
    return [*start, *(["--data", root] if root else [])]


def as_command(words: list[str]) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def hook_command(host: Host, start: list[str]) -> str:
    return as_command([*start, "hook", "--host", host.name])


def files_of(
    host: Host, project: str | None, start: list[str], *, with_mcp: bool
) -> list[FileEdit]:
    """For a project's folder, or with None for the user."""
    folder = os.path.join(project, host.folder) if project else host.user_folder()
    server = {"command": start[0], "args": [*start[1:], "mcp"]}
    return [_edit_of(file, host, start, with_mcp) for file in host.files(folder, project, server)]


def _edit_of(file: HostFile, host: Host, start: list[str], with_mcp: bool) -> FileEdit:
    if file.template:
        return _own_file(file.path, file.template, start)
    if file.path.endswith(".toml"):
        edit = partial(_edit_toml, file.path)
        return FileEdit(
            file.path, partial(edit, file.server if with_mcp else None), partial(edit, None)
        )
    changes: list[Callable[[dict[str, Any]], None]] = []
    if file.has_hooks:
        changes.append(partial(_add_hooks, host, hook_command(host, start)))
    if file.server:
        changes.append(partial(_add_server, file.server) if with_mcp else _remove_server)
    return _json_file(file.path, *changes)


def _own_file(path: str, template: str, start: list[str]) -> FileEdit:
    def add(text: str | None) -> str:
        if text and _OWN_FILE_MARK not in text:
            raise ConflictError(f"{path} is not terragraph's, and is left as it is. Rename it.")
        return template.format(mark=_OWN_FILE_MARK, program=as_command(start))

    return FileEdit(path, add, lambda text: None if _OWN_FILE_MARK in text else text)


def _json_file(path: str, *additions: Callable[[dict[str, Any]], None]) -> FileEdit:
    def edit(changes: tuple[Callable[[dict[str, Any]], None], ...], text: str | None) -> str:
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

    return FileEdit(path, partial(edit, additions), partial(edit, (_remove_hooks, _remove_server)))


def _add_hooks(host: Host, command: str, settings: dict[str, Any]) -> None:
    wanted = {name: host.hook_entry(kind, command) for name, kind in host.events.items()}
    if not all(entry in settings.get("hooks", {}).get(name, ()) for name, entry in wanted.items()):
        _remove_hooks(settings)
        for key, value in host.hook_file_keys().items():
            settings.setdefault(key, value)
        for name, entry in wanted.items():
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
        elif not _OUR_COMMAND.fullmatch(str(entry.get("command"))):
            kept.append(entry)
    return kept


def _add_server(server: dict[str, Any], settings: dict[str, Any]) -> None:
    settings.setdefault("mcpServers", {}).setdefault(SERVER_NAME, {}).update(server)


def _remove_server(settings: dict[str, Any]) -> None:
    if settings.get("mcpServers", {}).pop(SERVER_NAME, None) and not settings["mcpServers"]:
        del settings["mcpServers"]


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
