"""Which files of a folder hold rules or notes, by where each host and tool keeps them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from terragraph.disk.files import Watch
from terragraph.formats.entry import MARKDOWN_SUFFIXES
from terragraph.formats.memory_index import links_beside
from terragraph.formats.sources.registry import Kind
from terragraph.model.text import BRIEFING_FILE
from terragraph.store import git
from terragraph.thesaurus.folder import template_folders, vault_around

_HOSTS = (".claude", ".cursor", ".windsurf", ".devin", ".cline")
RULE_FOLDERS = (*(f"{host}/rules" for host in _HOSTS), ".github/instructions")
_RULE_FILE = (
    r"(?:AGENTS(?:\.override)?|CLAUDE(?:\.local)?|GEMINI|copilot-instructions)\.(?i:md)"
    r"|\.(?:mdc|cursorrules|windsurfrules|clinerules)"
)
_IN_RULE_FOLDER = rf"(?:{'|'.join(map(re.escape, RULE_FOLDERS))}|\.clinerules(?!/workflows/))/.+"
_PLACES: dict[Kind, str] = {
    "rules": rf"(?:{_RULE_FILE})$|/{_IN_RULE_FOLDER}\.(?i:md|txt)$",
    "decision": r"(?i)/(?:adrs?|(?:architecture[-_])?decisions|decision[-_]records)/(?:[^/]+/)?"
    r"(?:adr[-_]?)?\d(?![^/]*template\.md)[^/]*\.md$|/adr[-_]?\d[^/]*\.md$",
    "note": r"(?i)/(?:\.serena/memories/.+|memory-bank/.+|\.[^/]+/memory/[^/]+)\.md$",
}
_TOOL_FOLDERS = (*_HOSTS, ".clinerules", ".github", ".proto", ".serena")
_OTHERS_CODE = ("node_modules", "vendor", "venv", "site-packages")


class Found(NamedTuple):
    """`files` has None for Markdown that is no source. `folders` are where more may appear."""

    files: dict[str, Kind | None]
    folders: dict[str, Kind]


def kind_by_place(path: str) -> Kind | None:
    place = os.path.abspath(path).replace(os.sep, "/")
    return next((kind for kind, pattern in _PLACES.items() if re.search(pattern, place)), None)


def covered_folder(name: str) -> str:
    """The folder that a rule file covers, by its name from the project's top. Empty for all."""
    found = re.fullmatch(
        rf"(.*?)/?(?:{_IN_RULE_FOLDER}|(?:\.claude/|\.github/|\.gemini/|\.codex/)?(?:{_RULE_FILE}))",
        name,
    )
    is_own_name = found and name[len(found[1]) :][:1] == "/"
    return found[1] if found and is_own_name else ""


def find_in(root: str, *, is_top: bool = False) -> Found:
    """The sources in a folder and its subfolders. It `is_top` if it is the project's own."""
    listed = dict(_walk(root))
    known = {file: kind for folder in listed for file, kind in files_in(folder, "project").items()}
    mode = _kind_of_folder(root, [*known.values()], sum(listed.values()), is_top=is_top)
    files = {file: kind or _kind_in(mode, root) for file, kind in known.items()}
    usual = [os.path.join(root, *each.split("/")) for each in RULE_FOLDERS]
    holding = [os.path.dirname(file) for file, kind in files.items() if kind]
    folders = [root, *holding, *(usual if mode == "project" else listed)]
    return Found(files, dict.fromkeys(map(os.path.normpath, folders), mode))


def files_in(folder: str, mode: Kind) -> dict[str, Kind | None]:
    """Those directly in it."""
    names = sorted(each.name for each in os.scandir(folder) if os.path.isfile(each))
    links = links_beside(folder) if BRIEFING_FILE in names else {}
    is_memory = BRIEFING_FILE in names and os.path.basename(os.path.abspath(folder)) == "memory"
    files: dict[str, Kind | None] = {}
    for name in names:
        path, is_markdown = os.path.join(folder, name), name.casefold().endswith(MARKDOWN_SUFFIXES)
        kind = kind_by_place(path) if is_markdown or name.endswith(("rules", ".txt")) else None
        if not kind and is_markdown and (is_memory or name in (BRIEFING_FILE, *links)):
            kind = "note"
        if kind or is_markdown:
            files[path] = kind or _kind_in(mode, folder)
    return files


def claude_memory_folder(project_folder: str) -> str:
    """Where Claude Code keeps its own memory of a project, whether or not it is there."""
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    return os.path.join(home, "projects", re.sub("[^a-zA-Z0-9]", "-", project_folder), "memory")


def _kind_in(mode: Kind, folder: str) -> Kind | None:
    is_of_rules = os.path.basename(os.path.abspath(folder)) == "rules"
    return None if mode == "project" else "rules" if is_of_rules else "note"


def _kind_of_folder(root: str, kinds: list[Kind | None], file_count: int, *, is_top: bool) -> Kind:
    """A project's own pages, such as its README, are not notes."""
    if vault_around(os.path.abspath(root))[0]:
        return "notes"
    is_top, has_rules = is_top or os.path.exists(os.path.join(root, ".git")), "rules" in kinds
    if (is_top and any(kinds)) or os.path.basename(os.path.abspath(root)) in _TOOL_FOLDERS:
        return "project"
    is_mostly_pages = kinds.count(None) > max(1, file_count / 2)
    return "notes" if is_mostly_pages or not (is_top or has_rules) else "project"


def _walk(root: str) -> Iterator[tuple[str, int]]:
    """Each folder, with its number of files. Builds, templates and other checkouts are left out."""
    vault = vault_around(os.path.abspath(root))[1]
    unwanted = (
        {*template_folders(vault, Watch()), os.path.join(vault, "logseq")} if vault else set()
    )
    # If git cannot answer, more is read. An import for others asks again of each file, and stops.
    with suppress(git.GitError):
        unwanted |= git.ignored_folders(root)
    for folder, folders, files in os.walk(root):
        is_tools = not {*_TOOL_FOLDERS}.isdisjoint(os.path.relpath(folder, root).split(os.sep))
        folders[:] = sorted(
            name
            for name in folders
            if not os.path.exists(os.path.join(path := os.path.join(folder, name), ".git"))
            and (name in _TOOL_FOLDERS or not (name[0] == "." or name in _OTHERS_CODE))
            and (is_tools or name in _TOOL_FOLDERS or os.path.abspath(path) not in unwanted)
        )
        yield folder, len(files)
