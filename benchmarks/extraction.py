"""Precision and recall of what is captured, on the model-labelled turns in fixtures/turns."""

import json
import sys
from pathlib import Path

from terragraph.conversation.extraction import durable_statements
from terragraph.conversation.own_words import asked_to_remember, own_words

TURNS = Path(__file__).parent.parent / "fixtures" / "turns"


def score(path):
    """A proposal is right if it holds a labelled sentence, or is held by one."""
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    right = proposed = found = labelled = asked = 0
    for row in rows:
        words = own_words(row["turn"])
        statements = [*asked_to_remember(words), *(text for text, _ in durable_statements(words))]
        asked += len(asked_to_remember(words))
        pairs = {(s, d) for s in statements for d in row["durable"] if s in d or d in s}
        right, proposed = right + len({s for s, _ in pairs}), proposed + len(statements)
        found, labelled = found + len({d for _, d in pairs}), labelled + len(row["durable"])
    print(f"{path.stem}, {len(rows)} turns")
    print(f"  precision {right / proposed:.2f} ({right} of {proposed})")
    print(f"  recall {found / labelled:.2f} ({found} of {labelled})")
    print(f"  {asked} of the {proposed} were requests to remember")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["held-out"]:
        score(TURNS / f"{name}.jsonl")
