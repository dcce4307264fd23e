"""Read what a short memory asserts, in a form that can be compared with another's."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from terragraph.checks import wording
from terragraph.graph.similarity import NEGATIONS
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE, root_of
from terragraph.thesaurus.text import is_word, tokeniser_for, without_parts

WORD, NAME, PLACE = "word", "name", "place"
NUMBER, DURATION, DAY = "number", "duration", "day"
_MAX_CHARACTERS = 400
_MAX_TERMS = 24
_END_OF_CLAIM = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)[.!;]\s|,\s+(?:it|they|so|since|as|not)\s|\s(?:because|\(not|\u2014|--?)\s"
)
_PIECE = re.compile(r"`[^`\s]+`|(?<![-=])[<>]=?|[!=]=|[^\s`,;!?()\[\]\"\u201c\u201d*<>=]+")
_REWRITES = [(re.compile(old, re.IGNORECASE), new) for old, new in wording.REWRITES.items()]
_AMOUNT = re.compile(r"[v~$\u20ac\u00a3]?(0x[\da-f]+|-?\d[\d.:-]*\+?)(%|[a-z]*)")


class Term(NamedTuple):
    """Terms of one `kind`, other than plain words, can stand in each other's place."""

    text: str
    kind: str = WORD


class Claim(NamedTuple):
    """A memory's first statement. `frame` has its small words, with a blank for each term."""

    terms: tuple[Term, ...]
    frame: tuple[str, ...]
    is_negative: bool
    rest: str

    def small_words_before(self, place: int) -> tuple[str, ...]:
        """Those between the term at this place and the one before it."""
        blanks = [-1, *(at for at, word in enumerate(self.frame) if not word)]
        return self.frame[blanks[place] + 1 : blanks[place + 1]]

    def mentions(self, words: str) -> bool:
        return not roots(words).isdisjoint((*self.frame, *(term.text for term in self.terms)))


def claim_of(content: str) -> Claim | None:
    """None for a text that is too long, or too short, to be one statement."""
    text = re.sub(r"(?<=\d),(?=\d{3})", "", content.strip()[: _MAX_CHARACTERS + 1])
    if len(text) > _MAX_CHARACTERS:
        return None
    # After a lead-in, a dash starts the item that carries the meaning.
    first, *rest = [text] if "\n" in text else _END_OF_CLAIM.split(text, 1)
    terms, frame, negations = list[Term](), list[str](), 0
    for place, piece in enumerate(_PIECE.findall(_spelled_out(first))):
        for term, negates in _read(piece.rstrip(".:"), is_first=not place):
            negations += negates
            if frame and not frame[-1] and (duration := _duration(terms[-1], term)):
                terms[-1] = duration
                continue
            terms += [term] if term.kind else []
            frame.append("" if term.kind else term.text)
    # With two, nobody can tell from the words alone what each one denies.
    if not 0 < len(terms) <= _MAX_TERMS or negations > 1 or first.endswith("?"):
        return None
    # One word before a full stop is mostly a label, such as "Bad." or "1."
    if rest and len(terms) == 1 and terms[0].kind not in wording.RIVALS.values():
        return None
    return Claim(tuple(terms), tuple(frame), bool(negations), "".join(rest))


def _spelled_out(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _duration(amount: Term, unit: Term) -> Term | None:
    """So that "60s" is "1 minute"."""
    seconds = _seconds_in().get(unit.text)
    if seconds and amount.kind == NUMBER and re.fullmatch(r"\d+(?:\.\d+)?", amount.text):
        return Term(f"{float(amount.text) * seconds:.12g}s", DURATION)
    return None


@lru_cache(maxsize=100_000)
def _read(piece: str, *, is_first: bool) -> tuple[tuple[Term, bool], ...]:
    """Its terms, and whether each turns the statement round. A small word has no kind."""
    bare = piece.strip("`'")
    lower = wording.NUMBER_WORDS.get(bare.casefold(), bare.casefold())
    if amount := _AMOUNT.fullmatch(lower):
        unit = _read(amount[2], is_first=False) if amount[2].isalpha() else ()
        return (Term(amount[1], NUMBER), False), *unit
    if lower[:1] in ("<", ">") or lower in ("==", "!="):
        return ((Term(lower), False),)
    if lower in wording.RIVALS:
        return (_word(next(_roots_in(lower)), wording.RIVALS[lower]),)
    is_code = piece[:1] == "`" or re.search(r"[/_#@+]|\.\w|^--?\w", bare)
    if is_code and any(map(str.isalnum, bare)):
        text = next(_roots_in(lower)) if lower.isalpha() else lower.removeprefix("./").strip("/")
        return ((Term(text, PLACE), False),)
    kind = WORD if is_first or bare == bare.lower() else NAME
    return tuple(_word(root, kind) for root in _roots_in(lower))


def _word(root: str, kind: str) -> tuple[Term, bool]:
    root = _synonyms().get(root, root)
    if root in _opposites():
        root = _opposites()[root]
        return Term(root, "" if root in roots(wording.SMALL_WORDS) else WORD), True
    if root in roots(wording.DENIALS) or root in NEGATIONS - roots(wording.CONDITIONS):
        return Term(root, ""), True
    if root in roots(wording.SMALL_WORDS):
        return Term(root, ""), False
    if root in roots(wording.DAYS):
        return Term(root, DAY), False
    return Term(root, kind), False


def _roots_in(text: str) -> Iterator[str]:
    return map(
        root_of, filter(is_word, without_parts(tokeniser_for(DEFAULT_LANGUAGE).tokens(text)))
    )


@cache
def roots(words: str) -> frozenset[str]:
    """For the word lists."""
    return frozenset(_synonyms().get(root, root) for root in _roots_in(words))


def has_any(text: str, words: str) -> bool:
    return not roots(words).isdisjoint(_synonyms().get(r, r) for r in _roots_in(text))


@cache
def _synonyms() -> dict[str, str]:
    return _to_first(wording.SYNONYMS)


@cache
def _opposites() -> dict[str, str]:
    return _to_first(wording.OPPOSITES)


def _to_first(groups: str) -> dict[str, str]:
    lists = (list(_roots_in(group)) for group in groups.split(","))
    return {other: first for first, *others in lists for other in others}


@cache
def _seconds_in() -> dict[str, float]:
    return {next(_roots_in(unit)): seconds for unit, seconds in wording.SECONDS_IN.items()}
