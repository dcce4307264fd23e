"""Read concepts from Markdown as people write it, in plain editors, Logseq and Obsidian."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

from terragraph.model.errors import InvalidInputError
from terragraph.thesaurus.concept import Concept, checked_term, name_key
from terragraph.thesaurus.markdown_text import split_front_matter, with_plain_markers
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
_WIKI_LINK = re.compile(r"\[\[([^][|]{1,400})(?:\|[^][]{0,400})?\]\]")
_MARKUP = re.compile(r"[\\`*_\[<&]")
_TIGHT_HEADING = re.compile(r"(#{1,6})(?=\w)(.*)")

# Indenting a directive does not make it code; only a fence does. Quotes stay plain paragraphs:
# the parser takes quadratic time over many of them.
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING + 2}).disable(
    ["blockquote", "code", "inline", "text_join"]
)
_INLINE = MarkdownIt("commonmark")


@dataclass(slots=True)
class _Section:
    heading: str = ""
    level: int = 0
    line: int = 1
    parent: "_Section | None" = None
    synonyms: list[str] = field(default_factory=list)
    related: list[tuple[str, float | None]] = field(default_factory=list)
    has_directive: bool = False


class _Outline:
    """The sections of a file. The first holds whatever comes before any heading."""

    def __init__(self, first_line: int) -> None:
        self.sections = [_Section()]
        self._first_line = first_line
        self._open_key: str | None = None

    def add_directive(self, key: str, value: str) -> None:
        section = self.sections[-1]
        if key == "title" and section.parent is None:
            section.heading = value.strip()
        elif key == "related":
            section.related += parse_weighted_terms(value)
        elif key in _SYNONYM_KEYS:
            section.synonyms += parse_terms(value)
        section.has_directive |= key == "related" or key in _SYNONYM_KEYS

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


def read_concepts(text: str, path: str, stem: str | None) -> list[Concept]:
    """The concepts of one file. `stem` is its name, or None where that means nothing."""
    properties, body, first_line = split_front_matter(
        with_plain_markers(text), path, only_if_it_has=_SYNONYM_KEYS
    )
    tokens = _BLOCKS.parse(body)
    if any(token.level > MAX_NESTING for token in tokens):
        raise InvalidInputError(f"{path} nests lists too deeply. Flatten it.")
    outline = _Outline(first_line)
    page = outline.sections[0]
    for key, value in properties.items():
        if isinstance(value, list) and key in _SYNONYM_KEYS:
            page.synonyms += [plain_text(item) for item in value if isinstance(item, str)]
            page.has_directive = True
        elif isinstance(value, str):
            outline.add_directive(key, value)
    outline.read(tokens)
    return [_concept(section, path) for section in _concept_sections(outline.sections, stem)]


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
    place = f"{path}, line {section.line}"
    terms: dict[str, str] = {}
    for term in filter(None, (section.heading, *section.synonyms)):
        terms.setdefault(name_key(term), checked_term(term, place))
    name, *synonyms = terms.values()
    related = [(checked_term(term, place), weight) for term, weight in section.related]
    return Concept(
        name,
        tuple(synonyms),
        links=tuple(term for term, weight in related if weight is None),
        related=tuple((term, weight) for term, weight in related if weight is not None),
        file=path,
        line=section.line,
    )
