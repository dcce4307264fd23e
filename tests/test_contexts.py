import shutil

import pytest
from conftest import git, new_repository, texts

import terragraph


def contents(folder):
    with terragraph.open(folder=folder) as memory:
        return {each.content for each in memory.list()}


def capture(folder, content, **fields):
    with terragraph.open(folder=folder) as memory:
        return memory.capture(content, **fields)


def test_a_project_is_shared_by_subfolders_and_worktrees_and_survives_a_move(tmp_path):
    app = new_repository(tmp_path / "x" / "app")
    (app / "src").mkdir()
    git(app, "worktree", "add", "-q", tmp_path / "tree")
    assert capture(app / "src", "one").context == "project"
    capture(tmp_path / "tree", "two")
    assert git(app, "status", "--porcelain") == ""
    assert contents(app.rename(tmp_path / "renamed")) == {"one", "two"}
    assert contents(new_repository(tmp_path / "y" / "app")) == set()
    assert contents(new_repository(app)) == set()


def test_a_fresh_clone_is_known_by_its_origin(tmp_path):
    first = new_repository(tmp_path / "one", "https://user:token@example.invalid/Team/app.git")
    capture(first, "kept")
    shutil.rmtree(first)
    assert contents(new_repository(tmp_path / "two", "git@example.invalid:team/app")) == {"kept"}
    assert contents(new_repository(tmp_path / "three", "git@example.invalid:other/app")) == set()
    assert "token" not in next((tmp_path / "home").rglob("project.json")).read_text()


def test_global_and_project_memories_rank_together(tmp_path):
    app = new_repository(tmp_path / "app")
    assert capture(tmp_path, "Validate brief.md.").context == "global"
    capture(app, "Use --check.")
    capture(app, "Just brief.md, globally.", context="global")
    with terragraph.open(folder=app) as memory:
        found = memory.retrieve("validate brief.md", "Brief Reviewer")
        assert [hit.memory.context for hit in found] == ["global", "project", "global"]
        assert texts(memory.retrieve("--check", "Brief Reviewer", context="project")) == [
            "Use --check."
        ]


def test_nothing_of_one_project_shows_in_another(tmp_path):
    one, two = new_repository(tmp_path / "one"), new_repository(tmp_path / "two")
    with terragraph.open(folder=two) as memory:
        memory.init()
        memory.capture("Deploy with helm.")
        before = memory.retrieve("deploy", explain=True)
        with terragraph.open(folder=one) as other:
            other.capture("Deploy the zebrafish with helm.", concepts=["Fish: guppy"])
            assert other.retrieve("zebrafish") and other.retrieve("guppy")
        assert memory.retrieve("deploy", explain=True) == before != []
        assert memory.retrieve("zebrafish guppy").reason == "no_concept"


def test_roots_are_chosen_in_order_and_stay_apart(tmp_path, monkeypatch):
    capture(tmp_path, "global")
    monkeypatch.setenv("TERRAPHIM_DEFAULT_DATA_PATH", str(tmp_path / "third"))
    capture(tmp_path, "third")
    monkeypatch.setenv("TERRAGRAPH_DATA", str(tmp_path / "second"))
    capture(tmp_path, "second")
    for name, expected in (("first", []), ("second", ["second"]), ("third", ["third"])):
        with terragraph.open(tmp_path / name) as memory:
            assert [each.content for each in memory.list()] == expected


def test_there_is_no_project_outside_a_repository(tmp_path):
    with pytest.raises(terragraph.InvalidInputError, match="not a git repository"):
        capture(tmp_path, "text", context="project")
