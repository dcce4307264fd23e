"""Read concepts from Markdown as people write it, in plain editors, Logseq and Obsidian."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import (
    MAX_TERM_CHARACTERS,
    NO_VAULT,
    Concept,
    NoConceptError,
    TemplateError,
    Vault,
    name_key,
    written_concept,
)
from terragraph.thesaurus.glossary import Row, concepts_in_table
from terragraph.thesaurus.markdown_text import split_front_matter, with_plain_markers
from terragraph.thesaurus.note_properties import read_properties
from terragraph.thesaurus.note_syntax import (
    PLACEHOLDER,
    linked_page,
    links_in,
    page_name,
    with_tags_as_links,
    without_comments,
)
from terragraph.thesaurus.term_lists import parse_terms, parse_weighted_terms

MAX_NESTING = 60

_SYNONYM_KEYS = ("synonyms", "synonym", "aliases", "alias")
_LABELS = {
    **dict.fromkeys(_SYNONYM_KEYS, "synonyms"),
    **dict.fromkeys(("related", "related concepts", "see also"), "related"),
}
# A tag that is escaped, quoted or within a line is part of a term.
_HIDDEN_HTML = re.compile(
    r"""(?<![\\`"])<!--.*?(?:-->|\Z)|^ *<(pre|script|style)\b.*""",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
_DIRECTIVE = re.compile(
    r"(?P<open>\[?)[*_]{0,2}(?P<key>[a-z]+)[*_]{0,2} ?(?P<colons>::|：：|:(?=[ *]))"
    r"(?:\*\*(?= ))?(?P<close>\](?= |$))?(?P<value>.*)",
    re.IGNORECASE,
)
_SYNONYMS_DIRECTIVE = re.compile(r"synonyms?[*_]{0,2} ?(?:::|：：)", re.IGNORECASE)
_TERM_LINE = re.compile(r"[\s*+-]*(?:#|\W{0,3}\w+\W{0,3}::|(?:synonym|alias)\w*:)", re.IGNORECASE)
_WIKI_LINK = re.compile(r"\[\[([^][|]{1,400})(?:\|[^][]{0,400})?\]\]")
_MARKUP = re.compile(r"[\\`*_\[<&]")
_TIGHT_HEADING = re.compile(r"(#{1,6})(?=\w)(.*)")

# Indenting a directive does not make it code; only a fence does. Quotes stay plain paragraphs:
# the parser takes quadratic time over many of them.
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 2}).disable(
    ["blockquote", "code", "inline", "text_join"]
)
_TABLES = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 2}).enable("table")
_TABLES.disable(["blockquote", "inline", "text_join"])
_INLINE = MarkdownIt("commonmark")


@dataclass(slots=True)
class _Section:
    heading: str = ""
    level: int = 0
    line: int = 1
    parent: "_Section | None" = None
    synonyms: list[str] = field(default_factory=list)
    related: list[tuple[str, float | None]] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)
    has_directive: bool = False

    def declares_terms(self) -> bool:
        return bool(self.synonyms) or any(weight is not None for _, weight in self.related)


