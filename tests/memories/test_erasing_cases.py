"""Forgetting also reaches the copies that a killed process left."""

import shutil
from pathlib import Path

from conftest import all_bytes


def test_forgetting_removes_a_draft_of_the_log(memory, log_file, root):
    saved = memory.capture("The word is xylocarp.")
    shutil.copy(log_file, log_file.with_name(f".{log_file.name}.0a1b2c3d.draft"))
    memory.forget(saved.id)
    assert b"xylocarp" not in all_bytes(root)


def test_forgetting_removes_a_draft_of_a_conversations_state(app):
    app.conversation("one").prompt("Remember that the word is xylocarp.")
    home = Path(app.data_folder)
    (state,) = (home / "hooks" / "conversations").glob("[!.]*")
    assert b"xylocarp" in state.read_bytes()
    shutil.copy(state, f"{state}.new")
    (saved,) = app.list()
    app.forget(saved.id)
    assert b"xylocarp" not in all_bytes(home)


def test_forgetting_removes_both_copies_that_an_interrupted_move_left(app):
    saved = app.capture("The word is xylocarp.")
    home = Path(app.data_folder)
    (log,) = [path for path in home.rglob("cli-agent.jsonl") if b"xylocarp" in path.read_bytes()]
    before = log.read_bytes()
    app.move(saved.id, "global")
    app.close()
    log.write_bytes(before)
    shutil.rmtree(log.parent.parent / "cache")
    app.forget(saved.id)
    assert app.count() == 0
    assert b"xylocarp" not in all_bytes(home)
