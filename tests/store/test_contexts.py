import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import all_bytes, commit_all, git, known_terms, new_repository, texts, write_rows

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
        assert [hit.memory.context for hit in found] == ["global", "global", "project"]
        assert found[0].score > found[1].score > found[2].score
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
            assert other.retrieve("zebrafish")
            assert other.retrieve("guppy")
            assert {"zebrafish", "guppy"} <= known_terms(other)
        assert memory.retrieve("deploy", explain=True) == before != []
        assert memory.retrieve("zebrafish guppy") == []
        assert known_terms(memory).isdisjoint({"zebrafish", "guppy"})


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


def test_a_memory_about_the_user_is_global_by_default(app, tmp_path):
    assert app.capture("I prefer tabs.", item_type="user").context == "global"
    assert app.capture("Here I lead.", item_type="user", context="project").context == "project"
    app.import_from(
        write_rows(tmp_path / "rows", [{"id": "u", "content": "A", "item_type": "User"}])
    )
    assert app.show("u").context == "global"


def test_two_branches_that_add_change_and_forget_merge_in_real_git(app, tmp_path):
    app.import_from(
        write_rows(tmp_path / "rows", ({"id": n, "content": f"note {n}"} for n in "abcd")),
        context="repo",
    )
    commit_all(".")
    for branch, word, forgotten in (("one", "heron", "b"), ("two", "stork", "c")):
        git(".", "checkout", "-q", "-b", branch, "main")
        app.capture(f"The {word} nests here.", context="repo")
        app.amend("a", f"note a, with a {word}", tags=[branch])
        app.forget(forgotten)
        app.forget("d")
        commit_all(".")
    assert app.retrieve("heron") == []
    git(".", "merge", "-q", "--no-edit", "one")
    assert texts(app.retrieve("heron")) == ["The heron nests here."]
    assert (app.count(), set(app.show("a").tags)) == (3, {"one", "two"})
    assert [defect.kind for defect in app.status().defects] == ["conflict"]
    assert {version.memory.content[-5:] for version in app.history("a")} >= {"heron", "stork"}
    assert not app.amend("a", app.show("a").content).conflicted


def test_a_teammate_gets_shared_memories_and_roles_and_nothing_private(app, tmp_path, monkeypatch):
    app.capture("My zebrafish is private.")
    app.save("Feed the heron.", context="repo", concepts=["Bird: guppy eater"])
    role = tmp_path / "app" / ".terragraph" / "roles" / "birds"
    role.mkdir()
    app.roles.teach("birds", "Heron", ["egret"])
    (role.parent.parent / "settings.toml").write_text('role = "birds"')
    commit_all(".")
    git(tmp_path, "clone", "-q", "app", "clone")
    monkeypatch.setenv("HOME", str(tmp_path / "teammate"))
    with terragraph.open(folder=tmp_path / "clone") as theirs:
        assert texts(theirs.retrieve("egret")) == ["Feed the heron."]
        assert theirs.count() == 1
    assert git(tmp_path / "clone", "status", "--porcelain") == ""
    shared = all_bytes(tmp_path / "clone" / ".terragraph")
    assert b"zebrafish" not in shared
    assert b"guppy" not in shared
    assert b"SQLite" not in shared


def test_crossed_replacements_are_reported_and_emit_settles_a_merged_briefing(app):
    old = app.capture("The port is 6001.", context="repo")
    app.emit()
    commit_all(".")
    for port in ("7001", "8001"):
        git(".", "checkout", "-q", "-b", port, "main")
        app.supersede(old.id, f"The port is {port}.")
        app.emit()
        commit_all(".")
    with pytest.raises(subprocess.CalledProcessError):
        git(".", "merge", "7001")
    assert app.emit().briefing.shown == 2
    assert "both replace it" in app.status().defects[0].problem


def test_a_copy_with_another_origin_is_another_project(tmp_path):
    original = new_repository(tmp_path / "one", "git@example.invalid:team/one")
    capture(original, "mine")
    copy = shutil.copytree(original, tmp_path / "two")
    git(copy, "remote", "set-url", "origin", "git@example.invalid:team/two")
    capture(copy, "theirs")
    assert (contents(original), contents(copy)) == ({"mine"}, {"theirs"})


def test_each_worktree_sees_its_own_checkout_of_the_shared_memories(app, tmp_path):
    git(".", "worktree", "add", "-q", tmp_path / "tree")
    capture(tmp_path / "tree", "on a branch", context="repo")
    app.capture("on main", context="repo")
    assert (contents("."), contents(tmp_path / "tree")) == ({"on main"}, {"on a branch"})


def test_a_shared_file_from_a_clock_that_runs_ahead_loses_nothing(app, tmp_path):
    app.capture("one", context="repo")
    (file,) = (tmp_path / "app" / ".terragraph" / "evolution").iterdir()
    file.rename(file.with_name("2999.jsonl"))
    app.capture("two", context="repo")
    assert contents(".") == {"one", "two"}


def test_another_project_is_addressed_by_name_and_can_be_linked(run, tmp_path, monkeypatch):
    capture(new_repository(tmp_path / "Shop"), "in the shop", item_type="Blocker")
    monkeypatch.chdir(new_repository(tmp_path / "other"))
    assert "in the shop" in run("memory", "list", "--project", "shop").out
    assert run("--project", "shop", "memory", "capture", "also").code == 0
    assert "Did you mean 'Shop'" in run("--project", "shopp", "memory", "list").err
    assert "Shop" in run("memory", "commitments", "--all-projects").out
    listed = run("context", "list", "--format", "json").json["contexts"]
    assert [(c["project"], c["memories"], c["in_view"]) for c in listed] == [
        (None, 0, True),
        ("other", 0, True),
        ("Shop", 2, False),
    ]
    assert contents(".") == set()
    assert run("context", "link", "shop").code == 0
    assert contents(".") == {"in the shop", "also"}


def test_links_in_a_repository_lead_nothing_out_of_it(app, tmp_path):
    shared, outside = tmp_path / "app" / ".terragraph", tmp_path / "outside"
    outside.mkdir()
    (shared / "roles" / "team").symlink_to(outside)
    (tmp_path / "app" / "MEMORY.md").symlink_to(outside / "written.md")
    for attempt in (lambda: app.roles.teach("team", "Thing"), app.emit):
        with pytest.raises(terragraph.TerragraphError, match="out of the repository"):
            attempt()
    (shared / "evolution").symlink_to(outside)
    with pytest.raises(terragraph.InvalidInputError, match="not in view"):
        app.capture("text", context="repo")
    assert list(outside.iterdir()) == []


def test_an_id_that_two_contexts_have_must_be_named_with_its_context(two_ports):
    with pytest.raises(terragraph.MemoryNotFoundError, match="project:port or global:port"):
        two_ports.forget("port")
    two_ports.forget("project:port")
    assert [each.content for each in two_ports.list()] == ["Port wine."]


def test_forgetting_in_one_context_spares_the_same_id_in_another(app, tmp_path):
    rows = write_rows(tmp_path / "rows", [{"id": "same", "content": "One."}])
    app.import_from(rows, context="repo")
    (shared := Path(".terragraph")).rename("away")
    app.import_from(rows)
    Path("away").rename(shared)
    app.forget("project:same")
    assert [each.address for each in app.list()] == ["repo:same"]
