"""A folder with a Markdown file for each memory: Claude Code's, proto's, and our own export."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from terragraph.disk.documents import parse_json
from terragraph.formats.entry import Item, Skipped, item_from
from terragraph.formats.markdown_export import chosen_fields
from terragraph.formats.rules import public_part, rule_item, rules_in
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import checked_time
from terragraph.model.fields import choice, is_blank
from terragraph.model.memory import Memory
from terragraph.model.text import snippet
from terragraph.thesaurus.markdown_text import split_front_matter, with_plain_line_ends

_OWN_FILE = re.compile(r"---(\r?\n)(?:.*\n){0,5}?terragraph: (\{.*)\n---\r?\n")
_NOTE_KEYS = ("name", "description", "type", "metadata")
_LINK = re.compile(
    r"\[([^\]\n]{1,300})\]\((?!\w+://)<?([^()<>\n]{1,300}\.md)>?\)(?:\s*[—–:-]+\s*(.*))?"
)
_HOST_TYPES = ("User", "Feedback", "Project", "Reference")
_FIELD_WIDTH = 500


def is_note(text: str) -> bool:
    """Whether its front matter is that of a memory."""
    block = re.match(r"(?s)\s*---[ \t]*\n(.{0,5000}?)\n---", with_plain_line_ends(text[:6000]))
    pattern = r"(?mi)^\s*type: *[\"']?(?:user|feedback|project|reference)\b"
    return bool(_OWN_FILE.match(text) or (block and re.search(pattern, block[1])))


def links_in(index_text: str) -> dict[str, tuple[str, str | None]]:
    """The title and description that a MEMORY.md gives each file."""
    links = _LINK.findall(with_plain_line_ends(index_text))
    return {os.path.normpath(unquote(file)): (title, hook or None) for title, file, hook in links}


def read_index(path: str, name: str, text: str) -> Iterator[Item | Skipped]:
    """The notes that are written into a MEMORY.md itself, beside its links."""
    for rule in rules_in((yield from public_part(path, text))):
        if not (link := _LINK.fullmatch(rule.text)):
            item = rule_item(rule, path, name, [])
            yield item._replace(fields={**item.fields, "item_type": "Experience"})
        elif not os.path.isfile(os.path.join(os.path.dirname(path), unquote(link[2]))):
            yield Skipped(f"{path}, line {rule.line}", f"it links to {link[2]}, which is missing")


def read_note(
    path: str, name: str, text: str, link: tuple[str, str | None] | None
) -> Iterator[Item | Skipped]:
    if own := _OWN_FILE.match(text):
        # If the first line ends in CRLF, an editor or git has converted the whole file.
        content = text[own.end() :].replace(own[1], "\n")
        yield item_from(path, {**parse_json(own[2], path), "content": content}, is_own=True)
        return
    text = with_plain_line_ends(text)
    try:
        properties, body, _ = split_front_matter(text, path, only_if_it_has=_NOTE_KEYS)
    except InvalidInputError as error:
        properties, body, _ = split_front_matter(text, path, only_if_it_has=())
        yield Skipped(f"the front matter of {path}", f"{error} The note itself was imported")
    # Claude Code has written the type both at the top and under `metadata`.
    nested = properties.get("metadata")
    merged = {**(nested if isinstance(nested, dict) else {}), **properties}
    found = {key.casefold(): value for key, value in merged.items() if isinstance(value, str)}
    title, hook = link or (None, None)
    content = body.strip() or found.get("description") or ""
    if is_blank(content):
        yield Skipped(path, "it is empty")
        return
    stem = os.path.splitext(os.path.basename(name))[0]
    fields: dict[str, Any] = {
        "content": content,
        "title": snippet(title or found.get("name") or stem, _FIELD_WIDTH),
        "descriptor": snippet(found.get("description") or hook or "", _FIELD_WIDTH),
        "provenance": name,
        "details": {"file": name},
    }
    created_at = None
    with suppress(InvalidInputError):
        fields["item_type"] = choice("item_type", found.get("type", ""))
    with suppress(InvalidInputError):
        created_at = checked_time(found.get("createdat") or found.get("modified"))
    yield Item(path, fields, path, created_at=created_at)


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
