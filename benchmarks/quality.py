"""Measure what the `default` role finds, and when it is silent.

A set is a folder with corpus.jsonl ({id, content}), queries.jsonl ({query, expected_ids}) and
offtopic.jsonl ({query, kind}). Rows with a `scope` form separate stores. A project is a folder with
notes/*.md and prompts.jsonl ({prompt, need}), where `need` quotes the passages that a prompt needs.
With neither, the conventions fixtures are scored.
"""

import argparse
import html
import json
import re
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import terragraph
from terragraph.graph.meaning.closeness import SIGNALS
from terragraph.graph.meaning.fitted import FITTED

FIXTURES = Path(__file__).parent.parent / "fixtures"
TOP = 5


def rows_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@contextmanager
def store_of(notes, options):
    """The notes are rows, or files of rules."""
    with tempfile.TemporaryDirectory() as work, terragraph.open(f"{work}/data") as memory:
        if isinstance(notes[0], dict):
            rows = [{key: row[key] for key in ("id", "content") if key in row} for row in notes]
            (notes := [Path(work, "rows.json")])[0].write_text(json.dumps(rows))
        for file in notes:
            memory.import_from(file)
        if options.related or options.role != "default":
            memory.roles.learn(options.role, related=options.related or None)
        yield memory


def note(figures, label, question, hits):
    """Add the question's recall, or else whether it was answered."""
    found = [hit.memory.id for hit in hits[:TOP]]
    if expected := question.get("expected_ids"):
        ranks = [found.index(each) + 1 for each in expected if each in found]
        figures[label].append(len(ranks) / len(expected))
        if "kind" not in question:
            figures[f"{label} MRR"].append(1 / min(ranks) if ranks else 0)
    else:
        figures[f"{label} answered"].append(bool(found))


def conventions(folder, options):
    notes, figures = rows_of(folder / "memories.jsonl")[: options.size], defaultdict(list)
    stored = {row["id"] for row in notes}
    with store_of(notes, options) as memory:
        for row in rows_of(folder / "questions.jsonl"):
            question = {**row, "expected_ids": stored.intersection(row["expected_ids"])}
            if question["expected_ids"] or not row["expected_ids"]:
                kind = "question or task" if row["kind"] in ("question", "task") else row["kind"]
                asked = memory.retrieve(row["query"], options.role, TOP)
                note(figures, f"{kind}, asked", question, asked)
                injected = memory.apply(row["query"], options.role).hits
                note(figures, f"{kind}, injected", question, injected)
                if injected and question["expected_ids"]:
                    figures["notes in an injection"].append(len(injected))
    return figures


def public_set(folder, options):
    corpus, figures = rows_of(folder / "corpus.jsonl"), defaultdict(list)
    asked = rows_of(folder / "queries.jsonl") + rows_of(folder / "offtopic.jsonl")
    weights = FITTED["by_model" if options.related else "by_table"]["score"]
    for scope in dict.fromkeys(row.get("scope") for row in corpus):
        questions = [row for row in asked if row.get("scope") == scope]
        with store_of([row for row in corpus if row.get("scope") == scope], options) as memory:
            for row in questions:
                hits = memory.retrieve(row["query"], options.role, TOP)
                note(figures, row.get("kind", "recall"), row, hits)
            for signal in ("nothing", *SIGNALS) if options.parts else ():
                with patch.dict(weights, {signal: 0}):
                    for row in (row for row in questions if "kind" not in row):
                        hits = memory.retrieve(row["query"], options.role, TOP, all=True)
                        note(figures, f"no threshold, without {signal}", {**row, "kind": ""}, hits)
    return figures


def plain(text):
    return " ".join(html.unescape(text).split())


def project(folder, options):
    """The notes are stored twice: imported as rules, and as one long memory for each section."""
    files, figures = sorted((folder / "notes").resolve().glob("*.md")), defaultdict(list)
    sections = (each for file in files for each in re.split(r"\n(?=## )", file.read_text("utf-8")))
    for notes in (files, [{"content": each} for each in sections if each.strip()]):
        with store_of(notes, options) as memory:
            for row in rows_of(folder / "prompts.jsonl"):
                text = memory.apply(row["prompt"], options.role).text
                figures["needed passages given"] += [plain(e) in plain(text) for e in row["need"]]
                figures["needless prompts answered"] += [] if row["need"] else [bool(text)]
                figures["bytes"].append(len(text.encode()))
    return figures


def report(measure, folders, options):
    means = defaultdict(dict)
    for folder in folders:
        for name, values in measure(folder, options).items():
            means[name][folder.name] = fmean(values)
    print("Each measure's mean, and then:", ", ".join(folder.name for folder in folders))
    for name, by_folder in sorted(means.items()):
        cells = (f"{by_folder[f.name]:.3f}" if f.name in by_folder else "  -  " for f in folders)
        print(f"{name:40} {fmean(by_folder.values()):.3f} |", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", metavar="SET", nargs="*", type=Path)
    parser.add_argument("--projects", metavar="PROJECT", nargs="+", type=Path)
    parser.add_argument("--related", action="store_true", help="use the embedding model")
    parser.add_argument("--role", default="default", help="another name gives a learned role")
    parser.add_argument("--parts", action="store_true", help="switch off each signal in turn")
    parser.add_argument(
        "--unseen", action="store_true", help="the fixture that nothing is fitted on"
    )
    parser.add_argument("--size", type=int, help="use only so many of a fixture's notes")
    options = parser.parse_args()
    if options.sets:
        report(public_set, options.sets, options)
    if options.projects:
        report(project, options.projects, options)
    if not (options.sets or options.projects):
        pattern = "unseen-conventions" if options.unseen else "conventions*"
        report(conventions, sorted(FIXTURES.glob(pattern)), options)


if __name__ == "__main__":
    main()