class _Outline:
    """The sections of a file. The first holds whatever comes before any heading."""

    def __init__(self, first_line: int, *, reads_tags: bool) -> None:
        self.sections = [_Section()]
        self._reads_tags = reads_tags
        self._first_line = first_line
        self._open_key: str | None = None

    def add_directive(self, key: str, value: str) -> None:
        section = self.sections[-1]
        if self._reads_tags and "#" in value and key in ("alias", "aliases", "related"):
            value = with_tags_as_links(value)
        if key == "title" and section.parent is None:
            section.heading = value.strip()
        elif key == "related":
            section.related += parse_weighted_terms(value)
        elif key in _SYNONYM_KEYS:
            section.synonyms += parse_terms(value)
        section.has_directive |= key == "related" or key in _SYNONYM_KEYS

    def add_property(self, key: str, value: str | list[str]) -> None:
        page = self.sections[0]
        if isinstance(value, str):
            self.add_directive(key, value)
        elif key == "related":
            page.mentions += [link for item in value for link in [*links_in(item)] or [item]]
        elif key in _SYNONYM_KEYS:
            page.synonyms += map(plain_text, value)
            page.has_directive = True

    def read(self, tokens: list[Token]) -> None:
        list_level = None
        for before, token in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
            if token.type.endswith("list_open") and self._open_key and list_level is None:
                list_level, list_key = token.level, self._open_key
            elif token.type.endswith("list_close") and token.level == list_level:
                list_level = None
            elif token.type in ("inline", "html_block"):
                lines = [line.strip() for line in _HIDDEN_HTML.sub("", token.content).split("\n")]
                number = self._first_line + (token.map or [0])[0]
                if before.type != "heading_open" and "]" in token.content:
                    self.sections[-1].mentions += chain.from_iterable(map(links_in, lines))
                if list_level is not None:
                    key, value = _directive_on(lines[0]) or (list_key, lines[0])
                    self.add_directive(key, value)
                    lines = lines[1:]
                # A rule under a directive makes it look like a heading.
                elif before.type == "heading_open" and not any(map(_directive_on, lines)):
                    self._start_section(" ".join(lines), int(before.tag[1]), number)
                    continue
                self._read_lines(lines, number)

    def _read_lines(self, lines: list[str], number: int) -> None:
        self._open_key = None
        for offset, line in enumerate(lines):
            if directive := _directive_on(line):
                key, value = directive
            elif self._open_key and not line.endswith((".", ":")):
                key, value = self._open_key, line
            else:
                self._open_key = None
                if len(lines) > 1 and not offset and (tight := _TIGHT_HEADING.fullmatch(line)):
                    self._start_section(tight[2], len(tight[1]), number)
                continue
            self.add_directive(key, value)
            self._open_key = key if not value.strip() or value.endswith(",") else None

    def _start_section(self, heading: str, level: int, line: int) -> None:
        heading = plain_text(heading)
        parent = self.sections[-1]
        while parent.parent and parent.level >= level:
            parent = parent.parent
        # A list under a heading such as "Synonyms" belongs to the concept above it.
        is_inside = parent.parent or level > 1
        self._open_key = _LABELS.get(heading.casefold().rstrip(":")) if is_inside else None
        if heading and not self._open_key:
            self.sections.append(_Section(heading, level, line, parent))


def _directive_on(line: str) -> tuple[str, str] | None:
    found = _DIRECTIVE.fullmatch(line)
    if not found or (found["colons"] == ":" and found["key"].lower() not in _SYNONYM_KEYS):
        return None
    value = found["value"]
    if found["open"] and not found["close"]:
        value = value.removesuffix("]")
    return found["key"].lower(), value


def plain_text(heading: str) -> str:
    if _MARKUP.search(heading):
        pieces = _INLINE.parseInline(_WIKI_LINK.sub(r"\1", heading))[0].children or []
        heading = "".join(piece.content for piece in pieces if piece.type != "html_inline")
    return " ".join(heading.split())


def read_concepts(
    text: str,
    path: str,
    stem: str | None,
    vault: Vault = NO_VAULT,
    is_telling: Callable[[str], bool] = bool,
) -> list[Concept]:
    """The concepts of one file. `stem` is its name, or None where that means nothing.

    A file with `synonyms::` has just what its directives say. Any other is a note, whose links and
    tables count too. In a vault, a name that nobody declared a term must be telling.
    Raises NoConceptError for a template and for a note with no such name.
    """
    text = with_plain_markers(text)
    _, body, first_line = split_front_matter(text, path, only_if_it_has=())
    body = _without_comments(body)
    is_note = stem is not None and not _SYNONYMS_DIRECTIVE.search(body)
    outline = _Outline(first_line, reads_tags=is_note or bool(vault))
    for key, value in _properties(text, path, is_note=is_note).items():
        outline.add_property(key, value)
    tokens = _BLOCKS.parse(body)
    if any(token.level > MAX_NESTING for token in tokens):
        raise InvalidInputError(f"{path} nests lists too deeply. Flatten it.")
    outline.read(tokens)
    if not (stem and is_note):
        sections = _concept_sections(outline.sections, stem)
        for section in sections if stem and vault else ():
            section.synonyms += [page_name(stem)] if stem in section.synonyms else []
        return [_concept(section, path) for section in sections]
    sections = _note_sections(outline.sections, page_name(stem), path, vault, is_telling)
    concepts = [_concept(section, path) for section in sections]
    concepts += [c for rows in _tables(body, first_line) for c in concepts_in_table(rows, path)]
    if not concepts:
        raise NoConceptError(
            f"{path} has only a date or a common word for a name. Give it an alias to make it a "
            "concept."
        )
    return concepts


def _without_comments(body: str) -> str:
    if "%%" not in body:
        return body
    fences = (token.map for token in _BLOCKS.parse(body) if token.type == "fence" and token.map)
    lines = enumerate(body.split("\n"))
    term_lines = {at for at, line in lines if _TERM_LINE.match(line)}
    return without_comments(body, {at for fence in fences for at in range(*fence)}, term_lines)


def _properties(text: str, path: str, *, is_note: bool) -> dict[str, str | list[str]]:
    """Front matter with no aliases was not written for a role, so only a note's links count."""
    if aliases := read_properties(text, path, _SYNONYM_KEYS):
        return aliases | read_properties(text, path, ("title", "related"))
    return read_properties(text, path, ("related",)) if is_note else {}


