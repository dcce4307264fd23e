"""Turn text into tokens, so that every spelling of a term reads the same.

Letter case, Unicode form, inflection and spacing (blanks, hyphens, underscores) disappear. Other
punctuation stays as tokens, which is how `--check`, `C++` and `brief.md` can be terms. Scripts
without spaces give a token for each character.

A camelCase word is one token, so that "GitHub" is "github". Its parts follow it as marked tokens,
which only a learned word matches: an authored `rate` does not match "getShippingRate".
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, repeat

from terragraph.thesaurus.stems import STEMMER_VERSION, tokenise_word

# Caches hold tokens, so raise the first number with any change to how text is read.
ANALYSIS_VERSION = f"6 {STEMMER_VERSION} {unicodedata.unidata_version}"

remembered = lru_cache(maxsize=500_000)
_UNSPACED_SCRIPTS = (
    *("CJK", "HIRAGANA", "KATAKANA", "IDEOGRAPHIC", "HANGUL", "BOPOMOFO"),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"),
)
_LOOKALIKES = {"\u2019": "'", "\u2010": "-", "\u2013": "-", "\u2014": " \u2014 ", "\u200b": " "}

# This runs over a text's shape: w a letter, d a digit, m a mark, u an unspaced letter, p any
# other symbol outside ASCII. The letter s keeps its identity, for possessives.
_TOKEN = r"""(?x)
        (?P<word>  d+(?:\.d+){2,}[wsd]* | [ws](?:\+\+|\#)(?![ws]) | [wsd][wsdm]* | um* )
      | (?P<space> (?<=[wsdm])'s(?![wsdm]) | (?<=[wsdmu])-+ | \*\* )
      | (?P<flag>  --?(?=[ws]) )
      | (?P<pause> -+ | \.(?![wsd]) )
      | [^ ]"""
_PAUSE = "\u2014"
_REST_OF_FLAG = r"[a-z0-9]+(?:[-_][a-z0-9]+)+"
_VERSION_PREFIX = r"(?<![\w.])v(?=\d+\.\d)"
PART_MARK = "^"
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_MAX_IDENTIFIER_CHARACTERS = 80
_MIN_MEAN_PART_CHARACTERS = 2.5
# Names whose parts would mislead: JavaScript is not about Java.
_NAMES = """
    javascript typescript coffeescript powershell github gitlab bitbucket postgresql mysql nosql
    graphql mongodb mariadb dynamodb clickhouse youtube linkedin paypal wordpress whatsapp macos
    openai chatgpt devops pagerduty datadog cloudflare cloudfront cloudwatch sharepoint powerpoint
    launchdarkly sendgrid hubspot testflight pytorch tensorflow numpy pypi fastapi intellij
"""


def _fold(code: int) -> str:
    character = chr(code)
    if character in _LOOKALIKES:
        return _LOOKALIKES[character]
    if unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f":
        return ""
    if unicodedata.category(character) == "So":
        # NFKD would spell the trade mark sign as letters, and glue them to the name before it.
        return character.casefold()
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())


def _shape(code: int) -> str:
    character = chr(code)
    category = unicodedata.category(character)
    if character in "_`" or category in ("Cc", "Cs") or character.isspace():
        return " "
    if category[0] == "M" or "\u1160" <= character <= "\u11ff":
        return "m"
    if category[0] == "N":
        return "d"
    if category[0] != "L":
        return character if character.isascii() else "p"
    if not character.isascii() and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
        return "u"
    return "s" if character == "s" else "w"


class _Table(dict[int, str]):
    """A table for `str.translate` that fills itself as characters come."""

    def __init__(self, replacement_of: Callable[[int], str]) -> None:
        self._replacement_of = replacement_of

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._replacement_of(code))


_FOLDS = _Table(_fold)
_SHAPES = _Table(_shape)


def is_word(token: str) -> bool:
    return token[0].isalnum()


def is_part(token: str) -> bool:
    """Whether it is a part of the camelCase word before it. Less its mark, it is a plain token."""
    return token[-1] == PART_MARK and len(token) > 1


def without_parts(tokens: Iterable[str]) -> list[str]:
    return [token for token in tokens if not is_part(token)]


def parts_of(word: str) -> list[str]:
    """The parts of a camelCase word. There are none for "iPhone", "URLs" or a random key."""
    if not (_may_have_hump(word) and word.isascii() and word.isalnum()):
        return []
    if len(word) > _MAX_IDENTIFIER_CHARACTERS or word.lower() in _NAMES.split():
        return []
    parts = re.split(_HUMP, word)
    is_name = len(parts) == 1 or (len(parts) == 2 and len(parts[0]) == 1)
    return [] if is_name or len(word) < _MIN_MEAN_PART_CHARACTERS * len(parts) else parts


def _may_have_hump(text: str) -> bool:
    return text[1:] != text[1:].lower() and not text.isupper()


def is_unspaced(token: str) -> bool:
    return _SHAPES[ord(token[0])] == "u"


class Tokeniser:
    """The tokens of one language. No token spans a blank, so each run of text is read once."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._words = remembered(lambda word: tokenise_word(word, language))
        self._runs = remembered(self._read_run)
        self._joined_runs = remembered(lambda run: " ".join(without_parts(self._runs(run))))

    def forget(self) -> None:
        for each in (self._words, self._runs, self._joined_runs):
            each.cache_clear()

    def tokens(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._runs, text.split())))

    def joined_tokens(self, text: str) -> str:
        """For finding phrases, so without the parts of camelCase words."""
        return " ".join(filter(None, map(self._joined_runs, text.split())))

    def distinct_tokens(self, text: str) -> set[str]:
        return set(chain.from_iterable(map(self._runs, text.split())))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where in `text` each of its tokens starts and ends."""
        return [(start, end) for _, start, end in self.placed_tokens(text)]

    def placed_tokens(self, text: str) -> Iterable[tuple[str, int, int]]:
        placed = self._placed_wholes(text)
        return list(self._with_parts(text, placed)) if _may_have_hump(text) else placed

    def _with_parts(
        self, text: str, placed: Iterable[tuple[str, int, int]]
    ) -> Iterator[tuple[str, int, int]]:
        for token, start, end in placed:
            yield token, start, end
            at = start
            for part in parts_of(text[start:end]):
                yield self._words(part.lower()) + PART_MARK, at, at + len(part)
                at += len(part)

    def _placed_wholes(self, text: str) -> Iterable[tuple[str, int, int]]:
        if text.isascii() and text.isalnum():
            return [(self._words(text.lower()), 0, len(text))]
        if text.isascii():
            return self._scan(text.lower())
        folds = [_FOLDS[ord(character)] for character in text]
        origins = list(chain.from_iterable(map(repeat, range(len(text)), map(len, folds))))
        scanned = self._scan("".join(folds))
        return [(token, origins[start], origins[end - 1] + 1) for token, start, end in scanned]

    def _read_run(self, run: str) -> tuple[str, ...]:
        if _may_have_hump(run):
            return tuple([token for token, _, _ in self.placed_tokens(run)])
        if run.isascii() and run.isalnum():
            return (self._words(run.lower()),)
        return tuple([token for token, _, _ in self._scan(run.translate(_FOLDS))])

    def _scan(self, folded: str) -> Iterator[tuple[str, int, int]]:
        if "v" in folded and "." in folded[:-1]:
            folded = re.sub(_VERSION_PREFIX, " ", folded)
        for found in re.finditer(_TOKEN, folded.translate(_SHAPES)):
            start, end = found.span()
            if found.lastgroup == "word":
                yield self._words(folded[start:end]), start, end
            elif (
                found.lastgroup == "flag"
                and end - start == 2
                and (joints := re.match(_REST_OF_FLAG, folded[end : end + 80]))
            ):
                # With its number of words in it, `--force` is no part of `--force-with-lease`.
                yield f"--{len(re.split('[-_]', joints[0]))}", start, end
            elif found.lastgroup != "space":
                yield _PAUSE if found.lastgroup == "pause" else folded[start:end], start, end


@cache
def tokeniser_for(language: str) -> Tokeniser:
    return Tokeniser(language)
