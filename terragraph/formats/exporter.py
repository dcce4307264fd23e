"""Write memories out. No format cuts text; the two JSON formats keep the history too."""

import os
from collections.abc import Iterable, Iterator
from typing import Final, Literal, TypeAlias, get_args

import orjson

from terragraph.disk.files import (
    PathLike,
    Watch,
    new_folder,
    opened_output,
    private_opener,
    storage_errors,
)
from terragraph.formats.entry import Exported
from terragraph.formats.json_export import exported_row, write_json
from terragraph.formats.markdown_export import write_markdown
from terragraph.formats.notes import note_file
from terragraph.graph import facets
from terragraph.graph.index import Index, reading
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import (
    fold,
)
from terragraph.model.memory import Memory
from terragraph.model.names import REPO, is_parents
from terragraph.model.text import counted
from terragraph.store.contexts import Context
from terragraph.thesaurus.concept import SUPPLIED, name_key
from terragraph.workspace.workspace import Workspace, operation

ExportFormat: TypeAlias = Literal["json", "jsonl", "markdown", "folder"]

FOLDER: Final = "folder"
FORMATS: tuple[ExportFormat, ...] = get_args(ExportFormat)
_EXTENSIONS: dict[str, ExportFormat] = {
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "md": "markdown",
    "markdown": "markdown",
}


def format_for(path: str, format: ExportFormat | None) -> ExportFormat:
    """The format to write to a path in: by default, what its name says."""
    is_folder = os.path.isdir(path) or path.endswith(("/", os.sep))
    if is_folder and format in (None, "markdown"):
        return FOLDER
    return format or _EXTENSIONS.get(path.rpartition(".")[2].casefold(), "json")


def write_export(format: ExportFormat, entries: Iterable[Exported]) -> Iterator[bytes]:
    if format == "json":
        return write_json(entries)
    if format == "jsonl":
        return (orjson.dumps(exported_row(entry)) + b"\n" for entry in entries if entry.memory)
    if format == "markdown":
        return write_markdown((each.memory, each.extras) for each in entries if each.memory)
    if format == FOLDER:
        raise InvalidInputError("A folder of Markdown files needs a place. Name one to write to.")
    raise InvalidInputError(f"{format!r} is no export format. Choose from: {', '.join(FORMATS)}.")


@operation
def export_text(workspace: Workspace, format: ExportFormat, context: str | None) -> str:
    with reading(_exported(workspace, context)) as indexes:
        return b"".join(write_export(format, _entries(workspace, indexes))).decode()


@operation
def export_to(
    workspace: Workspace, target: PathLike, format: ExportFormat | None, context: str | None
) -> int:
    path = workspace.location.checked_output(target)
    format, indexes = format_for(path, format), _exported(workspace, context)
    with storage_errors(f"write {path}"):
        if format == FOLDER:
            return _export_folder(workspace, indexes, path)
        with opened_output(path) as file, reading(indexes):
            file.writelines(write_export(format, _entries(workspace, indexes)))
            return sum(len(index.postings.facet(facets.ALL)) for index in indexes)


def _export_folder(workspace: Workspace, indexes: list[Index], path: str) -> int:
    if os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path)):
        raise InvalidInputError(f"{path} is not an empty folder. Name a new one.")
    count = 0
    with new_folder(path) as draft, reading(indexes):
        entries = ((e.memory, e.extras) for e in _entries(workspace, indexes) if e.memory)
        for count, (memory, extras) in enumerate(entries, 1):
            name, content = note_file(memory, extras, count)
            with open(os.path.join(draft, name), "xb", opener=private_opener) as file:
                file.write(content)
    return count


def _exported(workspace: Workspace, context: str | None) -> list[Index]:
    name = context and workspace.location.checked_name(context)
    indexes = workspace.upkeep.run()
    # A submodule's parent has an export of its own.
    return [
        i for i in indexes if i.context.name == name or not (name or is_parents(i.context.name))
    ]


def _entries(workspace: Workspace, indexes: list[Index]) -> Iterator[Exported]:
    marks = workspace.location.project_marks()
    for index in indexes:
        name, supplied = index.context.name, _supplied_terms(workspace, index.context)
        common: dict[str, object] = {"project": marks[-1]} if name == REPO and marks else {}
        for _, events in index.records.all():
            memory, extras = fold(events, name), common
            if memory and memory.concepts and (wordings := _wordings(memory, supplied)):
                extras = {**common, "wordings": wordings}
            yield Exported(name, memory, events, extras)


def _supplied_terms(workspace: Workspace, context: Context) -> dict[str, dict[str, list[str]]]:
    """By role, and then by concept. Those of a server's context are in its memories' details."""
    found: dict[str, dict[str, list[str]]] = {}
    for role, folder in () if context.remote else workspace.views.all_gathered(context, SUPPLIED):
        folder.refresh(Watch())
        for concept in folder.concepts():
            terms = found.setdefault(role.key, {}).setdefault(name_key(concept.name), [])
            terms += concept.synonyms
    return found


def _wordings(memory: Memory, supplied: dict[str, dict[str, list[str]]]) -> dict[str, object]:
    by_role = {
        role: {name: terms[name_key(name)] for name in memory.concepts if name_key(name) in terms}
        for role, terms in supplied.items()
    }
    return {role: concepts for role, concepts in by_role.items() if concepts}


@operation
def omissions(workspace: Workspace, format: ExportFormat, context: str | None) -> tuple[str, ...]:
    left_out = ["roles", "taught terms", "settings"]
    if format != "json":
        left_out.insert(0, "the ids of forgotten memories")
    if format not in ("json", "jsonl"):
        left_out.insert(0, "history")
    here = workspace.location.project_id()
    if others := [each for each in workspace.location.projects.all() if each.id != here]:
        left_out.insert(0, counted(len(others), "other project"))
    if context:
        left_out.insert(0, "the other contexts")
    listed = f"{', '.join(left_out[:-1])} and {left_out[-1]}"
    return (f"An export is not a backup: it leaves out {listed}.",)
