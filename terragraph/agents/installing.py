"""Put terragraph into a host, take it out again, and check it there."""

import os
import time
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple

from terragraph.agents.checkup import check_installations as check_installations
from terragraph.agents.host_files import FileEdit
from terragraph.agents.hosts import HOSTS
from terragraph.agents.target import Target
from terragraph.disk.files import (
    checksum_of,
    replacing,
    storage_errors,
    write_text,
)
from terragraph.disk.program import program
from terragraph.handle import Terragraph
from terragraph.model.text import applicable
from terragraph.thesaurus.role_finder import DEFAULT_ROLE


class FileChange(NamedTuple):
    """What happens to one of a host's files."""

    path: str
    action: Literal["create", "update", "delete"]


class Installation(NamedTuple):
    """`project` is the folder that it applies to, or None for all of the user's."""

    host: str
    project: str | None
    changes: tuple[FileChange, ...]
    warnings: tuple[str, ...] = ()


def install(
    memory: Terragraph, host: str, *, user: bool = False, dry_run: bool = False
) -> Installation:
    """Do what `init` does, and register the hooks and the MCP server. Harmless to repeat."""
    target, has_mcp = Target(memory, host, user), find_spec("mcp") is not None
    start = program(memory.data_folder if memory.is_isolated else None)
    edits = [(f, old, f.add(old)) for f, old in target.files(start, with_mcp=has_mcp)]
    if not dry_run:
        if target.project:
            memory.init()
        else:
            memory.roles.learn(DEFAULT_ROLE)
        record = target.record() or {}
        ways_back = record.get("ways_back", {})
        for file, old, new in edits:
            if new != old:
                _note_way_back(ways_back, file, old, new)
                record["changed_at"] = time.time()
        target.save({**record, "ways_back": ways_back, "start": start, "has_mcp": has_mcp})
    changes = _carry_out([(file.path, old, new or old) for file, old, new in edits], dry_run)
    warnings = {
        "The MCP server was left out. Install the extra [mcp], and run this again.": not has_mcp,
        target.host.approvals: True,
        target.subfolder_warning: target.subfolder_warning,
        "These files name this machine's paths, so think before you commit them.": not user,
    }
    return Installation(host, target.project, changes, tuple(applicable(warnings)))


def uninstall(
    memory: Terragraph, host: str, *, user: bool = False, dry_run: bool = False
) -> Installation:
    """Take terragraph out of the host's files. The memories stay."""
    target = Target(memory, host, user)
    ways_back = (target.record() or {}).get("ways_back", {})
    edits = []
    for file, old in target.files(program(None), with_mcp=True):
        if old is not None:
            checksum, original = ways_back.get(file.path, (None, None))
            edits.append(
                (file.path, old, original if checksum == checksum_of(old) else file.remove(old))
            )
    changes = _carry_out(edits, dry_run)
    if not dry_run:
        target.save(None)
    return Installation(host, target.project, changes)


def _note_way_back(ways_back: dict[str, Any], file: FileEdit, old: str | None, new: str) -> None:
    """A host's file can hold its secrets, so it is copied only if there is no other way back."""
    if earlier := ways_back.pop(file.path, None):
        old = earlier[1] if earlier[0] == checksum_of(old or "") else old and file.remove(old)
    if old is None or file.remove(new) != old:
        ways_back[file.path] = checksum_of(new), old


def _carry_out(
    edits: Sequence[tuple[str, str | None, str | None]], dry_run: bool
) -> tuple[FileChange, ...]:
    edits = [(path, old, new) for path, old, new in edits if old != new]
    for path, old, new in edits if not dry_run else ():
        with storage_errors(f"write {path}"):
            if new is None:
                os.remove(path)
                _remove_if_empty(os.path.dirname(path))
            elif old is None:
                write_text(path, new, private=False)
            else:
                mode = os.stat(path).st_mode
                with replacing(os.path.realpath(path)) as draft:
                    draft.write(new.encode())
                os.chmod(path, mode)
    return tuple(
        FileChange(path, "create" if old is None else "delete" if new is None else "update")
        for path, old, new in edits
    )


def _remove_if_empty(folder: str) -> None:
    host_folders = (
        "commands",
        "rules",
        "hooks",
        "plugins",
        "opencode",
        ".copilot",
        *(host.folder for host in HOSTS.values()),
    )
    while os.path.basename(folder) in host_folders and not os.listdir(folder):
        os.rmdir(folder)
        folder = os.path.dirname(folder)