def _tables(body: str, first_line: int) -> Iterator[list[Row]]:
    rows: list[Row] = []
    tokens = _TABLES.parse(body) if "|" in body else []
    for before, token in pairwise(tokens):
        if token.type == "tr_open":
            rows.append((first_line + (token.map or [0])[0], []))
        elif before.type in ("th_open", "td_open"):
            rows[-1][1].append(plain_text(token.content.replace("<br>", ", ")))
        elif token.type == "table_close":
            yield rows
            rows = []


def _note_sections(
    sections: list[_Section], name: str, path: str, vault: Vault, is_telling: Callable[[str], bool]
) -> list[_Section]:
    page, *headed = sections
    declared = [section for section in headed if section.has_directive]
    if not vault or len(declared) > 1 or any(section.declares_terms() for section in declared):
        chosen = _concept_sections(sections, name)
        _refuse_template([term for each in chosen for term in (each.heading, *each.synonyms)], path)
    else:
        # The note is the concept, and its headings only divide it.
        titles = [section.heading for section in headed if section.level == 1]
        names = [page.heading, titles[0] if len(titles) == 1 else "", name]
        _refuse_template(names + page.synonyms, path)
        names = [each for each in names if each and is_telling(each)]
        names += [page.heading or name] if page.declares_terms() else []
        if not names:
            return []
        page.heading = names[0]
        page.synonyms += names
        page.related += chain.from_iterable(section.related for section in declared)
        chosen = [page]
    _gather_links(sections, chosen, vault)
    return chosen


def _refuse_template(terms: list[str], path: str) -> None:
    if any(map(PLACEHOLDER.search, terms)):
        raise TemplateError(path)


def _gather_links(sections: list[_Section], concepts: list[_Section], vault: Vault) -> None:
    """A link in prose belongs to the concept that it stands under, or to a file's only one."""
    chosen = set(map(id, concepts))
    for section in sections:
        owner: _Section | None = section
        while owner and id(owner) not in chosen:
            owner = owner.parent
        if owner := owner or (concepts[0] if len(concepts) == 1 else None):
            owner.related += [(link, None) for link in section.mentions]
    for concept in concepts:
        own = {"", *map(name_key, (concept.heading, *concept.synonyms))}
        written = (link for link, weight in concept.related if weight is None)
        # Under "See also", people write sentences around their links.
        targets = (
            link for link in written if "[[" not in link and len(link) <= MAX_TERM_CHARACTERS
        )
        pages = (linked_page(target, vault) for target in targets)
        links = sorted({key: p for p in pages if (key := name_key(p)) not in own}.items())
        weighted = [entry for entry in concept.related if entry[1] is not None]
        concept.related = [*((page, None) for _, page in links), *weighted]


def _concept_sections(sections: list[_Section], stem: str | None) -> list[_Section]:
    page, *headed = sections
    siblings = defaultdict(list)
    for section in headed:
        siblings[id(section.parent)].append(section)
    top = siblings[id(page)]
    chosen = [section for group in siblings.values() for section in _concepts_among(group)]
    chosen.sort(key=lambda section: section.line)
    has_title = len(top) == 1 and (top[0].level == 1 or not page.has_directive)
    if len(chosen) > 1 and not (has_title and top[0] is chosen[0]):
        # A collection: its title and name are no terms, unless the page has directives of its own.
        owner = (top[0] if has_title else page) if page.has_directive else None
    elif has_title and (page.has_directive or not chosen):
        owner = top[0]
    elif chosen and not (page.has_directive and chosen[0].level > 1):
        owner = chosen[0]
    else:
        owner = page
    if owner is None:
        return chosen
    if owner is not page:
        owner.synonyms += page.synonyms
        owner.related += page.related
    titles = [page.heading, top[0].heading if has_title else "", stem or ""]
    owner.heading = owner.heading or stem or ""
    owner.synonyms += titles
    others = [section for section in chosen if section is not owner]
    return [owner, *others] if owner.heading else others


def _concepts_among(siblings: list[_Section]) -> list[_Section]:
    """A heading with no directive is a concept if its siblings mostly are, and prose otherwise."""
    declared = [section for section in siblings if section.has_directive]
    is_list_of_names = len(siblings) > 1 and all(section.level == 1 for section in siblings)
    return siblings if is_list_of_names or 2 * len(declared) > len(siblings) else declared


def _concept(section: _Section, path: str) -> Concept:
    terms = (section.heading, *section.synonyms)
    return written_concept(terms, section.related, path, section.line)
