"""Labelled questions, with the passages that the ranker considers for each."""

import html
import json
import re
import tempfile
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import terragraph
from terragraph.graph.meaning.companions import companies
from terragraph.graph.meaning.ranker import MeaningRanker
from terragraph.thesaurus.text import tokeniser_for

FIXTURES = Path(__file__).parent.parent / "fixtures"
OTHER_SUBJECTS = 60


class Considered(NamedTuple):
    """For one sentence: a row for each passage. `holds` has the needs that each passage meets."""

    signals: np.ndarray
    signs: np.ndarray
    companies: np.ndarray
    holds: list[frozenset]


class Example(NamedTuple):
    """`kind` is "needs" with its count of `needs`, "needless" for a prompt, "far" or "near"."""

    group: str
    source: str
    kind: str
    needs: int
    sentences: list[Considered]


def rows_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def plain(text):
    return " ".join(html.unescape(text).split())


def collected(group, source, files, questions, *, with_model):
    """Each question is its kind, its text, and the ids or the quotations that it needs."""
    judge, seen = MeaningRanker.judge, []

    def recording(ranker, query, request):
        for each in (e for e in chain(*judge(ranker, query, request)) if e.candidates):
            memories = ranker.graph.indexes[0].records.at(list({c.row for c in each.candidates}))
            holds = []
            for candidate in each.candidates:
                memory = memories[candidate.row]
                text = plain(candidate.part.passage.read_from(memory.content)) if quotes else ""
                holds.append(frozenset(n for n in needs if n == memory.id or plain(n) in text))
            signals = [candidate.signals for candidate in each.candidates]
            signs = list(map(each.relevance.signs, each.candidates))
            company = companies(each.candidates, tokeniser_for("english"))
            seen.append(Considered(*map(np.array, (signals, signs, company)), holds))
        return []

    with tempfile.TemporaryDirectory() as work, terragraph.open(f"{work}/data") as memory:
        if not isinstance(files[0], Path):
            rows = [{key: row[key] for key in ("id", "content") if key in row} for row in files]
            (files := [Path(work, "rows.json")])[0].write_text(json.dumps(rows))
        for file in files:
            memory.import_from(file)
        memory.roles.learn("default", follow=True, related=with_model)
        quotes = group == "projects"
        with patch.object(MeaningRanker, "judge", recording):
            for kind, text, needs in questions:
                seen = []
                memory.apply(text)
                yield Example(group, source, "needs" if needs else kind, len(needs), seen)


def examples(sets, projects, **options):
    """Questions about people's lives, from a set with near ones, are far from any project."""
    lives = [f for f in sets if any(r["kind"] == "near" for r in rows_of(f / "offtopic.jsonl"))]
    far = [("far", row["query"], ()) for row in rows_of(lives[0] / "queries.jsonl")]
    far = far[:: len(far) // OTHER_SUBJECTS]
    for folder in sets:
        corpus = rows_of(folder / "corpus.jsonl")
        asked = rows_of(folder / "queries.jsonl") + rows_of(folder / "offtopic.jsonl")
        for scope in dict.fromkeys(row.get("scope") for row in corpus):
            own = [row for row in asked if row.get("scope") == scope]
            questions = [(r.get("kind"), r["query"], r.get("expected_ids", ())) for r in own]
            memories = [row for row in corpus if row.get("scope") == scope]
            yield from collected("public", folder.name, memories, questions, **options)
    for folder in sorted(FIXTURES.glob("conventions*")):
        notes, rows = rows_of(folder / "memories.jsonl"), rows_of(folder / "questions.jsonl")
        for size in sorted({2, 12, 50, len(notes)}):
            stored = {row["id"] for row in notes[:size]}
            questions = [
                ("needless", row["query"], needs)
                for row in rows
                if (needs := stored.intersection(row["expected_ids"])) or "unrelated" in row["kind"]
            ]
            group = "conventions" if size == len(notes) else "small"
            yield from collected(group, folder.name, notes[:size], questions + far, **options)
    for folder in projects:
        notes = sorted((folder / "notes").resolve().glob("*.md"))
        sections = (s for file in notes for s in re.split(r"\n(?=## )", file.read_text("utf-8")))
        questions = [
            ("needless", r["prompt"], r["need"]) for r in rows_of(folder / "prompts.jsonl")
        ]
        for files in (notes, [{"content": each} for each in sections if each.strip()]):
            yield from collected("projects", folder.name, files, questions + far, **options)
