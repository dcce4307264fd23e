"""The embedding model: the teacher of the `english` table, and an option for whole texts."""

import os
from functools import cache

from terragraph.model.errors import StorageError, missing_extra

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
try:
    import numpy as np
    import onnxruntime
    import tokenizers
    from numpy.typing import NDArray
except ImportError as error:
    raise missing_extra("The embedding model", "related", error) from None

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
FOLDER_VARIABLE = "TERRAGRAPH_MODEL"
FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_BATCH = 32
_MAX_TOKENS = 256


def download() -> str:
    """The folder of the model. Nothing is fetched if it is already on this machine."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        return os.path.abspath(folder)
    import huggingface_hub as hub

    try:
        paths = [hub.hf_hub_download(MODEL, name, revision=REVISION) for name in FILES]
    except Exception as error:  # Its errors and its HTTP client's have no common base.
        raise StorageError(
            f"Cannot download the model {MODEL}: {error}. Connect to huggingface.co, "
            f"or set {FOLDER_VARIABLE} to a folder with a copy of the model."
        ) from error
    return os.path.dirname(paths[-1])


def embedder_named_in(marker: str) -> "Embedder":
    with open(marker, "rb") as file:
        return _embedder_in(os.environ.get(FOLDER_VARIABLE) or os.fsdecode(file.read()))


@cache
def _embedder_in(folder: str) -> "Embedder":
    return Embedder(folder)


class Embedder:
    def __init__(self, folder: str) -> None:
        onnxruntime.disable_telemetry_events()
        model, tokenizer = (os.path.join(folder, name) for name in FILES)
        try:
            self._session = onnxruntime.InferenceSession(model)
            self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer)
        except Exception as error:  # The errors of these two libraries have no common base.
            cause = error if os.path.exists(model) else f"{FILES[0]} is not there"
            raise StorageError(
                f"Cannot load the model in {folder}: {cause}. "
                f"Run `terragraph role learn ROLE --related`, or set {FOLDER_VARIABLE}."
            ) from error
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """A unit vector for each text."""
        vectors = np.zeros((len(texts), self._session.get_outputs()[0].shape[-1]), np.float32)
        by_length = sorted(range(len(texts)), key=lambda at: len(texts[at]))
        for start in range(0, len(texts), _BATCH):
            batch = by_length[start : start + _BATCH]
            vectors[batch] = self._pooled([texts[at][: 8 * _MAX_TOKENS] for at in batch])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors

    def as_bytes(self, texts: list[str]) -> list[bytes]:
        vectors = self.embed(texts)
        scaled = vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)
        return [row.tobytes() for row in scaled.round().astype(np.int8)]

    def _pooled(self, texts: list[str]) -> NDArray[np.float32]:
        encodings = self._tokenizer.encode_batch(texts)
        inputs = {
            "input_ids": np.array([each.ids for each in encodings], np.int64),
            "attention_mask": np.array([each.attention_mask for each in encodings], np.int64),
            "token_type_ids": np.array([each.type_ids for each in encodings], np.int64),
        }
        states = self._session.run(None, inputs)[0]
        mask = inputs["attention_mask"].astype(np.float32)
        pooled: NDArray[np.float32] = (mask[:, None, :] @ states)[:, 0]
        return pooled
