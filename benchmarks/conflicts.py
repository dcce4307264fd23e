"""Precision and recall of `review` on the model-labelled pairs in fixtures/conflicts.

With --stores, it imports each folder or file into a store of its own and lists what is flagged.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import terragraph

PAIRS = Path(__file__).parent.parent / "fixtures" / "conflicts"
KINDS = ("duplicate", "contradiction")


def verdict(row):
    with tempfile.TemporaryDirectory() as root, terragraph.open(root) as memory:
        # Of two types, or the same text twice would be saved only once.
        memory.capture(row["first"], item_type="Fact")
        memory.capture(row["second"])
        return next((pair.kind for pair in memory.review().pairs), "compatible")


def score(path):
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    counts = Counter((row["label"], verdict(row)) for row in rows)
    print(f"{path.stem}, {len(rows)} pairs")
    for name, kinds in [*((kind, [kind]) for kind in KINDS), ("either", KINDS)]:
        right = sum(counts[kind, kind] for kind in kinds)
        flagged = sum(n for (_, found), n in counts.items() if found in kinds)
        labelled = sum(n for (label, _), n in counts.items() if label in kinds)
        print(
            f"  {name}: precision {right / (flagged or 1):.2f} ({right} of {flagged}), "
            f"recall {right / labelled:.2f} ({right} of {labelled})"
        )


def list_flagged(path):
    with tempfile.TemporaryDirectory() as root, terragraph.open(root) as memory:
        memory.import_from(path)
        pairs = memory.review().pairs
        print(f"{path}: {len(pairs)} pairs among {memory.count()} memories")
        for kind, *memories in pairs:
            print(f"  {kind}", *(f"    {m.title}: {m.content[:160]!r}" for m in memories), sep="\n")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--stores"]:
        for name in sys.argv[2:]:
            list_flagged(name)
    else:
        for name in sys.argv[1:] or ("tuning", "held-out"):
            score(PAIRS / f"{name}.jsonl")
