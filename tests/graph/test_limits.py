"""Large inputs below the limits give right answers. `benchmarks/scaling.py` times them."""

import pytest
from conftest import texts, write_rows

import terragraph


def test_one_term_repeated_100_000_times(memory, make_role):
    role = make_role(ant="ant ant")
    memory.capture("ant " * 100_000)
    (hit,) = memory.retrieve("ant " * 100_000, role, explain=True)
    assert hit.matched_concepts == ("ant",)


def test_a_memory_with_5_000_concepts(memory):
    content = " ".join(f"w{number}" for number in range(5_000))
    memory.capture(content)
    memory.roles.learn("many")
    assert texts(memory.retrieve("w4999", "many")) == [content]
    assert len(memory.retrieve(content, "many", all=True)[0].matched_concepts) == 5_000
    assert memory.roles.graph("many", limit=None).number_of_edges() < 5_000


def test_a_role_of_200_000_terms(memory, make_role):
    sections = (
        f"# c{n}\nsynonyms:: {', '.join(f't{n}x{m}' for m in range(99))}\n" for n in range(2_000)
    )
    role = make_role(files={"all.md": "".join(sections)})
    memory.capture("t1999x98")
    assert texts(memory.retrieve("t1999x0", role)) == ["t1999x98"]


def test_rows_on_both_sides_of_a_block_of_postings(memory, tmp_path):
    rows = (
        {"id": n, "content": "validate brief" if n % 65_000 == 0 or n == 66_000 else "x"}
        for n in range(66_001)
    )
    memory.import_from(write_rows(tmp_path / "rows", rows))
    found = memory.retrieve("--check", "Brief Reviewer")
    assert [hit.memory.id for hit in found] == ["66000", "65000", "0"]
    assert [each.id for each in memory.list(limit=2)] == ["66000", "65999"]


def test_a_query_over_the_limit_is_refused(memory):
    with pytest.raises(terragraph.InvalidInputError, match="1,000,000 bytes"):
        memory.retrieve("a" * 1_000_001)
