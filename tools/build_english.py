"""Build the table of the `english` role. roles/english/README.md says how to get the sources.

Each word starts from the model's vector for it. The rows are then fitted so that the sum of a
sentence's rows points where the model's vector for that sentence does.
"""

import argparse
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import english_sources
import numpy as np
import tokenizers
import wordfreq
from scipy import sparse

from terragraph.disk.cache import sealed
from terragraph.thesaurus.embedder import Embedder, download
from terragraph.thesaurus.english import ASSOCIATIONS, ENTRY, LENGTH, NEAREST, SIZE, TABLE_FILE
from terragraph.thesaurus.lexicon import Lexicon
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import tokeniser_for

CANDIDATES, KEPT, ASSOCIATED = 56_000, 50_000, 20_000
PENALTY = 2
COMPANY_WEIGHT = 1.3
DAMPING = 0.125
SCHEMA = "CREATE TABLE words (id INTEGER PRIMARY KEY, token TEXT UNIQUE, spelling TEXT, entry BLOB)"
TOKENISER = tokeniser_for("english")


def vocabulary(texts):
    """Each token's usual spelling and frequency, the commonest first."""
    is_content = Lexicon(TOKENISER, None).is_content_word
    frequencies = Counter(wordfreq.get_frequency_dict("en", "large"))
    counts = Counter(word for text in texts for word in wordfreq.tokenize(text, "en"))
    total = counts.total()
    frequencies.update({word: count / total / 2 for word, count in counts.items() if count > 2})
    forms = defaultdict(Counter)
    for word, frequency in frequencies.most_common(3 * CANDIDATES):
        if word.isascii() and word[0].isalpha() and 1 < len(word) < 25:
            token, *others = TOKENISER.tokens(word)
            if not others and is_content(token):
                forms[token][word] = frequency
    commonest = sorted(forms, key=lambda token: -forms[token].total())[:CANDIDATES]
    return {token: (forms[token].most_common(1)[0][0], forms[token].total()) for token in commonest}


def embedded(texts, cache):
    if not cache.exists():
        np.save(cache, Embedder(download()).embed(texts))
    return np.load(cache)


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


def presence(texts, tokens):
    """A matrix with a row for each text, and a 1 for each token that it has."""
    column_of = {token: at for at, token in enumerate(tokens)}
    rows = [
        sorted(map(column_of.get, TOKENISER.distinct_tokens(text) & column_of.keys()))
        for text in texts
    ]
    columns, starts = np.concatenate(rows).astype("i4"), np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix(
        (np.ones(len(columns), "f4"), columns, starts), (len(rows), len(tokens))
    )


def regressed(start, texts, targets):
    """Ridge regression toward `start`, by conjugate gradients. Each round renews the lengths."""
    rows, words = start.copy(), texts.T.tocsr()
    diagonal = np.asarray(texts.sum(0), "f4").T + PENALTY
    for _ in range(2):
        sums = texts @ rows
        wanted = targets * np.linalg.norm(sums, axis=1, keepdims=True)
        residual = words @ (wanted - sums) + PENALTY * (start - rows)
        step = residual / diagonal
        progress = np.vdot(residual, step)
        for _ in range(6):
            effect = words @ (texts @ step) + PENALTY * step
            size = progress / np.vdot(step, effect)
            rows += size * step
            residual -= size * effect
            before, progress = progress, np.vdot(residual, residual / diagonal)
            step = residual / diagonal + progress / before * step
    return rows


def placed_by_use(rows, spellings, texts):
    """The model reads a rare word by its pieces, "mutex" as "mute". Its company says more."""
    tokenizer = tokenizers.Tokenizer.from_file(f"{download()}/tokenizer.json")
    pieces = (tokenizer.encode(each, add_special_tokens=False) for each in spellings)
    is_split = np.array([sum(each.attention_mask) > 1 for each in pieces])
    counts, sums = np.asarray(texts.sum(0))[0], texts @ rows
    lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    company = unit(texts.T @ (sums / lengths) - rows * (texts.T @ (1 / lengths)))
    company = unit(company - company[counts > 5].mean(axis=0))
    trust = (COMPANY_WEIGHT * is_split * counts / (counts + 4))[:, None].astype("f4")
    return unit(unit(rows) + trust * company) * np.linalg.norm(rows, axis=1, keepdims=True)


def reduced(rows, targets):
    """Keep the main directions, damp the strongest, and spread them evenly over the bytes."""
    values, axes = np.linalg.eigh(targets.T @ targets)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(SIZE, SIZE)))[0]
    return (rows @ (axes[:, -SIZE:] / values[-SIZE:] ** DAMPING) @ turn).astype("f4")


def nearest(vectors, roots):
    """Among the commoner words, and of another root."""
    for start in range(0, len(vectors), 2_000):
        likeness = vectors[start : start + 2_000] @ vectors[:ASSOCIATED].T
        likeness[roots[start : start + 2_000, None] == roots[:ASSOCIATED]] = -1
        best = np.argpartition(likeness, -ASSOCIATIONS)[:, -ASSOCIATIONS:]
        yield from np.take_along_axis(best, np.argsort(-np.take_along_axis(likeness, best, 1)), 1)


def write(path, words, rows):
    weights, vectors = np.linalg.norm(rows, axis=1), unit(rows)
    weights /= np.median(weights)
    roots = np.unique(list(map(root_of, words)), return_inverse=True)[1]
    stored = (vectors * LENGTH).round().astype("i1")
    entries = zip(
        weights,
        map(bytes, stored),
        (NEAREST.pack(*each) for each in nearest(vectors, roots)),
        strict=True,
    )
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as table:
        table.executescript("PRAGMA page_size = 8192; BEGIN;" + SCHEMA)
        for at, (token, entry) in enumerate(zip(words, entries, strict=True)):
            values = at, token, words[token][0], sealed(ENTRY.pack(*entry))
            table.execute("INSERT INTO words VALUES (?, ?, ?, ?)", values)
        table.commit()
        table.execute("VACUUM")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="has root/, and keeps the model's vectors")
    parser.add_argument("tldr", type=Path, help="JSON Lines, with a `content` in each")
    options = parser.parse_args()
    texts = english_sources.sentences(options.work / "root", options.tldr)
    words = vocabulary(texts)
    spellings = [spelling for spelling, _ in words.values()]
    alone = Embedder(download()).embed(spellings)
    targets = embedded(texts, options.work / "texts.npy")
    # What all texts have in common would otherwise make any two look alike.
    alone, targets = (unit(each - each.mean(axis=0)) for each in (alone, targets))
    frequencies = np.array([frequency for _, frequency in words.values()], "f4")
    rarity = np.clip(np.log(1 / 30 / frequencies) / 10, 0.2, 1)[:, None]
    matrix = presence(texts, words)
    rows = regressed(alone * rarity, matrix, targets)
    rows = reduced(placed_by_use(rows, spellings, matrix[english_sources.EVERYDAY :]), targets)
    path = Path(__file__).parent.parent / "roles" / "english" / TABLE_FILE
    write(path, dict(list(words.items())[:KEPT]), rows[:KEPT])


if __name__ == "__main__":
    main()
