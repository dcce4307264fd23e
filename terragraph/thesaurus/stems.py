"""Reduce a word to a token that its inflections share.

A token is `root~derivation`. The root is the Snowball stem, so "contain" and "containers" share
it; the derivation keeps them apart as `contain~` and `contain~er`. Snowball alone would let "this
file contains" name the concept Container.
"""

import re
import unicodedata

import Stemmer

from terragraph.model.errors import InvalidInputError, suggestion

ROOT_END = "~"
DEFAULT_LANGUAGE = "english"
STEMMER_VERSION: str = Stemmer.version()
_LANGUAGES = """
    arabic ar, armenian hy, basque eu, catalan ca, chinese zh, danish da, dutch nl, english en,
    estonian et, finnish fi, french fr, german de, greek el, hindi hi, hungarian hu, indonesian id,
    irish ga, italian it, japanese ja, korean ko, lithuanian lt, nepali ne, norwegian nb,
    portuguese pt, romanian ro, russian ru, serbian sh, spanish es, swedish sv, tamil ta, turkish tr
"""
LANGUAGE_CODES = {name: code for name, code in map(str.split, _LANGUAGES.split(","))}  # noqa: C416
_UNSTEMMED_LANGUAGES = ("chinese", "japanese", "korean")
_LANGUAGES_OF_SCRIPTS = {
    "ARABIC": ("arabic",),
    "ARMENIAN": ("armenian",),
    "CJK": ("chinese", "japanese"),
    "CYRILLIC": ("russian", "serbian"),
    "DEVANAGARI": ("hindi", "nepali"),
    "GREEK": ("greek",),
    "HANGUL": ("korean",),
    "HIRAGANA": ("japanese",),
    "KATAKANA": ("japanese",),
    "TAMIL": ("tamil",),
}
_NEVER_IN_LATIN = {name for names in _LANGUAGES_OF_SCRIPTS.values() for name in names} - {"serbian"}

_INFLECTION = r"(?:y?ings?|ie[sd]|ed|^[dl]|e?s|[ey])$"
_PLAIN_INFLECTIONS = ("", "s", "es", "e", "y", "d", "ed", "ing")
_LATIN_END = "\u0250"
_NOT_PLURALS = frozenset(
    "aws cms cors css dns ecs eks gps https ios its js less nfs rds sass sms sns sqs tls ts".split()
)
_IRREGULAR_FORMS = """
    alias aliases aliased, bus buses, experience experienced experiencing, queue queued queuing,
    reference referenced referencing,
    analysis analyses, begin began begun, break broke broken, bring brought, build built,
    buy bought, catch caught, child children, choose chose chosen, come came, die dying,
    draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell fallen, feel felt,
    find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go goes went gone, grow grew grown, hear heard, hide hid hidden, hold held,
    index indices, keep kept, know knew known, lose lost, make made, man men, matrix matrices,
    mean meant, meet met, mouse mice, override overrode overridden, pay paid, rebuild rebuilt,
    rewrite rewrote rewritten, ride rode, run ran, say said, see saw seen, sell sold, send sent,
    show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent, status statuses,
    take took taken, teach taught, tell told, think thought, throw threw thrown, vertex vertices,
    wear wore worn, win won, woman women, write wrote written
"""
_BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms
}


def root_of(token: str) -> str:
    """The part of a token that a word shares with the words derived from it."""
    return token[: token.find(ROOT_END) + 1] or token


def checked_language(name: str) -> str:
    """A language's name, given that or its two-letter code."""
    for language, code in LANGUAGE_CODES.items():
        if name.casefold() in (language, code):
            return language
    raise InvalidInputError(
        f"{name!r} is not a language that terragraph knows.{suggestion(name, LANGUAGE_CODES)} "
        f"Choose from: {', '.join(LANGUAGE_CODES)}."
    )


def language_of(word: str, preferred: str) -> str:
    """The language to read a word in: the preferred one, unless the word's script rules it out."""
    if word[0] < _LATIN_END:
        return DEFAULT_LANGUAGE if preferred in _NEVER_IN_LATIN else preferred
    script = unicodedata.name(word[0], "").partition(" ")[0].partition("-")[0]
    languages = _LANGUAGES_OF_SCRIPTS.get(script, (preferred,))
    return preferred if preferred in languages else languages[0]


def tokenise_word(word: str, preferred_language: str) -> str:
    """The token of one case-folded, decomposed word."""
    language = language_of(word, preferred_language)
    is_latin = word[0] < _LATIN_END
    if is_latin and language == DEFAULT_LANGUAGE:
        return _english_token(word if word.isascii() else _without_accents(word))
    stem = unicodedata.normalize("NFC", word)
    if language not in _UNSTEMMED_LANGUAGES:
        stem = _stem(stem, language) or stem
    return (_without_accents(stem) if is_latin else stem) + ROOT_END


def _english_token(word: str) -> str:
    if word in _NOT_PLURALS or not word.isalpha():
        return word + ROOT_END
    word = _BASE_FORMS.get(word, word)
    stem = _stem(word, DEFAULT_LANGUAGE)
    if stem == word and len(word) > 2 and _is_plural_abbreviation(word):
        return word[:-1] + ROOT_END
    if stem == word:
        return stem + ROOT_END
    # A stem is the start of its word, except that its last letters may have been changed.
    shared = len(stem)
    while not word.startswith(stem[:shared]):
        shared -= 1
    ending = word[shared:]
    if ending[:1] == stem[-1] and ending[1:] in ("ed", "ing", "ings"):
        return stem + ROOT_END
    return stem + ROOT_END + _derivation(ending)


def _derivation(ending: str) -> str:
    if ending.endswith(("ss", "ous")):
        return ending
    return "" if ending in _PLAIN_INFLECTIONS else re.sub(_INFLECTION, "", ending)


def _is_plural_abbreviation(word: str) -> bool:
    """Snowball leaves "PRs" and "SDKs" alone, because they have no vowel."""
    return word[-1] == "s" != word[-2] and set(word).isdisjoint("aeiou")


def _stem(word: str, language: str) -> str:
    # A stemmer is not safe across threads, and making one costs under a microsecond.
    return str(Stemmer.Stemmer(language, 0).stemWord(word))


def _without_accents(word: str) -> str:
    letters = unicodedata.normalize("NFD", word)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
