"""Fit the weights in checks/fitted.py, and report them with each project left out in turn.

It reads fixtures/conflicts/tuning.jsonl. Each argument is a folder or file of real memories, all
of whose pairs count as compatible.
"""

import json
import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit

import terragraph
from terragraph.checks import fitted
from terragraph.checks.comparison import keys_of, statement_of, suspicion

TUNING = Path(__file__).parent.parent / "fixtures" / "conflicts" / "tuning.jsonl"
PENALTY = 0.03
# A false pair costs more than a missed one, so the log odds of a pair must pass this.
MARGIN = 1.5
# A suspicion has exactly one of these signs, so they carry the margin.
CASES = ("repeat", "denial", "other_value")


def labelled_pairs():
    for row in map(json.loads, TUNING.read_text("utf-8").splitlines()):
        memories = (SimpleNamespace(title=None, content=row[key]) for key in ("first", "second"))
        yield row["project"], row["label"], *map(statement_of, memories)


def pairs_in_store(path):
    with tempfile.TemporaryDirectory() as root, terragraph.open(root) as memory:
        memory.import_from(path)
        statements = list(map(statement_of, memory.list(limit=memory.count())))
    return ((path, "compatible", *pair) for pair in combinations(statements, 2))


def examples(pairs):
    """The source of each suspected pair, whether the suspicion is right, and its signs."""
    for source, label, first, second in pairs:
        if (
            keys_of(first) & keys_of(second)
            and (found := suspicion(first, second))
            and any(found[1].values())
        ):
            yield source, found[0] == label, found[1]


def fit(signs, is_right):
    sides = np.where(is_right, 1, -1)

    def loss(weights):
        return PENALTY * weights @ weights - log_expit(sides * (signs @ weights)).sum()

    return minimize(loss, np.zeros(signs.shape[1])).x


def main(stores):
    labelled = list(labelled_pairs())
    pairs = [*labelled, *(pair for path in stores for pair in pairs_in_store(path))]
    sources, is_right, found = map(np.array, zip(*examples(pairs), strict=True))
    names = list(dict.fromkeys([*CASES, *sorted({name for each in found for name in each})]))
    signs = np.array([[each.get(name, 0) for name in names] for each in found], float)

    flagged = np.zeros(len(sources), bool)
    for source in set(sources):
        out = sources == source
        flagged[out] = signs[out] @ fit(signs[~out], is_right[~out]) > MARGIN
    in_store = np.isin(sources, stores)
    right, offered = (flagged & is_right).sum(), (flagged & ~in_store).sum()
    wanted = sum(label != "compatible" for _, label, _, _ in labelled)
    print(f"precision {right / offered:.2f} ({right} of {offered})")
    print(f"recall {right / wanted:.2f} ({right} of {wanted})")
    print(f"pairs in the stores: {(flagged & in_store).sum()}")

    weights = fit(signs, is_right) - MARGIN * np.isin(names, CASES)
    table = dict(zip(names, weights.round(2).tolist(), strict=True))
    path = Path(fitted.__file__)
    head = path.read_text("utf-8").partition("WEIGHTS")[0]
    path.write_text(f"{head}WEIGHTS = {table}\n", "utf-8")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
