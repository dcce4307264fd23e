"""The default role on model-labelled project conventions."""

import json

import pytest
from conftest import PROJECT, ids, texts, write_rows

import terragraph

FIXTURE = PROJECT / "fixtures" / "conventions"
MEMORIES = [
    json.loads(line) for line in (FIXTURE / "memories.jsonl").read_text("utf-8").splitlines()
]
QUESTIONS = [
    json.loads(line) for line in (FIXTURE / "questions.jsonl").read_text("utf-8").splitlines()
]


def store_of(folder, size):
    memory = terragraph.open(folder / "data")
    memory.import_from(write_rows(folder / "memories.jsonl", MEMORIES[:size]))
    memory.init()
    return memory


def score(memory, *kinds):
    stored = {each.id for each in memory.list()}
    questions = [
        terragraph.Question(row["query"], tuple(stored.intersection(row["expected_ids"])))
        for row in QUESTIONS
        if row["kind"] in kinds
        and (not row["expected_ids"] or stored.intersection(row["expected_ids"]))
    ]
    return memory.evaluate(questions)


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    with store_of(tmp_path_factory.mktemp("conventions"), 200) as memory:
        yield memory


@pytest.mark.parametrize("size", [1, 5, 50, 200])
def test_stores_of_any_size_answer_and_stay_silent(tmp_path, size):
    with store_of(tmp_path, size) as memory:
        unrelated = [row["query"] for row in QUESTIONS if row["kind"].endswith("unrelated")]
        assert sum(not memory.apply(each).hits for each in unrelated) >= 0.9 * len(unrelated)
        assert score(memory, "question", "task").recall >= 0.55


def test_one_word_queries_are_answered(full):
    assert score(full, "word").recall >= 0.9


def test_one_relevant_sentence_is_found_in_a_long_prompt(full):
    padding = next(row["query"] for row in QUESTIONS if row["kind"] == "long-unrelated")
    assert ids(full.retrieve(f"{padding} Who owns the auth service? Thanks."))[0] == "owner-auth"
    assert score(full, "long").recall >= 0.4


def test_a_near_miss_is_never_a_full_match(full):
    assert full.retrieve("Who owns the auth service?")[0].is_full_match
    assert all(
        "search" in hit.unmatched or "owns" in hit.unmatched
        for hit in full.retrieve("Who owns the search service?")
    )
    for row in QUESTIONS:
        if row["kind"] == "near-miss":
            assert not any(hit.is_full_match for hit in full.retrieve(row["query"])), row


@pytest.mark.parametrize("follow", [False, True])
def test_the_starter_role_bridges_everyday_wordings(memory, follow):
    notes = {
        "which package manager?": "We use pnpm, never npm",
        "should I install with pnpm here?": "We use pnpm, never npm",
        "db schema change": "Postgres migrations must be reversible",
        "when can we ship?": "Deploy Mon-Thu only",
    }
    if follow:
        memory.init()
    for note in notes.values():
        memory.capture(note)
    assert {query: texts(memory.retrieve(query)) for query in notes} == {
        q: [notes[q]] for q in notes
    }
    assert memory.retrieve("volcanic eruption") == []


def test_eval_gives_a_reason_for_each_miss_and_a_threshold(cli, memory, make_role, tmp_path):
    role = make_role(ant="", bee="")
    rows = {"a": "ant", "b": "bee", "c": "nothing", "d": "ant and many other words"}
    memory.import_from(
        write_rows(tmp_path / "m.jsonl", [{"id": i, "content": rows[i]} for i in rows])
    )
    cases = {
        "no_concept": ("volcano", ["a"]),
        "no_shared_concept": ("ant", ["b"]),
        "unreachable": ("ant", ["c"]),
        "outranked": ("ant", ["a", "d"]),
        "unknown_id": ("ant", ["z"]),
        "answered": ("bee", []),
    }
    questions = [{"query": query, "expected_ids": expected} for query, expected in cases.values()]
    file = write_rows(tmp_path / "q.jsonl", [*questions, {"query": "lava", "expected_ids": []}])
    result = cli("eval", file, "--role", role, "-k", "1", "--format", "json").json
    assert [miss["reason"] for miss in result["misses"]] == list(cases)
    assert (result["recall"], result["mrr"], result["silence"]) == (0.1, 0.2, 0.5)
    codes = [cli("eval", file, "--role", role, "--threshold", least).code for least in (0.1, 0.9)]
    assert codes == [0, 1]
