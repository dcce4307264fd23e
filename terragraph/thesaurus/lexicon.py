"""How common a word is in the language at large, which tells a store's own words from any text's.

The figures come from the wordfreq package. It takes far longer to load than a query takes to
answer, so they are copied into a cache on first use.
"""

import math
import os
from collections import defaultdict

from terragraph.disk.cache import Cache
from terragraph.thesaurus.stems import (
    DEFAULT_LANGUAGE,
    LANGUAGE_CODES,
    ROOT_END,
    language_of,
    root_of,
)
from terragraph.thesaurus.text import (
    ANALYSIS_VERSION,
    PART_MARK,
    Tokeniser,
    is_unspaced,
    is_word,
    remembered,
)

EVERYDAY_FREQUENCY = 4e-4
# A small store says little about what is typical or rare, so it is padded with imagined text.
PRIOR_TOKENS = 2_000

_SCHEMA = "CREATE TABLE words (root TEXT PRIMARY KEY, frequency REAL) WITHOUT ROWID"
_UNLISTED_FREQUENCY = 1e-6
_FUNCTION_WORD_FREQUENCY = 2e-3
_COMMONEST_WORD_FREQUENCY = 1 / 30
_LEAST_RATIO = 0.3
_CHINESE_FUNCTION_CHARACTERS = "的了是在和我你他她它们这那吗呢吧啊什么怎哪谁也都就很把被"
_ENGLISH_FUNCTION_WORDS = """
    a about above after again against all also am an and any are aren as at be because been before
    being below between both but by can cannot could couldn d did didn do does doesn doing don down
    during each few for from further had hadn has hasn have haven having he her here hers herself
    him himself his how i if in into is isn it its itself just ll m me might more most must my
    myself no nor not now of off on once only or other our ours ourselves out over please re s same
    shall she should shouldn so some such t than that the their theirs them themselves then there
    these they this those through to too under until up us ve very was wasn we were weren what when
    where which while who whom whose why will with would wouldn you your yours yourself yourselves
    ok okay thanks yeah yes
"""
# Spanish, French, German, Portuguese, Italian and Dutch. It leaves out those that share a token
# with an English word, a name or a term of art, such as "die", "pour", "dans", "mit" and "du".
_FOREIGN_FUNCTION_WORDS = """
    al como cual cuando de donde el ella en esta esto la las lo los muy nunca para pero por porque
    que se siempre sin sobre un una unos
    au aux avec ce cette elle et il ils je le les leur ne nous ou pas quel quelle qui sont sur une
    vous
    aber auch auf aus bei das dass dem der ein eine einem einen einer ich ist nach nicht noch oder
    sich sie sind und von wenn werden wie wir wird zu zum zur
    beim durch einige kann keine muss seine vom warum wann welche wer
    nao uma che della delle gli sono een het niet voor zijn
"""
# These are function words only in a query that seems to be in one of those languages.
_SHARED_FUNCTION_WORDS = """
    als bis con dans del den des di die du em es est fur hat im ins man met mit os par per pour sa
    sein son su uber um van vor war wo
"""
_MIN_CODE_DIGITS = 3
_YEARS = range(1970, 2040)


def _may_be_code(digits: str) -> bool:
    """Like 404, 8080 or a ticket's number, and unlike a count or a part of a date."""
    is_year = len(digits) == 4 and int(digits) in _YEARS
    return len(digits) >= _MIN_CODE_DIGITS and digits[0] != "0" and not is_year


