"""Corrections and moves that are refused, and what they leave."""

import errno

import pytest

from terragraph import ConflictError, InvalidInputError, TerragraphError
from terragraph.workspace.local_writer import LocalWriter


def test_a_retired_memory_cannot_replace_a_live_one(memory):
    old, new = memory.capture("We use npm."), memory.capture("We use pnpm.")
    memory.amend(new.id, status="retired")
    with pytest.raises(ConflictError, match="not live itself"):
        memory.supersede(old.id, by=new.id)
    assert memory.show(old.id).is_live


def test_a_private_memory_cannot_replace_a_shared_one(app):
    old, new = app.capture("We use npm.", context="repo"), app.capture("We use pnpm.")
    with pytest.raises(ConflictError, match=f"memory move {new.id} --to repo"):
        app.supersede(old.id, by=new.id)
    assert app.show(old.id).is_live


def test_a_memory_cannot_replace_itself(memory):
    saved = memory.capture("We use pnpm.")
    with pytest.raises(InvalidInputError, match="same text"):
        memory.supersede(saved.id, by=saved.id)
    assert memory.show(saved.id).is_live


@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_id_is_not_taken_for_the_start_of_the_only_one(memory, blank):
    memory.capture("We use pnpm.")
    with pytest.raises(InvalidInputError, match="blank"):
        memory.forget(blank)
    assert memory.count() == 1


def test_moving_a_memory_to_where_it_is_does_not_erase_it(app):
    saved = app.capture("We use pnpm.")
    with pytest.raises(ConflictError, match="already in project"):
        app.move(saved.id, "project")
    assert app.show(saved.id).content == "We use pnpm."


def test_a_move_that_stops_midway_says_how_far_it_got_and_loses_nothing(app, monkeypatch):
    first, second = (app.capture(text).id for text in ("One.", "Two."))
    append = LocalWriter.append

    def append_until_full(writer, lines):
        if second.encode() in (line := b"".join(lines)):
            raise OSError(errno.ENOSPC, "No space left on device")
        append(writer, [line])

    monkeypatch.setattr(LocalWriter, "append", append_until_full)
    with pytest.raises(TerragraphError, match=f"Moved 1 of 2, and stopped at {second}"):
        app.move_all([first, second], "global")
    assert [app.show(each).context for each in (first, second)] == ["global", "project"]


def test_a_private_part_that_was_never_opened_is_not_saved(memory):
    with pytest.raises(InvalidInputError, match="closes nothing"):
        memory.capture("The door code.</private> We use pnpm.")
    assert memory.count() == 0
