"""What Obsidian and Logseq add to Markdown: comments, links, tags, placeholders and file names."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from terragraph.thesaurus.concept import OBSIDIAN, Vault

# Those of Obsidian's templates, of its plugin Templater, and of Logseq.
PLACEHOLDER = re.compile(
    r"\{\{ ?(?:title|date|time)\b[^{}]{0,80}\}\}|<%[^<]{0,80}?(?:\btp\.|current page|today)",
    re.IGNORECASE,
)

_CODE = r"``[^`\n]{1,400}``|`[^`\n]{1,400}`"
_COMMENT_MARK = re.compile(rf'{_CODE}|"[^"\n]{{1,400}}"|\\%|(?P<mark>%%)')
_LINK = re.compile(
    rf"{_CODE}|\\\["
    r"|\[\[(?P<page>[^][|]{1,400})(?:\|[^][]{0,400})?\]\]"
    r"|\]\(<?(?P<file>[^()<>:]{1,400}\.md)(?:#[^()]{0,400})?>?\)"
)
_PART_OF_PAGE = re.compile(r"#(?=[^\s/]).*")
_ATTACHMENT = re.compile(
    r"\.(?:avif|bmp|gif|jpe?g|png|svg|webp|flac|m4a|mp3|ogg|wav|3gp|mkv|mov|mp4|ogv|webm|pdf"
    r"|canvas|base|excalidraw)$",
    re.IGNORECASE,
)
_REFERENCE = r"#?\[\[[^][]{1,400}\]\]|#(\w[^\s,#]*+)"
_ITEM_OF_REFERENCES = re.compile(rf'"[^"]*"|`[^`]*`|(?<![^,])(?:\s*+(?:{_REFERENCE}))++\s*(?![^,])')


class _Mark(NamedTuple):
    """A `%%`: its place in the text, its line, and the characters on either side of it."""

    offset: int
    line: int
    before: str
    after: str


def without_comments(text: str, code_lines: Collection[int], term_lines: Collection[int]) -> str:
    """The text less its `%%` comments, with every line still in its place.

    Terms can have these marks too, as in "%%time, %%bash", so a mark must look like a comment's.
    """
    pieces, kept_from, opening = list[str](), 0, None
    for mark in _marks(text):
        if mark.line in code_lines:
            continue
        if opening and _closes(opening, mark, is_among_terms=opening.line in term_lines):
            pieces += text[kept_from : opening.offset], "\n" * (mark.line - opening.line)
            kept_from, opening = mark.offset + 2, None
        elif not mark.before.isalnum():
            opening = mark
    return "".join(pieces) + text[kept_from:]


def _marks(text: str) -> Iterator[_Mark]:
    line = counted = 0
    for at in (found.start() for found in _COMMENT_MARK.finditer(text) if found["mark"]):
        line, counted = line + text.count("\n", counted, at), at
        yield _Mark(at, line, text[at - 1 : at], text[at + 2 : at + 3])


def _closes(opening: _Mark, mark: _Mark, *, is_among_terms: bool) -> bool:
    if mark.before == " " and mark.after.isalnum():
        return False
    is_balanced = (opening.after == " ") == (mark.before == " ")
    return not is_among_terms or (opening.line == mark.line and is_balanced)


def links_in(line: str) -> Iterator[str]:
    """The target of each wikilink, and of each Markdown link to a note, as it is written."""
    for found in _LINK.finditer(line):
        if target := found["page"] or unquote(found["file"] or ""):
            yield target


def linked_page(target: str, vault: Vault) -> str:
    """Empty for an attachment or a part of the same page. In Logseq, a name can have slashes."""
    page = _PART_OF_PAGE.sub("", target.rstrip("\\")).strip()
    if vault == OBSIDIAN or page.endswith(".md"):
        page = page_name(page.rpartition("/")[2].removesuffix(".md"))
    return "" if _ATTACHMENT.search(page) else page


def with_tags_as_links(value: str) -> str:
    """In a property's list, `#k8s` names the page k8s. A term such as "room #12" is no tag."""

    def as_link(found: re.Match[str]) -> str:
        return f"[[{found[1]}]]" if found[1] else found[0]

    return _ITEM_OF_REFERENCES.sub(
        lambda item: item[0] if item[0][0] in '"`' else re.sub(_REFERENCE, as_link, item[0]), value
    )


def page_name(stem: str) -> str:
    """Logseq writes a slash in a file's name as `___`, and other marks as a URL has them."""
    name = unquote(stem.replace("___", "/"))
    return stem if "\ufffd" in name else "/".join(filter(None, name.split("/"))) or stem