class Lexicon:
    def __init__(self, tokeniser: Tokeniser, caches: str | None) -> None:
        self._tokeniser = tokeniser
        self._folder = caches
        self._caches: dict[str, Cache] = {}
        self._filled: dict[str, int] = {}
        self._listed = remembered(self._function_words)
        self.frequency = remembered(self._frequency)
        self.is_content_word = remembered(self._is_content_word)

    def is_everyday(self, token: str) -> bool:
        """Like "use", "work" and "yes": a word that any text may have, whatever it is about."""
        return self.frequency(token) > EVERYDAY_FREQUENCY

    def foreign_function_words(self, text: str) -> set[str]:
        """The tokens of more function words, if the text is not English. Otherwise none."""
        words = {*text.casefold().split()}
        foreign = words.intersection(_FOREIGN_FUNCTION_WORDS.split())
        english = words.intersection(_ENGLISH_FUNCTION_WORDS.split())
        shared = words.intersection(_SHARED_FUNCTION_WORDS.split())
        is_foreign = len(foreign) + len(shared) / 2 + (not text.isascii()) / 2 > len(english) + 0.5
        return self._tokeniser.distinct_tokens(_SHARED_FUNCTION_WORDS) if is_foreign else set()

    def rarity(self, token: str) -> float:
        """In the language: 1 for the commonest words, and about 10 for the rarest."""
        return max(1.0, math.log(_COMMONEST_WORD_FREQUENCY / self.frequency(token)))

    def typicality(self, token: str, share_of_store: float) -> float:
        """Above 0 if the word is more typical of the store than of the language."""
        return math.log(_LEAST_RATIO + share_of_store / self.frequency(token))

    def prepare(self) -> None:
        """Pay for the first use now."""
        self._cache(LANGUAGE_CODES[self._tokeniser.language])

    def close(self) -> None:
        for cache in self._caches.values():
            cache.close()

    def _function_words(self, start: str) -> set[str]:
        """A word's token starts as the word does, so a query need not stem the whole list."""
        words = (*_ENGLISH_FUNCTION_WORDS.split(), *_CHINESE_FUNCTION_CHARACTERS)
        # In a role of another language, that language's frequencies tell its function words.
        if language_of("a", self._tokeniser.language) == DEFAULT_LANGUAGE:
            words += tuple(_FOREIGN_FUNCTION_WORDS.split())
        return self._tokeniser.distinct_tokens(" ".join(w for w in words if w[:2] == start))

    def _is_content_word(self, token: str) -> bool:
        if not is_word(token):
            return False
        token = token.removesuffix(PART_MARK)
        if token in self._listed(token[:2].removesuffix(ROOT_END)):
            return False
        word = token.removesuffix(ROOT_END)
        if word.isdecimal():
            return _may_be_code(word)
        if len(word) == 1 and not is_unspaced(token):
            return False
        is_english = language_of(token, self._tokeniser.language) == DEFAULT_LANGUAGE
        return is_english or is_unspaced(token) or self.frequency(token) < _FUNCTION_WORD_FREQUENCY

    def _frequency(self, token: str) -> float:
        """The share of running words that have this token's root."""
        cache = self._cache(LANGUAGE_CODES[language_of(token, self._tokeniser.language)])
        rows = cache.rows("SELECT frequency FROM words WHERE root = ?", root_of(token))
        return _UNLISTED_FREQUENCY + (rows[0][0] if rows else 0.0)

    def _cache(self, code: str) -> Cache:
        if code not in self._caches:
            name = f"lexicon-{code}-{self._tokeniser.language}.sqlite"
            path = self._folder and os.path.join(self._folder, name)
            self._caches[code] = Cache(path, _SCHEMA, ANALYSIS_VERSION)
        if self._filled.get(code) != self._caches[code].epoch:
            self._fill(self._caches[code], code)
            self._filled[code] = self._caches[code].epoch
        return self._caches[code]

    def _fill(self, cache: Cache, code: str) -> None:
        if cache.rows("SELECT 1 FROM words LIMIT 1"):
            return
        import wordfreq

        listed = code in wordfreq.available_languages("small")
        frequencies: dict[str, float] = defaultdict(float, {"": 0.0})
        for word, frequency in (
            wordfreq.get_frequency_dict(code, "small") if listed else {}
        ).items():
            for token in self._tokeniser.tokens(word):
                frequencies[root_of(token)] += frequency
        # Each language's list would otherwise take tens of megabytes for as long as a server runs.
        wordfreq.get_frequency_dict.cache_clear()
        wordfreq.get_frequency_list.cache_clear()
        self._tokeniser.forget()
        with cache.writing():
            cache.write_many(
                "INSERT OR IGNORE INTO words VALUES (?, ?)", sorted(frequencies.items())
            )
