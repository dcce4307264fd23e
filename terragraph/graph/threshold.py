"""The threshold that weak evidence must reach: is this sentence really about its best memory?

Nearly any sentence shares some learned word with some memory. So this adds up the signs that it is
more than chance. The weights were fitted on labelled questions; docs/quality.md has the method.
"""

import math
from operator import attrgetter

from terragraph.graph.cooccurrence import Graph
from terragraph.graph.query import Query, Sentence, is_name
from terragraph.thesaurus.concept import LEARNED, SOFTWARE
from terragraph.thesaurus.lexicon import PRIOR_TOKENS, Lexicon

BASE_THRESHOLD = 14.8
# The more text a store has, the more it matches by chance.
SIZE_SURCHARGE = 0.9
# Any coding prompt sounds like a store of coding notes, so it takes more to stand out from them:
# the first amount in an empty store, and the second from a telling size on.
SOFTWARE_SURCHARGES = 2.0, 7.3

SHARE_COVERED_WEIGHT = 17.0
RARITY_COVERED_WEIGHT = 0.47
LENGTH_WEIGHT = 2.0
LONG_SENTENCE_WORDS = 8
WRITTEN_CONCEPT_BONUS = 8.0
UNKNOWN_NAME_PENALTY = 5.5
# Below this size, a word that the store lacks says nothing.
TELLING_SIZE_TOKENS = 7_000

_PRIOR_MEMORIES = 20


class _Word:
    """A word of the sentence, which `memories` hold.

    The best memory answers it with strength `link`, through a concept that `sharing` hold.
    """

    memories = 0
    link = 0.0
    sharing = 0
    is_written = False


class Threshold:
    def __init__(self, graph: Graph, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._tokens = graph.total_length + PRIOR_TOKENS
        self._memories = graph.size + _PRIOR_MEMORIES
        is_software = any(folder.kind == SOFTWARE for folder in graph.thesaurus.folders)
        growth = math.log(self._tokens / PRIOR_TOKENS)
        self._height = BASE_THRESHOLD + SIZE_SURCHARGE * growth
        if is_software:
            least, most = SOFTWARE_SURCHARGES
            grown = min(1, growth / math.log(TELLING_SIZE_TOKENS / PRIOR_TOKENS))
            self._height += least + (most - least) * grown
        self._unknown_word_penalty = max(0.0, math.log(self._tokens / TELLING_SIZE_TOKENS))

    def is_reached(self, query: Query, sentence: Sentence, slot: int, row: int) -> bool:
        """Judged on the sentence's best memory, which is at `row` of the index in `slot`."""
        words = _words_of(sentence, slot, row)
        is_keywords = len(words) == len(query.tokens)
        if is_keywords and all(word.link == 1 for word in words.values()):
            return True
        # Naming a language or a product sets the scene, and is seldom the point of a prompt.
        names = {at for at in words if at > sentence.start and is_name(query.wording(at, at + 1))}
        is_written = any(words[at].is_written for at in words.keys() - names)
        evidence = WRITTEN_CONCEPT_BONUS if is_written else 0.0
        evidence += LENGTH_WEIGHT * math.log(min(len(words), LONG_SENTENCE_WORDS))
        covered = total = 0.0
        for at, word in words.items():
            token = query.tokens[at]
            if word.memories:
                evidence += self._lexicon.typicality(token, word.memories / self._tokens)
            else:
                name_penalty = UNKNOWN_NAME_PENALTY if at in names else 0.0
                evidence -= self._unknown_word_penalty + name_penalty
            evidence += RARITY_COVERED_WEIGHT * word.link * self._lexicon.rarity(token)
            weight = math.log(1 + self._memories / ((word.sharing or word.memories) + 1))
            total += weight
            covered += word.link * weight
        return evidence + SHARE_COVERED_WEIGHT * covered / total >= self._height


def _words_of(sentence: Sentence, slot: int, row: int) -> dict[int, _Word]:
    """By position. A sentence of function words has a term all the same, which stands for it."""
    words = {at: _Word() for at in sentence.words or [sentence.spans[0].start]}
    for start, end, mention in sentence.spans:
        held = mention.held_by(slot, row)
        best = max(held, key=attrgetter("link")) if held else None
        for at in range(start, end):
            if word := words.get(at):
                word.memories = max(word.memories, mention.holders.size)
                if best and best.link > word.link:
                    word.link, word.sharing = best.link, best.holders.size
                word.is_written |= any(o.link == 1 and o.concept.kind != LEARNED for o in held)
    return words
