"""The commands are as true as the page, and as careful of what has changed meanwhile."""

import pytest

from terragraph.cli.session import Session


@pytest.fixture
def answer_late(monkeypatch):
    """Answer the first question only after `meanwhile` has run."""

    def answer(typed, meanwhile):
        def reply(_prompt=""):
            meanwhile()
            return typed

        monkeypatch.setattr(Session, "can_ask", True)
        monkeypatch.setattr("click.termui.visible_prompt_func", reply)

    return answer


@pytest.mark.parametrize("command", ["show ID", "history ID", "list", "retrieve zorbat"])
def test_a_session_note_shows_its_decisions_in_words(cli, memory, command):
    decision = memory.capture("We use pnpm.")
    text = f"Goal: Pick a zorbat\nDecisions:\n- {decision.id}"
    note = memory.capture(text, item_type="Session", source="hook")
    shown = cli("memory", *command.replace("ID", note.id).split()).out
    assert "- We use pnpm." in shown
    assert f"- {decision.id}" not in shown
    assert decision.id in cli("--json", "memory", "show", note.id).out


def test_apply_says_that_the_match_is_disabled(cli, memory):
    memory.capture("The zorbat eats ferns.", enabled=False)
    assert "not served: 1 disabled" in cli("memory", "apply", "what does the zorbat eat").err


def test_teaching_an_everyday_word_gets_a_warning(cli):
    assert "'ok' is an everyday" in cli("role", "teach", "default", "pnpm", "ok", "zorbat").err
    assert cli("role", "teach", "default", "pnpm", "quuxle").err == ""


@pytest.mark.parametrize("typed", ["a", "r"])
def test_a_proposal_that_was_reworded_is_not_settled_unread(cli, memory, answer_late, typed):
    saved = memory.capture("Old.", status="proposed")
    answer_late(typed, lambda: memory.amend(saved.id, "New."))
    assert "changed the text since you read it" in cli("memory", "review").out
    assert [(each.content, each.status) for each in memory.list()] == [("New.", "proposed")]


def test_two_answers_to_one_pair_do_not_retire_both(cli, memory, answer_late):
    older, newer = (memory.capture(f"Staging listens on port {port}.") for port in (6001, 7001))
    answer_late("o", lambda: memory.amend(older.id, status="retired"))
    assert "changed the status since you read it" in cli("memory", "review").out
    assert memory.show(newer.id).is_live


def test_a_memory_that_was_reworded_is_not_erased_unread(cli, memory, answer_late):
    saved = memory.capture("Old.")
    answer_late("y", lambda: memory.amend(saved.id, "New."))
    assert "changed the text since you read it" in cli("memory", "forget", saved.id[:8]).err
    assert memory.count() == 1


def test_an_old_address_is_followed_for_reading_but_not_for_a_change(run, app):
    saved = app.capture("Perhaps.", status="proposed")
    app.move(saved.id, "repo")
    assert "Perhaps." in run("memory", "history", saved.address).out
    assert "It is now in repo" in run("memory", "review", "--reject", saved.address).err
    assert app.count() == 1
