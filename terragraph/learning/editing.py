"""Change concepts inside a Markdown file, and leave the rest of it as its owner wrote it."""

import os
import re
from collections.abc import Mapping

from terragraph.disk.files import read_text, write_text
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.folder import MAX_FILE_BYTES

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_DIRECTIVE = re.compile(r"\s*(?:synonyms|related)::", re.IGNORECASE)


def add_lines(path: str, additions: Mapping[str, str]) -> None:
    """Put a line under the directives of each named concept of a learned file."""
    lines, concepts = _read(path)
    for concept in reversed(concepts):
        if concept.name in additions:
            end = concept.line
            while end < len(lines) and _DIRECTIVE.match(lines[end]):
                end += 1
            lines[end - 1] = lines[end - 1].rstrip("\r\n") + f"\n{additions[concept.name]}\n"
    write_text(path, "".join(lines))


def replace_sections(path: str, replacements: Mapping[str, str]) -> None:
    """Put other text in place of each named concept of a learned file, up to the next concept."""
    lines, concepts = _read(path)
    end = len(lines)
    for concept in reversed(concepts):
        if concept.name in replacements:
            lines[concept.line - 1 : end] = [replacements[concept.name]]
        end = concept.line - 1
    write_text(path, "".join(lines))


def text_with_gap(path: str) -> str:
    """The file's text, if there is one, ready for another concept to follow."""
    text = read_text(path, MAX_FILE_BYTES) if os.path.exists(path) else ""
    return text if not text or text.endswith("\n\n") else text.rstrip("\n") + "\n\n"


def _read(path: str) -> tuple[list[str], list[Concept]]:
    from terragraph.thesaurus.markdown_reader import read_concepts

    text = read_text(path, MAX_FILE_BYTES)
    return _LINE.findall(text), read_concepts(text, path, None)
