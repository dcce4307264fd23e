"""The bar that weak evidence must clear: is this sentence really about its best memory?

Nearly any sentence shares some learned word with some memory. So the bar adds up signs that it
is more than chance. The weights were fitted on labelled questions; docs/quality.md has the method.
"""

import math

from terragraph.graph.cooccurrence import Graph
from terragraph.graph.query import Query, Sentence
from terragraph.thesaurus.concept import LEARNED, SOFTWARE
from terragraph.thesaurus.lexicon import Lexicon

BAR = 19.0
# Any coding prompt sounds like a store of coding notes, so it takes more to stand out from them.
SOFTWARE_SURCHARGE = 2.2
SHARE_COVERED_WEIGHT = 17.0
RARITY_COVERED_WEIGHT = 0.45
LENGTH_WEIGHT = 5.7
LONG_SENTENCE_WORDS = 8
UNKNOWN_NAME_PENALTY = 7.0
WRITTEN_CONCEPT_BONUS = 3.0

# A small store says little about what is typical or rare, so it is padded with imagined text.
_PRIOR_TOKENS = 2_000
_PRIOR_MEMORIES = 20
_ABSENT_WORD_RATIO = 0.3
_EVERYDAY_FREQUENCY = 1 / 30
_CALENDAR = frozenset(
    """monday tuesday wednesday thursday friday saturday sunday january february march april may
    june july august september october november december""".split()
)


class Bar:
    def __init__(self, graph: Graph, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._tokens = graph.total_length + _PRIOR_TOKENS
        self._memories = graph.size + _PRIOR_MEMORIES
        is_software = any(folder.kind == SOFTWARE for folder in graph.thesaurus.folders)
        self._height = BAR + SOFTWARE_SURCHARGE * is_software

    def is_cleared(self, query: Query, sentence: Sentence, context: int, row: int) -> bool:
        """Judged on the sentence's best memory, which is at `row` of `context`."""
        named, covered = _evidence_by_word(sentence, context, row)
        words = sentence.words or [sentence.spans[0].start]
        if query.is_one_sentence and all(covered.get(at, (0, 0))[0] == 1 for at in words):
            return True
        evidence = LENGTH_WEIGHT * math.log(min(len(words), LONG_SENTENCE_WORDS))
        if any(
            option.link == 1
            and option.concept.kind != LEARNED
            and row in option.holders.rows[context]
            for mention in sentence.mentions()
            for option in mention.options
        ):
            evidence += WRITTEN_CONCEPT_BONUS
        covered_weight = total_weight = 0.0
        for at in words:
            frequency = self._lexicon.frequency(query.tokens[at])
            memories = named.get(at, 0)
            link, sharing = covered.get(at, (0.0, memories))
            # How much more typical the word is of this store than of the language.
            evidence += math.log(_ABSENT_WORD_RATIO + memories / self._tokens / frequency)
            rarity = max(1.0, math.log(_EVERYDAY_FREQUENCY / frequency))
            evidence += RARITY_COVERED_WEIGHT * link * rarity
            if not memories and at != words[0] and _is_name(query.wording(at, at + 1)):
                evidence -= UNKNOWN_NAME_PENALTY
            weight = math.log(1 + self._memories / (sharing + 1))
            total_weight += weight
            covered_weight += link * weight
        return evidence + SHARE_COVERED_WEIGHT * covered_weight / total_weight >= self._height


def _is_name(word: str) -> bool:
    return word[0].isupper() and word.rstrip("s").lower() not in _CALENDAR


def _evidence_by_word(
    sentence: Sentence, context: int, row: int
) -> tuple[dict[int, int], dict[int, tuple[float, int]]]:
    """How many memories hold each word; and the row's best link to it, with that concept's count."""
    named: dict[int, int] = {}
    covered: dict[int, tuple[float, int]] = {}
    for start, end, mention in sentence.spans:
        held = [o for o in mention.options if row in o.holders.rows[context]]
        best = max(held, key=lambda option: option.link, default=None)
        for at in range(start, end):
            named[at] = max(named.get(at, 0), mention.holders.size)
            if best and best.link > covered.get(at, (0, 0))[0]:
                covered[at] = best.link, best.holders.size
    return named, covered
