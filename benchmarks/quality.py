"""Measure retrieval quality, and what each part of the ranking contributes.

With no arguments, scores the default role on the model-labelled conventions in fixtures/. Each
SET is a folder of corpus.jsonl ({id, content}), queries.jsonl ({query, expected_ids}) and
offtopic.jsonl ({query, kind}). Rows with different `scope` values belong to different stores.
"""

import argparse
import json
import tempfile
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import terragraph
from terragraph.graph import ranker, weights
from terragraph.graph.cooccurrence import Graph

FIXTURES = Path(__file__).parent.parent / "fixtures"
TOP = 5
# Each row's name, whether the threshold applies, and the part that is switched off.
VARIANTS = [
    ("as shipped", True, nullcontext()),
    ("no threshold", False, nullcontext()),
    ("no threshold, no rarity", False, patch.object(Graph, "rarity", lambda graph, memories: 1.0)),
    ("no threshold, no language", False, patch.object(weights, "WEIGHT_PER_DOUBLING", 0)),
    ("no threshold, no length", False, patch.object(ranker, "LENGTH_EXPONENT", 0)),
    ("no threshold, no edges", False, patch.object(weights, "EDGE_WEIGHT", 0)),
    ("no threshold, no neighbours", False, patch.object(weights, "MAX_MENTIONS_FOR_NEIGHBOURS", 0)),
    ("no threshold, no phrases", False, patch.object(weights, "LEARNED_PHRASE_WEIGHT", 0)),
    ("no threshold, no wording", False, patch.object(weights, "OTHER_WORDING_WEIGHT", 1)),
]


def rows_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def fill(root, memories):
    root.mkdir()
    rows = [{"id": row["id"], "content": row["content"]} for row in memories]
    (root / "corpus.json").write_text(json.dumps(rows))
    memory = terragraph.open(root)
    memory.import_from(root / "corpus.json")
    return memory


def ask(root, role, questions, figures, *, use_threshold=True):
    """Add each question's recall, or else whether it was answered, under its kind."""
    with terragraph.open(root) as memory:
        for question in questions:
            answer = memory.retrieve(question["query"], role, TOP, all=not use_threshold)
            found = [hit.memory.id for hit in answer]
            if not (expected := question.get("expected_ids")):
                figures[f"{question['kind']} answered"].append(bool(found))
                if question["kind"] == "near-miss":
                    figures["near-miss as full match"].append(any(h.is_full_match for h in answer))
                continue
            ranks = [found.index(each) + 1 for each in expected if each in found]
            figures[question.get("kind", "recall")].append(len(ranks) / len(expected))
            if "kind" not in question:
                figures["MRR"].append(1 / min(ranks) if ranks else 0)


def show(label, figures):
    print(f"{label:42}", *(f"{name} {fmean(figures[name]):.3f} " for name in figures), flush=True)


def score_conventions(work):
    for fixture in sorted(FIXTURES.glob("conventions*")):
        notes = rows_of(fixture / "memories.jsonl")
        for size in (size for size in (1, 5, 50, 200) if size <= len(notes)):
            memories = notes[:size]
            stored = {row["id"] for row in memories}
            questions = [
                {**row, "expected_ids": list(stored.intersection(row["expected_ids"]))}
                for row in rows_of(fixture / "questions.jsonl")
                if not row["expected_ids"] or stored.intersection(row["expected_ids"])
            ]
            root, figures = work / f"{fixture.name}-{size}", defaultdict(list)
            fill(root, memories).init()
            ask(root, "default", questions, figures)
            show(f"{fixture.name}, {size} memories", dict(sorted(figures.items())))


def score_sets(work, sets, related):
    results = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for folder in sets:
        corpus = rows_of(folder / "corpus.jsonl")
        asked = rows_of(folder / "queries.jsonl") + rows_of(folder / "offtopic.jsonl")
        for scope in dict.fromkeys(row.get("scope") for row in corpus):
            root = work / f"{folder.name}-{scope}"
            memories = [row for row in corpus if row.get("scope") == scope]
            fill(root, memories).roles.learn("bench", related=related)
            questions = [row for row in asked if row.get("scope") == scope]
            for name, use_threshold, switched_off in VARIANTS:
                with switched_off:
                    ask(
                        root,
                        "bench",
                        questions,
                        results[name][folder.name],
                        use_threshold=use_threshold,
                    )
        show(folder.name, results["as shipped"][folder.name])
    for name, by_set in results.items():
        means = defaultdict(list)
        for figures in by_set.values():
            for figure, values in figures.items():
                means[figure].append(fmean(values))
        show(f"mean, {name}", means)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", metavar="SET", nargs="*", type=Path)
    parser.add_argument("--related", action="store_true", help="learn related terms too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if options.sets:
            score_sets(Path(work), options.sets, options.related)
        else:
            score_conventions(Path(work))


if __name__ == "__main__":
    main()
