"""Which memories the review offers as often useless, or as never used."""

import pytest
from conftest import days_ago

import terragraph

PROMPT = "Should I use pnpm here?"


def unhelpful(memory):
    return [each.memory.id for each in memory.review().unhelpful]


@pytest.fixture
def marked(memory, add):
    add({"id": "pnpm", "content": "We use pnpm."})
    for number in range(3):
        memory.conversation(str(number)).prompt(PROMPT)
    times = [each.at for each in memory.activity().occasions]
    for at in times:
        memory.mark_useless("pnpm", at)
    return times


def test_an_occasion_counts_once_and_a_mark_can_be_taken_back(memory, marked):
    assert unhelpful(memory) == ["pnpm"]
    memory.mark_useless("pnpm", marked[0], is_useless=False)
    memory.mark_useless("pnpm", marked[1])
    assert unhelpful(memory) == []


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        ({"content": "We use pnpm 9."}, False),
        ({"enabled": False}, False),
        ({"favourite": True}, True),
    ],
)
def test_marks_are_about_the_text_that_was_given(memory, marked, change, stays):
    memory.amend("pnpm", **change)
    assert unhelpful(memory) == ["pnpm"] * stays


def test_as_many_reinforcements_outweigh_the_marks(memory, marked, days_pass):
    for day in (1, 2, 3):
        assert unhelpful(memory) == ["pnpm"]
        days_pass(day)
        memory.reinforce("pnpm")
    assert unhelpful(memory) == []


def test_only_the_user_marks_and_only_what_was_given(memory, marked):
    with pytest.raises(terragraph.AccessError):
        memory.as_agent().mark_useless("pnpm", marked[0])
    with pytest.raises(terragraph.InvalidInputError, match="does not say"):
        memory.mark_useless("pnpm", "2020-01-01")


def test_marks_are_backed_up_and_forgotten_with_their_memory(memory, marked, root, tmp_path):
    memory.backup(tmp_path / "backup")
    with terragraph.open(tmp_path / "new") as restored:
        restored.restore(tmp_path / "backup")
        assert unhelpful(restored) == ["pnpm"]
    memory.forget("pnpm")
    assert list((root / "used" / "useless").iterdir()) == []
    assert memory.activity().total == 0


def test_the_command_lists_and_asks_about_it(cli, marked, answering, root):
    assert "not useful 3 times" in cli("memory", "review").out
    assert "not useful 3 times" in answering("k\n", "--data", root)
    assert "Nothing is waiting" in cli("memory", "review").out


def test_a_memory_is_never_used_only_after_twenty_days_of_work(memory, add, days_pass):
    rows = {
        "hooked": {"content": "We use pnpm."},
        "recalled": {"content": "The zorbat is blue."},
        "idle": {"content": "Herons nest by the pond."},
        "pinned": {"content": "Water the ferns.", "pinned": True},
        "promised": {"content": "Paint the fence.", "item_type": "Commitment"},
    }
    add(*({"id": key, "created_at": days_ago(400), **row} for key, row in rows.items()))
    memory.as_agent().retrieve("zorbat")
    for day in range(1, 20):
        assert unhelpful(memory) == []
        days_pass(3 * day)
        memory.conversation(str(day)).prompt(PROMPT)
    assert unhelpful(memory) == ["idle"]
    memory.keep("idle")
    assert unhelpful(memory) == []
