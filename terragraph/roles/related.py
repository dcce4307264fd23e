"""Choose related terms for learned concepts with a small embedding model.

This is the only place that loads a model. What it finds is written into Markdown, and retrieval
reads just that.
"""

import os
from collections import defaultdict
from itertools import chain, islice
from typing import TypeAlias

from terragraph.disk.files import Watch
from terragraph.model.errors import StorageError, missing_extra
from terragraph.model.progress import Progress
from terragraph.roles.learner import Learner
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.markdown_writer import add_lines, related_line
from terragraph.thesaurus.matcher import key_of
from terragraph.thesaurus.vocabulary import RELATED_PREFIX

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
try:
    import huggingface_hub
    import numpy as np
    import onnxruntime
    import tokenizers
    from numpy.typing import NDArray
except ImportError as error:
    raise missing_extra("Learning related terms", "related", error) from None

Vectors: TypeAlias = NDArray[np.float32]

MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_FOLDER_VARIABLE = "TERRAGRAPH_MODEL"
EVERYDAY_WORDS = 10_000
TERMS_PER_CONCEPT = 25
MIN_SIMILARITY = 0.25
CONTEXT_WEIGHT = 0.4
MAX_CONTEXT_MEMORIES = 5_000
_BATCH = 64
_MAX_TOKENS = 128


class Embedder:
    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(_model_file("onnx/model.onnx"))
            self._tokenizer = tokenizers.Tokenizer.from_file(_model_file("tokenizer.json"))
        except Exception as error:  # The errors of these three libraries have no common base.
            raise StorageError(
                f"Cannot load the model {MODEL}: {error}. Connect to huggingface.co, "
                f"or set {MODEL_FOLDER_VARIABLE} to a folder with a sound copy of the model."
            ) from error
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def embed(self, texts: list[str], progress: Progress, label: str) -> Vectors:
        vectors = np.zeros((len(texts), self._session.get_outputs()[0].shape[-1]), np.float32)
        by_length = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        with progress(label, len(texts)) as advance:
            for start in range(0, len(texts), _BATCH):
                batch = by_length[start : start + _BATCH]
                vectors[batch] = self._pooled([texts[at][: 8 * _MAX_TOKENS] for at in batch])
                advance(len(batch))
        return _unit(vectors)

    def _pooled(self, texts: list[str]) -> Vectors:
        encodings = self._tokenizer.encode_batch(texts)
        inputs = {
            "input_ids": np.array([each.ids for each in encodings], np.int64),
            "attention_mask": np.array([each.attention_mask for each in encodings], np.int64),
            "token_type_ids": np.array([each.type_ids for each in encodings], np.int64),
        }
        states = self._session.run(None, inputs)[0]
        pooled: Vectors = np.einsum("btd,bt->bd", states, inputs["attention_mask"])
        return pooled


def _model_file(name: str) -> str:
    if folder := os.environ.get(MODEL_FOLDER_VARIABLE):
        return os.path.join(folder, name)
    cached = huggingface_hub.try_to_load_from_cache(MODEL, name)
    return cached if isinstance(cached, str) else str(huggingface_hub.hf_hub_download(MODEL, name))


def _unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled


def _weight(similarity: float) -> float:
    return round(min(0.9, 1.7 * (similarity - 0.2)), 2)


class Relater:
    """Gives each learned word its related terms once, so that the owner's changes to them last."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._embedder = Embedder()

    def relate(self, learner: Learner) -> int:
        """Returns how many concepts gained related terms."""
        learner.vocabulary.folder.refresh(Watch())
        folder, offered = learner.vocabulary.folder, learner.vocabulary.offered()
        words = {folder.key_of(concept.name): concept for concept in folder.concepts()}
        words = {key: word for key, word in words.items() if " " not in key and word.name.isalpha()}
        pending = [key for key in words if RELATED_PREFIX + key not in offered]
        if not pending:
            return 0
        terms = self._everyday_words(learner) | {key: word.name for key, word in words.items()}
        related = self._nearest(learner, pending, terms)
        # Embedding takes seconds, so only the writing keeps other writers waiting.
        with learner.index.log.lock():
            folder.refresh(Watch())
            additions: dict[str, dict[int, str]] = defaultdict(dict)
            for word in folder.concepts():
                if weighted := related.get(folder.key_of(word.name)):
                    additions[word.file][word.line] = related_line(
                        Concept(word.name, related=weighted)
                    )
            for path, lines in additions.items():
                add_lines(path, lines)
            learner.vocabulary.record_offered(RELATED_PREFIX + key for key in pending)
        return len(related)

    def _everyday_words(self, learner: Learner) -> dict[str, str]:
        import wordfreq

        words: dict[str, str] = {}
        for word in wordfreq.top_n_list("en", EVERYDAY_WORDS):
            is_plain = len(word) > 2 and word.isascii() and word.isalpha()
            if is_plain and learner.lexicon.is_content_word(learner.tokeniser.tokens(word)[0]):
                words.setdefault(learner.vocabulary.folder.key_of(word), word)
        return words

    def _nearest(
        self, learner: Learner, keys: list[str], terms: dict[str, str]
    ) -> dict[str, tuple[tuple[str, float], ...]]:
        names, position = list(terms.values()), {key: at for at, key in enumerate(terms)}
        vectors = self._embedder.embed(names, self._progress, "Embedding words")
        # What all single words have in common would otherwise make any two look alike.
        vectors = _unit(vectors - vectors.mean(axis=0))
        own = [position[key] for key in keys]
        senses = _unit(vectors[own] + CONTEXT_WEIGHT * self._usage(learner, keys))
        related = {}
        for start in range(0, len(keys), 16 * _BATCH):
            similarities = senses[start : start + 16 * _BATCH] @ vectors.T
            for at, row in enumerate(similarities, start):
                row[own[at]] = 0
                nearest = np.argpartition(-row, TERMS_PER_CONCEPT)[:TERMS_PER_CONCEPT]
                close = sorted(nearest[row[nearest] > MIN_SIMILARITY], key=lambda n: (-row[n], n))
                if close:
                    related[keys[at]] = tuple((names[n], _weight(float(row[n]))) for n in close)
        return related

    def _usage(self, learner: Learner, keys: list[str]) -> Vectors:
        """What the memories that hold each word are about, which picks out its sense here."""
        batches = learner.texts(self._progress, "Reading")
        step = learner.index.state.events_read // MAX_CONTEXT_MEMORIES + 1
        texts = list(islice(chain.from_iterable(batches), 0, None, step))
        memories = self._embedder.embed(texts, self._progress, "Embedding memories")
        usage = np.zeros((len(keys), memories.shape[1]), np.float32)
        position = {key: at for at, key in enumerate(keys)}
        for text, vector in zip(texts, memories - memories.mean(axis=0), strict=True):
            held = {
                key_of([token], with_derived_words=True) for token in learner.tokeniser.tokens(text)
            }
            usage[[position[key] for key in held if key in position]] += vector
        return _unit(usage)
