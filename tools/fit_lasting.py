"""Fit conversation/lasting/fitted.json, and report it with each group of turns left out in turn.

It reads fixtures/turns/tuning.jsonl, and takes no arguments.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from terragraph.conversation.extraction import candidates_in
from terragraph.conversation.lasting.judge import FITTED
from terragraph.conversation.lasting.signs import FORMULA
from terragraph.conversation.own_words import own_words

TUNING = Path(__file__).parent.parent / "fixtures" / "turns" / "tuning.jsonl"
# The threshold is the lowest with this precision on groups that were left out. Other people's
# turns are less like ours, and fewer of them last, so it is well above what users should get.
PRECISION = 0.92
MIN_SENTENCES = 3
MIN_WEIGHT = 0.03
# How large a weight of each kind is expected to be. A cue stands for many wordings.
SPREADS = {"cue": 2, "part": 0.4, "cues": 0.8, "always": 3, "meaning": 1.5}
USUAL_SPREAD = 0.6


def examples(rows):
    for row in rows:
        for sentence in candidates_in(own_words(row["turn"])):
            is_lasting = any(sentence.text in d or d in sentence.text for d in row["durable"])
            yield row["group"], is_lasting, sentence


def table_of(sentences, names):
    """A row for each sentence: its signs, a one, and its meaning at length one."""
    columns = {name: at for at, name in enumerate(names)}
    signs = sparse.lil_array((len(sentences), len(names)))
    for row, sentence in enumerate(sentences):
        signs[[row], [columns[sign] for sign in sentence.signs if sign in columns]] = 1
    meanings = np.array([np.frombuffer(each.meaning, np.int8) for each in sentences], float)
    meanings /= np.maximum(np.linalg.norm(meanings, axis=1, keepdims=True), 1)
    return sparse.hstack([signs, np.ones((len(sentences), 1)), meanings], format="csr")


def fit(table, is_lasting, spreads):
    sides = np.where(is_lasting, 1, -1)

    def loss(scaled):
        margins = sides * (table @ (scaled * spreads))
        slope = scaled - spreads * (table.T @ (sides * expit(-margins)))
        return scaled @ scaled / 2 - log_expit(margins).sum(), slope

    return spreads * minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x


def main():
    rows = list(map(json.loads, TUNING.read_text("utf-8").splitlines()))
    groups, is_lasting, sentences = zip(*examples(rows), strict=True)
    groups, is_lasting = np.array(groups), np.array(is_lasting)
    counts = Counter(sign for sentence in sentences for sign in sentence.signs)
    names = sorted(name for name in counts if counts[name] >= MIN_SENTENCES)
    table = table_of(sentences, names)
    kinds = [*(name.partition(":")[0] for name in names), "always"]
    kinds += ["meaning"] * (table.shape[1] - len(kinds))
    spreads = np.array([SPREADS.get(kind, USUAL_SPREAD) for kind in kinds])

    odds = np.zeros(len(sentences))
    for group in set(groups):
        out = groups == group
        odds[out] = table[out] @ fit(table[~out], is_lasting[~out], spreads)
    odds[[FORMULA in each.signs for each in sentences]] = np.inf
    order = np.argsort(-odds)
    right = is_lasting[order].cumsum()
    last = np.flatnonzero(right >= PRECISION * np.arange(1, len(right) + 1))[-1]
    wanted = sum(len(row["durable"]) for row in rows)
    print(f"precision {right[last] / (last + 1):.2f} ({right[last]} of {last + 1})")
    print(f"recall {right[last] / wanted:.2f} ({right[last]} of {wanted})")

    signs, (bias,), meaning = np.split(
        fit(table, is_lasting, spreads), [len(names), len(names) + 1]
    )
    fitted = {
        "threshold": round(odds[order[last]] - bias, 2),
        "meaning": round(np.linalg.norm(meaning), 2),
        "direction": (127 * meaning / abs(meaning).max()).round().astype(np.int8).tobytes().hex(),
        "signs": {
            n: round(w, 2) for n, w in zip(names, signs, strict=True) if abs(w) >= MIN_WEIGHT
        },
    }
    Path(FITTED).write_text(json.dumps(fitted, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
