"""Properties of whole stores, on real files."""

import math
import shutil
import tempfile
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import pytest
from conftest import write_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from pyroaring import BitMap

import terragraph
from terragraph.graph import ranker, weights
from terragraph.graph.selection import Sums, digits_of
from terragraph.model.fields import is_blank

CONCEPTS = {
    "ant": ["ant", "emmet"],
    "bee": ["bee"],
    "cat": ["cat", "house pet"],
    "dog": ["dog"],
    "eel": ["eel"],
}
WORDS = ["ant", "emmet", "bee", "cat", "house", "pet", "house pet", "dog", "eel", "x", "y", "z"]
SENTENCES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=7).map(" ".join)
CONTENTS = st.text(min_size=1).filter(lambda text: not is_blank(text))


@contextmanager
def new_store():
    with tempfile.TemporaryDirectory() as folder, terragraph.open(folder) as memory:
        role = Path(folder, "roles", "test")
        role.mkdir(parents=True)
        for name, terms in CONCEPTS.items():
            (role / f"{name}.md").write_text(f"synonyms:: {', '.join(terms)}")
        yield Path(folder), memory


@settings(max_examples=40)
@given(st.one_of(CONTENTS, st.text("`\r\n a\0#", min_size=1).map("a{}".format)))
def test_text_round_trips_exactly(content):
    with new_store() as (folder, memory):
        saved = memory.capture(content)
        with terragraph.open(folder) as again:
            assert again.show(saved.id).content == content
        for format in ("json", "jsonl", "markdown"):
            memory.export_to(folder / "export", format)
            with terragraph.open(folder / format) as copy:
                copy.import_from(folder / "export")
                assert copy.list() == (saved,)


STEPS = st.one_of(
    st.tuples(st.just("capture"), SENTENCES, st.sampled_from(["active", "retired"])),
    st.tuples(st.just("retitle"), st.integers(0, 9), SENTENCES),
    st.tuples(
        st.just("teach"), st.sampled_from(list(CONCEPTS)), st.sampled_from(["x", "y z", "pet"])
    ),
    st.tuples(st.just("bulk"), SENTENCES, st.integers(1, 40)),
    st.tuples(st.just("ask"), SENTENCES, st.none()),
)


def ranked(handle, queries):
    """A memory is compared with only a few others, so among many alike its cautions can differ."""
    answers = (handle.retrieve(query, "test", explain=True) for query in queries)
    return [[hit._replace(cautions=()) for hit in answer] for answer in answers]


@settings(max_examples=40)
@given(st.lists(STEPS, max_size=12), st.lists(SENTENCES, min_size=1, max_size=3))
def test_an_index_updated_step_by_step_answers_as_one_built_afresh(steps, queries):
    with new_store() as (folder, memory):
        for step, first, second in steps:
            if step == "capture":
                memory.capture(first, status=second)
            elif step == "retitle" and (stored := memory.list(status="active")):
                memory.capture(stored[first % len(stored)].content, title=second)
            elif step == "teach":
                memory.roles.teach("test", first, [second])
            elif step == "bulk":
                rows = ({"content": f"{first} {n}"} for n in range(second))
                memory.import_from(write_rows(folder / "rows.jsonl", rows))
            elif step == "ask":
                memory.retrieve(first, "test")
        answers = ranked(memory, queries)
        listed = memory.list()
        shutil.rmtree(folder / "cache", ignore_errors=True)
        with terragraph.open(folder) as afresh:
            assert ranked(afresh, queries) == answers
            assert afresh.list() == listed


@settings(max_examples=25)
@given(st.lists(SENTENCES, max_size=5), st.text("xyzXYZ -.", min_size=1).filter(str.strip))
def test_a_query_with_no_concept_returns_nothing(contents, query):
    with new_store() as (_, memory):
        for content in (*contents, f"ant {query}"):
            memory.capture(content)
        answer = memory.retrieve(query, "test", all=True)
        assert (answer, answer.reason) == ([], "no_concept")


def plain_scores(contents, asked):
    """The score of each memory, by loops over sets, for a query of three or four concepts."""
    holders = {
        name: {
            at
            for at, text in enumerate(contents)
            if any(f" {t} " in f" {text} " for t in CONCEPTS[name])
        }
        for name in asked
    }

    def worth(count):
        return math.log(1 + (len(contents) - count + 0.5) / (count + 0.5)) + weights.BASE_RARITY

    unit = weights.RAREST_POINTS / worth(1)
    points, parts = {}, []
    for name in asked:
        verbatim = {at for at, text in enumerate(contents) if name in text.split()}
        full = worth(len(holders[name])) * unit
        points[name] = weights.rounded(full)
        reduced = weights.rounded(full * weights.OTHER_WORDING_WEIGHT)
        parts += [(verbatim, points[name]), (holders[name] - verbatim, reduced)]
    for one, other in combinations(asked, 2):
        both = holders[one] & holders[other]
        strength = len(both) / math.sqrt(len(holders[one]) * len(holders[other]))
        if (bonus := weights.EDGE_WEIGHT * strength * min(points[one], points[other])) >= 0.5:
            parts.append((both, weights.rounded(bonus)))
    scores = {}
    for at, text in enumerate(contents):
        length = 2 ** (round(4 * math.log2(len(set(text.split())) + 4)) / 4)
        if total := sum(value for rows, value in parts if at in rows):
            scores[at] = total * (ranker.TYPICAL_LENGTH / length) ** ranker.LENGTH_EXPONENT / unit
    return scores


@settings(max_examples=40)
@given(
    st.lists(SENTENCES, min_size=10, max_size=60),
    st.lists(st.sampled_from(list(CONCEPTS)), min_size=3, max_size=4, unique=True),
    st.integers(1, 30),
)
def test_the_scorer_agrees_with_a_plain_reference(contents, asked, limit):
    contents = [*contents, *CONCEPTS]
    with new_store() as (folder, memory):
        rows = ({"id": at, "content": text} for at, text in enumerate(contents))
        memory.import_from(write_rows(folder / "rows.jsonl", rows))
        answer = memory.retrieve(" ".join(asked), "test", limit)
    scores = plain_scores(contents, asked)
    expected = sorted(scores, key=lambda at: (scores[at], at), reverse=True)[:limit]
    assert [int(hit.memory.id) for hit in answer] == expected
    assert [hit.score for hit in answer] == pytest.approx([scores[at] for at in expected])


@given(
    st.lists(
        st.tuples(st.integers(1, 255), st.sets(st.integers(0, 59), min_size=1)),
        min_size=1,
        max_size=9,
    ),
    st.integers(1, 20),
    st.integers(0, 600),
)
def test_bitmap_sums_agree_with_adding_row_by_row(parts, count, floor):
    factors = [(factor, BitMap(range(at, 60, 3))) for at, factor in enumerate((1.25, 1.0, 0.5))]
    sums = Sums([d for points, rows in parts for d in digits_of(points, BitMap(rows))], factors)
    totals = {row: sum(p for p, rows in parts if row in rows) for _, rows in parts for row in rows}
    scored = [(total * factors[row % 3][0], row, total) for row, total in totals.items()]
    assert sums.best(BitMap(totals), count) == sorted(scored, reverse=True)[:count]
    assert set(sums.at_least(floor, BitMap(totals))) == {r for r in totals if totals[r] >= floor}
