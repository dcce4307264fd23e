"""Grow a role's vocabulary from the words, identifiers, abbreviations and phrases of memories."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

from pyroaring import BitMap

from terragraph.graph.index import Index
from terragraph.model.credentials import MASK, masked
from terragraph.model.progress import Progress
from terragraph.thesaurus.concept import LEARNED, Concept
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import Tokeniser, is_unspaced, remembered, without_parts
from terragraph.thesaurus.vocabulary import Vocabulary
from terragraph.workspace.role_views import RoleView, RoleViews

_ROWS_PER_BATCH = 100
_MANY_ROWS = 2_000
MAX_WORD_CHARACTERS = 40
MAX_PATH_CHARACTERS = 120
MAX_FORMS = 6
MIN_PHRASE_COUNT = 3
MIN_PHRASE_SHARE = 0.3
PHRASE_SAMPLE_WORDS = 400_000

_IDENTIFIER = re.compile(
    r"(?<![\w./-])(?:--[a-z][a-z0-9-]*[a-z0-9]|[a-z]\w+(?:(?:_|\.|::)[a-z][a-z0-9]+)+)(?![\w/])",
    re.ASCII | re.IGNORECASE,
)
_PATH = re.compile(r"(?<![\w./:-])/?(?:[\w.-]+/)+[\w.-]*\w", re.ASCII)
# "1.2.3" is one token, and so is learned as a word is.
_SHORT_FLAG_OR_VERSION = re.compile(
    r"(?<![\w./-])(?:-[a-z]{1,3}|v?\d+\.\d+)(?![\w/-]|\.\d)", re.ASCII | re.IGNORECASE
)
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_IN_BRACKETS = re.compile(r"\(([A-Za-z][A-Za-z -]{1,80})\)")
_LONG_FORM_WORD = re.compile(r"[^\W\d_]+")
_LINKING_WORDS = ("of", "and", "the", "for", "to", "in", "as", "a")
_SENTENCE_MARKS = ".,;:!?)\"'"


class Learner:
    def __init__(self, index: Index, views: RoleViews, view: RoleView) -> None:
        self.index = index
        self.vocabulary = Vocabulary(views.gathered(view.role, index.context, LEARNED))
        self.tokeniser = view.thesaurus.tokeniser
        self.lexicon = view.lexicon
        self._thesaurus = view.thesaurus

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


class Miner:
    """Feed it texts with `read`, then take `concepts`."""

    def __init__(self, tokeniser: Tokeniser, lexicon: Lexicon, *, with_phrases: bool) -> None:
        self._tokeniser = tokeniser
        self._lexicon = lexicon
        self._runs: Counter[str] = Counter()
        self._pairs: Counter[tuple[str, str]] = Counter()
        self._words_to_sample = PHRASE_SAMPLE_WORDS if with_phrases else 0
        self._abbreviations: dict[str, str] = {}

    def read(self, texts: list[str]) -> None:
        text = " | ".join(texts)
        runs = text.split()
        self._runs.update(runs)
        if self._words_to_sample > 0:
            self._words_to_sample -= len(runs)
            self._pairs.update(pairwise(runs))
        self._abbreviations.update(_abbreviations_in(text))

    def concepts(self) -> list[Concept]:
        """The commonest first."""
        forms: dict[str, Counter[str]] = defaultdict(Counter)
        for run, count in self._runs.items():
            for identity, wording in self._terms_in(run):
                forms[identity][wording] += count
        forms.update(self._phrases())
        found = sorted(forms.values(), key=lambda wordings: -wordings.total())
        spelled_out = [
            Concept(long, (short,), kind=LEARNED) for long, short in self._abbreviations.items()
        ]
        return spelled_out + list(map(_concept, found))

    def _terms_in(self, run: str) -> Iterator[tuple[str, str]]:
        """Each term of a run of text with no blanks, under what its wordings have in common."""
        placed = list(self._tokeniser.placed_tokens(run))
        previous = None
        for token, start, end in placed:
            if not self._lexicon.is_content_word(token) or end - start > MAX_WORD_CHARACTERS:
                previous = None
            elif not is_unspaced(token):
                previous = None
                yield root_of(token), run[start:end]
            else:
                # Without spaces to go by, every two characters may be a word, and one ideograph.
                if previous:
                    yield f"{previous[0]} {token}", run[previous[1] : end]
                if "\u3400" <= token[0] <= "\u9fff":
                    yield token, run[start:end]
                previous = token, start
        for whole in self._wholes_in(run) if 1 < len(placed) < 100 else ():
            yield key_of(self._tokeniser.tokens(whole)), whole

    def _wholes_in(self, run: str) -> Iterator[str]:
        """Identifiers, flags, versions and paths, which say more than their parts do."""
        names = _IDENTIFIER.findall(run) + _SHORT_FLAG_OR_VERSION.findall(run)
        for path in _PATH.findall(run):
            has_word = any(map(self._lexicon.is_content_word, self._tokeniser.tokens(path)))
            if has_word and len(path) <= MAX_PATH_CHARACTERS:
                yield path
                names += _IDENTIFIER.findall(path.rpartition("/")[2])
        yield from (name for name in names if len(name) <= MAX_WORD_CHARACTERS)

    def _phrases(self) -> dict[str, Counter[str]]:
        """Pairs of words of which at least one seldom comes without the other."""
        phrases: dict[str, Counter[str]] = defaultdict(Counter)
        totals: Counter[str] = Counter()
        word_of = remembered(self._plain_word)
        for (first, second), count in self._pairs.items():
            if one := word_of(first):
                totals[one] += count
                if first.isalpha() and (other := word_of(second)):
                    phrases[f"{one} {other}"][f"{first} {second.rstrip(_SENTENCE_MARKS)}"] += count
        return {
            key: wordings
            for key, wordings in phrases.items()
            if (count := wordings.total()) >= MIN_PHRASE_COUNT
            and count >= MIN_PHRASE_SHARE * min(map(totals.__getitem__, key.split()))
        }

    def _plain_word(self, run: str) -> str | None:
        """The token of a run that is one content word, perhaps at the end of a clause."""
        word = run.rstrip(_SENTENCE_MARKS)
        tokens = self._tokeniser.tokens(word) if len(word) <= MAX_WORD_CHARACTERS else []
        tokens = without_parts(tokens)
        is_plain = word.isalpha() and len(tokens) == 1 and self._lexicon.is_content_word(tokens[0])
        return tokens[0] if is_plain else None


def _concept(wordings: Counter[str]) -> Concept:
    # A capital that only starts a sentence is no part of the word.
    spellings: dict[str, str] = {}
    for wording, _ in wordings.most_common():
        spellings.setdefault(
            wording.lower(), wording.lower() if wording.lower() in wordings else wording
        )
    forms = list(spellings.values())[:MAX_FORMS]
    humped = next((form for form in wordings if form.isalpha() and _HUMP.search(form)), None)
    if humped:
        forms.append(_HUMP.sub(" ", humped).lower())
    return Concept(forms[0], tuple(forms[1:]), kind=LEARNED)


def _abbreviations_in(text: str) -> Iterator[tuple[str, str]]:
    """From "pull request (PR)" and "PR (pull request)": the long form and the short."""
    for found in _IN_BRACKETS.finditer(text):
        inside, before = found[1], text[max(0, found.start() - 100) : found.start()]
        if not (inside[:2].isupper() or before.rstrip()[-2:].isupper()):
            continue
        words = _LONG_FORM_WORD.findall(before.rpartition("|")[2])
        if words and words[-1].isupper() and not inside.isupper():
            inside, words = words[-1], _LONG_FORM_WORD.findall(inside)
        short = inside.removesuffix("s")
        if short.isupper() and short.isalpha() and (long := _spelled_out(short, words)):
            yield long, short


def _spelled_out(short: str, words: list[str]) -> str | None:
    """The last of the words, if their initials spell `short`."""
    for count in range(len(short), min(len(words), len(short) + 2) + 1) if len(short) > 1 else ():
        tail = words[-count:]
        main = [word for word in tail if word not in _LINKING_WORDS]
        if short in ("".join(word[0] for word in each).upper() for each in (tail, main)):
            return " ".join(tail)
    return None
