"""Grow a role's vocabulary from the memories of one context."""

from collections.abc import Iterator
from itertools import islice

from pyroaring import BitMap

from terragraph.graph.index import Index
from terragraph.learning.mining import Miner
from terragraph.learning.vocabulary import Vocabulary
from terragraph.model.credentials import MASK, masked
from terragraph.model.progress import Progress
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.thesaurus import Thesaurus

_ROWS_PER_BATCH = 100
_MANY_ROWS = 2_000


class Learner:
    def __init__(
        self, index: Index, vocabulary: Vocabulary, thesaurus: Thesaurus, lexicon: Lexicon
    ) -> None:
        self.index = index
        self.vocabulary = vocabulary
        self.tokeniser = thesaurus.tokeniser
        self._thesaurus = thesaurus
        self.lexicon = lexicon

    def learn_all(self, progress: Progress, dry_run: bool) -> list[Concept]:
        with self.index.writing(self.tokeniser.language):
            proposed = self._propose(progress, from_all=True)
            if not dry_run:
                self._accept(proposed)
        return list(proposed.values())

    def learn_new(self, progress: Progress) -> None:
        with self.index.writing(self.tokeniser.language):
            self._accept(self._propose(progress, from_all=False))

    def _propose(self, progress: Progress, *, from_all: bool) -> dict[str, Concept]:
        """The concepts that were never offered, from all memories or just the new ones.

        Phrases need counts, so only a pass over all memories looks for them. That also makes what
        a following role learns independent of when it happens to catch up.
        """
        miner = Miner(self.tokeniser, self.lexicon, with_phrases=from_all)
        for texts in self.texts(progress, "Learning", 0 if from_all else self._learned_up_to()):
            miner.read(texts)
        return self.vocabulary.unoffered(miner.concepts())

    def _accept(self, concepts: dict[str, Concept]) -> None:
        is_large = self.index.state.events_read - self._learned_up_to() > _MANY_ROWS
        if concepts:
            self.vocabulary.append(list(concepts.values()))
        self.vocabulary.record_offered(concepts)
        with self.index.cache.writing():
            if is_large:
                terms = (term for concept in concepts.values() for term in concept.terms)
                keys = list(map(self.vocabulary.folder.key_of, terms))
                written = self._thesaurus.compiled(self._thesaurus.as_written())
                keys += [key for concept in written for key in concept.keys]
                self.index.postings.prepare_phrases(keys, self.tokeniser)
            self.index.note_learned(self.vocabulary.folder)

    def texts(self, progress: Progress, label: str, after_row: int = 0) -> Iterator[list[str]]:
        """In batches, and without the credentials that someone chose to keep."""
        rows = BitMap(range(after_row + 1, self.index.state.events_read + 1))
        texts = (masked(text).replace(MASK, "|") for _, text in self.index.records.texts(rows))
        with progress(label, len(rows)) as advance:
            while batch := list(islice(texts, _ROWS_PER_BATCH)):
                yield batch
                advance(len(batch))

    def _learned_up_to(self) -> int:
        return self.index.learned_up_to(self.vocabulary.folder)
