"""Read what a short memory asserts, in a form that can be compared with another's."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from terragraph.checks import wording
from terragraph.thesaurus.stems import DEFAULT_LANGUAGE, root_of
from terragraph.thesaurus.text import is_word, tokeniser_for, without_parts

WORD, NAME, PLACE, NUMBER, DURATION = "word", "name", "place", "number", "duration"
# The kind of a word that has rivals is its whole group.
CHOICES = {word: group for group in wording.RIVALS.split(",") for word in group.split()}
_MAX_CHARACTERS = 400
_MAX_TERMS, _SUBJECT_TERMS = 24, 2
_END_OF_CLAIM = re.compile(
    r"(?<!\be\.g)(?<!\bi\.e)[.!;]\s|,\s+(?:it|they|so|since|as|not|never|don't|and)\s"
    r"|\s(?:because|\(not|\u2014|--?)\s"
)
_PIECE = re.compile(r"`[^`\s]+`|(?<![-=])[<>]=?|[!=]=|[^\s`,;!?()\[\]\"\u201c\u201d*<>=]+")
_REWRITES = [(re.compile(old, re.IGNORECASE), new) for old, new in wording.REWRITES.items()]
_AMOUNT = re.compile(r"[v~$\u20ac\u00a3]?(0x[\da-f]+|-?\d[\d.:-]*\+?)(%|[a-z]*)")


class Term(NamedTuple):
    """Terms of one `kind`, other than plain words, can stand in each other's place.

    `token` is its entry in the word table, and `lead` has the small words just before it.
    """

    text: str
    kind: str = WORD
    token: str = ""
    lead: tuple[str, ...] = ()


class Claim(NamedTuple):
    """A memory's first statement. `words` has the small words too."""

    terms: tuple[Term, ...]
    words: frozenset[str]
    is_negative: bool
    rest: str

    def mentions(self, words: str) -> bool:
        return not roots(words).isdisjoint(self.words)

    def terms_beside(self, other: "Claim") -> list[Term]:
        return [term for term in self.terms if term.text not in other.words]

    def values_beside(self, other: "Claim") -> dict[str, Term]:
        """The first of each kind that the other claim lacks."""
        own = reversed(self.terms_beside(other))
        values = {NAME if self._is_holder(term) else term.kind: term for term in own}
        return {kind: term for kind, term in values.items() if kind != WORD}

    def is_subject(self, term: Term) -> bool:
        """As in "Worker 2 restarts at night", "Postgres runs in Docker" and "See step 12"."""
        place = self.terms.index(term)
        if term.kind == NUMBER and place and self.terms[place - 1].text in roots(wording.LABELS):
            return True
        if term.kind in (WORD, NAME) and self.mentions(wording.HOLDING):
            return False
        after = self.terms[place + 1 :]
        has_verb = bool(after[1:]) or any(roots("is are has") & {*t.lead} for t in after)
        return place < _SUBJECT_TERMS and has_verb and roots("the a on").issuperset(term.lead)

    def _is_holder(self, term: Term) -> bool:
        """As in "Marta owns the importer" and "Owen is the release manager"."""
        if term != self.terms[0] or term.lead or not self.mentions(wording.HOLDING):
            return False
        return any(roots("the") & {*each.lead} for each in self.terms[1:3])


def claim_of(content: str) -> Claim | None:
    """None for a text that is too long, or too short, to be one statement."""
    text = re.sub(r"(?<=\d),(?=\d{3})", "", content.strip()[: _MAX_CHARACTERS + 1])
    if len(text) > _MAX_CHARACTERS:
        return None
    first, *rest = _END_OF_CLAIM.split(text, 1)
    for pattern, replacement in _REWRITES:
        first = pattern.sub(replacement, first)
    terms, lead, words, negations = list[Term](), list[str](), set[str](), 0
    for place, piece in enumerate(_PIECE.findall(first)):
        for term, negates in _read(piece.rstrip(".:"), is_first=not place):
            negations += negates
            words.add(term.text)
            if not term.kind:
                lead.append(term.text)
            elif terms and not lead and (duration := _duration(terms[-1], term)):
                terms[-1] = duration
            else:
                terms.append(Term(term.text, term.kind, term.token, tuple(lead)))
                lead.clear()
    # With two, nobody can tell from the words alone what each one denies.
    if not 0 < len(terms) <= _MAX_TERMS or negations > 1 or first.endswith("?"):
        return None
    # One word before a full stop is mostly a label, such as "Bad." or "1."
    if rest and len(terms) == 1 and terms[0].kind not in CHOICES.values():
        return None
    # "Works without a key" denies the key, and "does not work without a key" asks for it.
    is_negative = bool(negations) != roots("without").issubset(words)
    words.update(term.text for term in terms)
    return Claim(tuple(terms), frozenset(words), is_negative, "".join(rest))


def _duration(amount: Term, unit: Term) -> Term | None:
    """So that "60s" is "1 minute"."""
    seconds = _SECONDS_IN.get(unit.text)
    if seconds and amount.kind == NUMBER and re.fullmatch(r"\d+(?:\.\d+)?", amount.text):
        return Term(f"{float(amount.text) * seconds:.12g}s", DURATION, lead=amount.lead)
    return None


@lru_cache(maxsize=100_000)
def _read(piece: str, *, is_first: bool) -> tuple[tuple[Term, bool], ...]:
    """Its terms, and whether each turns the statement round. A small word has no kind."""
    bare = piece.strip("`'")
    if (lower := bare.casefold()) in wording.NUMBER_WORDS:
        lower = str(wording.NUMBER_WORDS.index(lower))
    if amount := _AMOUNT.fullmatch(lower):
        unit = _read(amount[2], is_first=False) if amount[2].isalpha() else ()
        return (Term(amount[1], NUMBER), False), *unit
    if lower[:1] in ("<", ">") or lower in ("==", "!="):
        return ((Term(lower), False),)
    if group := CHOICES.get(lower.replace("days", "day")):
        return (_word(next(_tokens_in(lower)), group),)
    is_code = piece[:1] == "`" or re.search(r"[/_#@+]|\.\w|^--?\w", bare)
    if is_code and any(map(str.isalnum, bare)):
        text = root_of(next(_tokens_in(lower), lower)) if lower.isalpha() else lower
        return ((Term(text.removeprefix("./").strip("/"), PLACE), False),)
    kind = WORD if is_first or bare == bare.lower() else NAME
    return tuple(_word(token, kind) for token in _tokens_in(lower))


def _word(token: str, kind: str) -> tuple[Term, bool]:
    root = root_of(token)
    if root in _OPPOSITES:
        root = _OPPOSITES[root]
        return Term(root, "" if root in roots(wording.SMALL_WORDS) else WORD, root), True
    if (negates := root in roots(wording.DENIALS)) or root in roots(wording.SMALL_WORDS):
        return Term(root, ""), negates
    return Term(root, kind, token), False


def _tokens_in(text: str) -> Iterator[str]:
    return filter(is_word, without_parts(tokeniser_for(DEFAULT_LANGUAGE).tokens(text)))


@lru_cache(maxsize=1_000)
def roots(words: str) -> frozenset[str]:
    return frozenset(map(root_of, _tokens_in(words)))


_OPPOSED = [[*map(root_of, _tokens_in(group))] for group in wording.OPPOSITES.split(",")]
_OPPOSITES = {other: first for first, *others in _OPPOSED for other in others}
_SECONDS_IN = {unit: count for units, count in wording.SECONDS_IN.items() for unit in roots(units)}
