import subprocess
from pathlib import Path

import pytest
from conftest import all_bytes, commit_all, git

import terragraph


def test_moving_to_a_shared_context_takes_only_the_current_version(app, tmp_path):
    saved = app.capture("A zebrafish draft.", concepts=["Fish: guppy"], tags=["t"])
    app.amend(saved.id, "The final text.")
    assert len(app.history(app.move(saved.id, "global").memory.id)) == 2
    moved = app.move(saved.id, "repo").memory
    assert (moved.id, moved.context, moved.tags) == (saved.id, "repo", ("t",))
    assert app.count() == len(app.retrieve("guppy")) == 1
    assert b"zebrafish" not in all_bytes(tmp_path / "app")
    back = app.move(saved.id, "project").memory
    assert back.id != saved.id
    assert app.list() == (back,)
    with pytest.raises(terragraph.CredentialError):
        app.move(app.capture("password=hunter2", allow_secrets=True).id, "repo")


def test_a_memory_moved_to_an_abandoned_branch_returns_from_a_backup(app, tmp_path):
    saved = app.capture("Deploy by pipeline.")
    app.export_to(tmp_path / "backup.json")
    git(".", "checkout", "-q", "-b", "side")
    app.move(saved.id, "repo")
    assert app.import_from(tmp_path / "backup.json").elsewhere == 1
    commit_all(".")
    git(".", "checkout", "-q", "main")
    with pytest.raises(terragraph.MemoryNotFoundError, match="was moved out of project"):
        app.show(saved.id)
    assert [app.import_from(tmp_path / "backup.json").imported for _ in range(2)] == [1, 0]


def test_a_move_does_not_merge_two_memories_of_one_id(two_ports):
    moved = two_ports.move("project:port", "global").memory
    assert {m.id: m.content for m in two_ports.list()} == {
        "port": "Port wine.",
        moved.id: "Port 6001.",
    }


def test_history_stays_with_the_mover_returns_with_the_memory_and_goes_with_a_forget(app, tmp_path):
    saved = app.capture("A zebrafish draft.")
    app.amend(saved.id, "Fit to share.")
    app.move(saved.id, "repo")
    app.amend(saved.id, "Shared and improved.")
    versions = ["A zebrafish draft.", "Fit to share.", "Shared and improved."]
    assert [each.memory.content for each in app.history(saved.id)] == versions
    back = app.move(saved.id, "project").memory
    assert (back.content, back.conflicted, back.created_at) == (
        versions[-1],
        False,
        saved.created_at,
    )
    assert [each.memory.content for each in app.history(back.id)] == versions
    app.forget(app.move(back.id, "repo").memory.id)
    assert b"zebrafish" not in all_bytes(tmp_path)


def merge_with_a_move(app, **change):
    saved = app.capture("The first wording.", context="repo")
    commit_all(".")
    git(".", "checkout", "-q", "-b", "teammate")
    app.amend(saved.id, **change)
    commit_all(".")
    git(".", "checkout", "-q", "main")
    app.move(saved.id, "project")
    commit_all(".")
    git(".", "merge", "-q", "--no-edit", "teammate")
    app.capture("A later write.", context="repo")
    return saved.id


def test_a_teammates_edit_outlives_a_move_out_of_the_repository(app):
    key = merge_with_a_move(app, content="A zebrafish wording.")
    assert [hit.memory.address for hit in app.retrieve("zebrafish")] == [f"repo:{key}"]
    assert app.show(f"project:{key}").content == "The first wording."
    assert app.amend(f"repo:{key}", "Edited again.").content == "Edited again."
    app.forget(f"repo:{key}")
    assert b"zebrafish" not in all_bytes(Path(".terragraph"))
    assert app.show(key).content == "The first wording."


def test_a_teammates_change_of_a_field_is_reported_until_it_is_dropped(app):
    key = merge_with_a_move(app, title="Their title")
    assert "title: Their title" in app.warnings()[0]
    app.forget(f"repo:{key}")
    assert (app.warnings(), app.show(key).context) == ((), "project")


def test_a_shared_memory_is_changed_under_gits_name(app):
    subprocess.run(["git", "config", "user.name", "Kim"], check=True)
    shared = app.move(app.capture("One.").id, "repo").memory
    assert app.amend(shared.id, "Uno.").updated_by == "Kim"
