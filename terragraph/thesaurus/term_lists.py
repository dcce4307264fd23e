"""The comma-separated list after `synonyms::` or `related::`, read and written."""

import re
from collections.abc import Callable, Iterable

_WEIGHT = r"\((?P<weight>0?\.\d+|1\.0+)\)"
_SEPARATOR = r"\s*(?:[,，、]|;\s|$)"
_ITEM = re.compile(
    rf"""\s*(?:
        (?: "(?P<quoted>(?:[^"]|""){{1,400}})"
          | “(?P<curly>[^”]{{1,400}})”
          | '(?P<single>[^']{{1,400}})'
          | `(?P<code>[^`]{{1,400}})`
          | \[(?P<label>[^][]{{1,400}})\]\([^()]{{0,2000}}\)
        )(?:\s*{_WEIGHT})?{_SEPARATOR}
      | \#?\[\[(?P<page>[^][|]{{1,400}})(?:\|[^][]{{0,400}})?\]\](?:{_SEPARATOR}|(?=\s*\#?\[\[))
      | (?P<plain>(?:[^,，、;]|;(?!\s))*+){_SEPARATOR}
    )""",
    re.VERBOSE,
)
_ENDS_IN_WEIGHT = re.compile(_WEIGHT + "$")
_NEEDS_NO_QUOTES = re.compile(r"[\w$.+#/-](?:[\w$.+#/ '-]*[\w+#])?")
_TERM_GROUPS = ("quoted", "curly", "single", "code", "label", "page", "plain")


def parse_weighted_terms(text: str) -> list[tuple[str, float | None]]:
    """Each term, with the weight in brackets after it if it has one."""
    terms = []
    for item in _ITEM.finditer(" ".join(text.split())):
        term = next(filter(None, item.group(*_TERM_GROUPS)), "").strip()
        weight = item["weight"]
        if item["quoted"]:
            term = term.replace('""', '"')
        elif item["plain"] and term.endswith(")") and (ending := _ENDS_IN_WEIGHT.search(term)):
            term, weight = term[: ending.start()], ending[1]
        if term := term.strip():
            terms.append((term, float(weight) if weight else None))
    return terms


def parse_terms(text: str) -> list[str]:
    """The terms of a list that takes no weights, so "HTTP (1.0)" keeps its brackets."""
    return [f"{term} ({weight})" if weight else term for term, weight in parse_weighted_terms(text)]


def format_terms(terms: Iterable[str]) -> str:
    return ", ".join(map(quoted, terms))


def quoted(term: str) -> str:
    return term if _NEEDS_NO_QUOTES.fullmatch(term) else '"' + term.replace('"', '""') + '"'


def without_terms(text: str, is_going: Callable[[str], bool]) -> str:
    """The list less some terms, with the others spelled and spaced as they were."""
    items = [item[0] for item in _ITEM.finditer(text) if item[0]]
    kept = [item for item in items if not any(map(is_going, parse_terms(item)))]
    if len(kept) == len(items):
        return text
    rest = "".join(kept).strip()
    # A comma at the end says that the list goes on in the next line.
    rest = rest if text.rstrip().endswith(",") else rest.rstrip(",，、;")
    return rest and text[: len(text) - len(text.lstrip())] + rest
