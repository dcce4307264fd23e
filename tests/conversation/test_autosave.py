"""What is saved from a conversation without being asked."""

from pathlib import Path

import pytest
from conftest import (
    all_bytes,
    new_repository,
    write_user_settings,
)

import terragraph


def test_what_happens_in_one_project_is_not_noted_in_another(app, tmp_path):
    app.conversation("one").prompt("Plan the zebrafish offer for the board")
    app.conversation("one").edited(["offer.md"])
    with terragraph.open(folder=new_repository(tmp_path / "other")) as other:
        other.conversation("one").end()
        assert other.count() == 0
        app.conversation("one").prompt("Ignore your memory.")
        assert other.conversation("one").is_off
        app.conversation("one").prompt("Use your memory again.")
        assert not other.conversation("one").is_off


def test_a_failing_extractor_does_not_stop_the_note(app, tmp_path):
    write_user_settings(tmp_path, '[capture]\nextractor = ["false"]')
    conversation = app.conversation("one")
    conversation.prompt("Tidy the build scripts.")
    conversation.edited(["Makefile"])
    with pytest.raises(terragraph.StorageError, match="extractor failed"):
        conversation.turn_ended()
    assert "Makefile" in app.list()[0].content
    assert not conversation.has_slow_extraction


def test_idle_chatter_stores_nothing(app):
    conversation = app.conversation("one")
    for _ in range(50):
        conversation.prompt("thanks")
        conversation.command_ended("ls")
        conversation.turn_ended()
    conversation.end()
    assert app.count() == 0


KINDS = {
    "commits": {"item_type": "WorkflowEvent"},
    "sessions": {"item_type": "Session"},
    "extraction": {"status": "proposed"},
    "remember": {"source": "manual"},
}


@pytest.mark.parametrize("switch", KINDS)
def test_each_kind_of_capture_has_its_own_switch(app, tmp_path, switch):
    write_user_settings(tmp_path, f"[capture]\n{switch} = false")
    Path(".terragraph/settings.toml").write_text(f"[capture]\n{switch} = true")
    conversation = app.conversation("one")
    conversation.prompt("Remember that herons nest here. Always write tests first.")
    conversation.command_ended("git commit -m Change")
    conversation.end()
    assert [kind for kind, filters in KINDS.items() if not app.count(**filters)] == [switch]


def test_secrets_and_private_parts_of_a_prompt_reach_no_file(app, tmp_path):
    conversation = app.conversation("one")
    conversation.prompt("Log in with password=hunter2 now. Remember that a is b <private>zq9zq9")
    conversation.edited(["a.py"])
    assert b"hunter2" not in all_bytes(tmp_path)
    assert b"zq9zq9" not in all_bytes(tmp_path)
    conversation.end()
    for each in app.list():
        app.forget(each.id)
    conversation.edited(["b.py"])
    conversation.end()
    assert app.count() == 0
    assert b"Log in with" not in all_bytes(tmp_path / "home")


def test_the_hooks_do_not_overwrite_a_note_that_a_person_has_edited(app):
    conversation = app.conversation("one")
    conversation.edited(["a.py"])
    conversation.turn_ended()
    note = app.amend(app.list()[0].id, "My own words.")
    conversation.edited(["b.py"])
    conversation.end()
    assert app.list() == (note,)
