"""A Markdown file as one memory: a note of Claude Code, proto or a vault, or of our own export."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from terragraph.disk.documents import parse_json
from terragraph.formats.entry import Item, Routine, Skipped, item_from
from terragraph.formats.front_matter import document_of
from terragraph.formats.markdown_export import chosen_fields
from terragraph.formats.memory_index import LINK
from terragraph.formats.outline import rules_in
from terragraph.formats.rules import public_part, rule_fields
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import checked_time
from terragraph.model.fields import choice, is_blank
from terragraph.model.memory import Memory
from terragraph.model.text import snippet
from terragraph.thesaurus.markdown_text import with_plain_line_ends
from terragraph.thesaurus.note_syntax import page_name

_OWN_FILE = re.compile(r"---(\r?\n)(?:.*\n){0,5}?terragraph: (\{.*)\n---\r?\n")
_DATE_KEYS = {"createdat", "created", "date", "modified"}
_HOST_TYPES = ("User", "Feedback", "Project", "Reference")
_FIELD_WIDTH = 500


def is_note(text: str) -> bool:
    """Whether its front matter is that of a memory."""
    block = re.match(r"(?s)\s*---[ \t]*\n(.{0,5000}?)\n---", with_plain_line_ends(text[:6000]))
    pattern = r"(?mi)^\s*type: *[\"']?(?:user|feedback|project|reference)\b"
    return bool(_OWN_FILE.match(text) or (block and re.search(pattern, block[1])))


def read_index(path: str, name: str, text: str) -> Iterator[Item | Skipped]:
    """The notes that are written into a MEMORY.md itself, beside its links."""
    for rule in rules_in((yield from public_part(path, text))):
        place = f"{path}, line {rule.line}"
        if not (link := LINK.fullmatch(rule.text)):
            yield Item(place, {**rule_fields(rule, name), "item_type": "Experience"}, path)
        elif not os.path.isfile(os.path.join(os.path.dirname(path), unquote(link[2]))):
            yield Skipped(place, f"it links to {link[2]}, which is missing")


def read_note(
    path: str, name: str, text: str, link: tuple[str, str | None] | None
) -> Iterator[Item | Skipped]:
    if own := _OWN_FILE.match(text):
        # If the first line ends in CRLF, an editor or git has converted the whole file.
        content = text[own.end() :].replace(own[1], "\n")
        yield item_from(path, {**parse_json(own[2], path), "content": content}, is_own=True)
        return
    document = document_of(with_plain_line_ends(text))
    # Claude Code has written the type both at the top and under `metadata`.
    if isinstance(nested := document.properties.get("metadata"), dict):
        del document.properties["metadata"]
        for key, value in nested.items():
            document.properties.setdefault(key.casefold(), value)
    title, hook = link or (None, None)
    named, description = document.take_text("name", "title"), document.take_text("description")
    if is_blank(content := document.body.strip() or description):
        yield Routine(path, "it is empty")
        return
    heading = re.match(r"# +(.+)", content)
    stem = page_name(os.path.splitext(os.path.basename(name))[0])
    fields: dict[str, Any] = {
        "content": content,
        "title": snippet(title or named or (heading[1] if heading else stem), _FIELD_WIDTH),
        "descriptor": snippet(description or hook or "", _FIELD_WIDTH),
        "provenance": name,
        "tags": document.take_tags(),
    }
    times = []
    with suppress(InvalidInputError):
        fields["item_type"] = choice("item_type", str(document.properties.get("type")))
        del document.properties["type"]
    for key in document.properties.keys() & _DATE_KEYS:
        with suppress(InvalidInputError):
            times.append(checked_time(document.properties[key]))
    fields["details"] = {"file": name, **document.details()}
    yield Item(path, fields, path, created_at=min(times, default=None))


def note_file(memory: Memory, extras: dict[str, object], number: int) -> tuple[str, bytes]:
    """A name and the content for one memory. JSON is YAML too, and has no surprises."""
    title = snippet(memory.title or memory.content, 60)
    header = {
        "name": title,
        "description": memory.descriptor or snippet(memory.content, 150),
        "type": memory.item_type.lower() if memory.item_type in _HOST_TYPES else "project",
    }
    lines = [
        f"{key}: {json.dumps(value, ensure_ascii=not value.isprintable())}"
        for key, value in header.items()
    ]
    lines.append(f"terragraph: {json.dumps(chosen_fields(memory, extras))}")
    slug = re.sub(r"[\W_]+", "-", title.casefold()).strip("-")[:40]
    return f"{number:04}-{slug}.md", "\n".join(("---", *lines, "---", memory.content)).encode()
