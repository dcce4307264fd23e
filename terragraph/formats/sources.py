"""Recognise a file or a folder by what is in it, and hand it to the reader of its format."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator

from terragraph.disk.documents import MAX_DOCUMENT_BYTES
from terragraph.disk.files import opened_input, read_text
from terragraph.formats import markdown_export
from terragraph.formats.entry import MARKDOWN_SUFFIXES, Entry, Item, Skipped
from terragraph.formats.json_export import read_json
from terragraph.formats.notes import is_note, links_in, read_index, read_note
from terragraph.formats.rules import read_rules
from terragraph.model.errors import InvalidInputError
from terragraph.model.text import BRIEFING_FILE, GENERATED_MARK

_SCOPED_BY_FOLDER = ("agents.md", "claude.md", "claude.local.md", "gemini.md")
_RULE_ENDINGS = (*_SCOPED_BY_FOLDER, ".mdc", ".cursorrules", "copilot-instructions.md")
_HOST_FOLDERS = (".claude", ".cursor", ".proto", ".github")
_OTHERS_CODE = ("node_modules", "vendor", "venv", "site-packages")


def read_source(path: str, name_of: Callable[[str], str]) -> Iterator[Entry]:
    """`name_of` gives the lasting name of a file."""
    if os.path.isdir(path) or path.casefold().endswith(MARKDOWN_SUFFIXES) or _is_export(path):
        return read_markdown_source(path, name_of)
    return read_json(path)


def _is_export(path: str) -> bool:
    # A pipe can be read only once.
    if not os.path.isfile(path):
        return False
    with opened_input(path) as file:
        start = file.read(100).removeprefix(BOM_UTF8).lstrip()
    return start.startswith(markdown_export.HEADING.encode())


def read_markdown_source(path: str, name_of: Callable[[str], str]) -> Iterator[Item | Skipped]:
    found = False
    for entry in _Reader(name_of).entries(path):
        found = found or isinstance(entry, Item) or os.path.isfile(path)
        yield entry
    if not found and not _is_ours(path):
        raise InvalidInputError(
            f"{path} holds no memories. Name a memory folder, a folder with CLAUDE.md, AGENTS.md "
            "or Cursor rules, or one Markdown file with some text."
        )


def _is_ours(path: str) -> bool:
    """An export or a briefing is rightly empty if the store was."""
    file = os.path.join(path, BRIEFING_FILE) if os.path.isdir(path) else path
    starts = (markdown_export.HEADING, GENERATED_MARK)
    return os.path.isfile(file) and read_text(file, MAX_DOCUMENT_BYTES).startswith(starts)


class _Reader:
    def __init__(self, name_of: Callable[[str], str]) -> None:
        self._name_of = name_of
        self._links: dict[str, dict[str, tuple[str, str | None]]] = {}

    def entries(self, path: str) -> Iterator[Item | Skipped]:
        if os.path.isdir(path):
            for file in _markdown_files(path):
                yield from self._file(file, is_named=False)
            return
        yield from self._file(path, is_named=True)
        if os.path.basename(path) == BRIEFING_FILE:
            folder = os.path.dirname(path)
            for link in self._links_in(folder):
                if os.path.dirname(link) == "" and os.path.isfile(os.path.join(folder, link)):
                    yield from self._file(os.path.join(folder, link), is_named=False)

    def _file(self, path: str, *, is_named: bool) -> Iterator[Item | Skipped]:
        folder, base = os.path.split(path)
        try:
            text, name = read_text(path, MAX_DOCUMENT_BYTES), self._name_of(path)
        except InvalidInputError as error:
            if is_named:
                raise
            yield Skipped(path, str(error).rstrip("."))
            return
        link = self._links_in(folder).get(base)
        folder_name = os.path.basename(os.path.abspath(folder))
        if text.startswith(GENERATED_MARK):
            yield Skipped(path, "it is a briefing that terragraph wrote")
        elif text.lstrip().startswith(markdown_export.HEADING):
            yield from markdown_export.read_markdown(path, text)
        elif base == BRIEFING_FILE:
            yield from read_index(path, name, text)
        elif is_note(text):
            yield from read_note(path, name, text, link)
        elif base.casefold().endswith(_RULE_ENDINGS) or folder_name == "rules":
            yield from read_rules(path, name, text, _scope_of(name))
        elif link or folder_name == "memory":
            yield from read_note(path, name, text, link)
        elif is_named:
            yield from read_rules(path, name, text, [])
        else:
            yield Skipped(path, "it is no memory or rule file; name it alone to import it")

    def _links_in(self, folder: str) -> dict[str, tuple[str, str | None]]:
        if folder not in self._links:
            index = os.path.join(folder, BRIEFING_FILE)
            text = read_text(index, MAX_DOCUMENT_BYTES) if os.path.isfile(index) else ""
            self._links[folder] = links_in(text)
        return self._links[folder]


def _scope_of(name: str) -> list[str]:
    """An AGENTS.md in a subfolder applies to that folder."""
    folder, _, base = name.rpartition("/")
    is_scoped = folder and base.casefold() in _SCOPED_BY_FOLDER and folder not in _HOST_FOLDERS
    return [f"{folder}/**"] if is_scoped else []


def _markdown_files(root: str) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        wanted = (
            f for f in folders if f in _HOST_FOLDERS or not (f[0] == "." or f in _OTHERS_CODE)
        )
        folders[:] = sorted(wanted)
        paths = (os.path.join(folder, name) for name in sorted(files))
        yield from (
            p for p in paths if p.casefold().endswith(MARKDOWN_SUFFIXES) and os.path.isfile(p)
        )
