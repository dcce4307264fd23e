"""Write concepts as Markdown, and change them in a file that is otherwise left as it is."""

import os
import re
from collections.abc import Callable, Mapping

from terragraph.disk.files import read_text, write_text
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.folder import MAX_FILE_BYTES
from terragraph.thesaurus.term_lists import format_terms, quoted

_MARKUP = re.compile(r"[\\`*\[\]<&#]|%(?=%)|(?<![^\W_])_|_(?![^\W_])")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HEADING = re.compile(r"\s*(?:- )?#{1,6}\s")
_DIRECTIVE = re.compile(r"\s*(?:synonyms|related)::", re.IGNORECASE)


def heading_line(name: str) -> str:
    return "# " + _MARKUP.sub(r"\\\g<0>", name)


def related_line(concept: Concept) -> str:
    weighted = (f"{quoted(term)} ({weight:.2f})" for term, weight in concept.related)
    return "related:: " + ", ".join((*map(quoted, concept.links), *weighted))


def render(concept: Concept) -> str:
    # The directive is there even when empty: it marks the heading as a concept, and invites edits.
    lines = [heading_line(concept.name), f"synonyms:: {format_terms(concept.synonyms)}".rstrip()]
    if concept.links or concept.related:
        lines.append(related_line(concept))
    return "\n".join(lines) + "\n\n"


def add_lines(path: str, additions: Mapping[int, str]) -> None:
    write_text(path, with_lines(read_text(path, MAX_FILE_BYTES), additions))


def with_lines(text: str, additions: Mapping[int, str]) -> str:
    """Put a line under the directives of each concept, given by the line of its heading."""
    lines = _LINE.findall(text)
    line_break = "\r\n" if "\r\n" in text else "\n"
    for end in sorted(additions, reverse=True):
        addition = additions[end]
        while end < len(lines) and _DIRECTIVE.match(lines[end]):
            end += 1
        lines[end - 1] = line_break.join((lines[end - 1].rstrip("\r\n"), *addition.split("\n"), ""))
    return "".join(lines)


def replace_sections(path: str, replacements: Mapping[int, str]) -> None:
    """Put other text in place of each concept, given by the line of its heading."""
    lines = _LINE.findall(read_text(path, MAX_FILE_BYTES))
    for start in sorted(replacements, reverse=True):
        lines[start - 1 : _section_end(lines, start)] = [replacements[start]]
    write_text(path, "".join(lines))


def prose_under(path: str, start: int) -> str:
    """What the owner wrote under a concept's heading, besides its directives."""
    return prose_in(read_text(path, MAX_FILE_BYTES))(start)


def prose_in(text: str) -> Callable[[int], str]:
    """As `prose_under`, for any number of one file's concepts."""
    lines = _LINE.findall(text)

    def under(start: int) -> str:
        section = lines[start : _section_end(lines, start)]
        return "".join(line for line in section if not _DIRECTIVE.match(line)).strip()

    return under


def _section_end(lines: list[str], start: int) -> int:
    return next((at for at in range(start, len(lines)) if _HEADING.match(lines[at])), len(lines))


def text_with_gap(path: str) -> str:
    """The file's text, if there is one, ready for another concept to follow."""
    text = read_text(path, MAX_FILE_BYTES) if os.path.exists(path) else ""
    return text if not text or text.endswith("\n\n") else text.rstrip("\n") + "\n\n"
