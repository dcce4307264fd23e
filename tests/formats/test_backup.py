"""Backups, and what an export keeps and leaves out."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from conftest import all_bytes, commit_all, git, new_repository, texts, write_rows

import terragraph
from terragraph.formats.backup.archive import MANIFEST

ORIGIN = "git@example.invalid:me/app"
FORMATS = ("all.json", "all.jsonl", "all.md", "all/")


@pytest.fixture
def new_machine(tmp_path, monkeypatch):
    def move_to(name="new-home"):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.setenv("HOME", str(tmp_path / name))

    return move_to


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.zip"


def state(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and "cache" not in str(p)}


@pytest.fixture
def lived_in(app, tmp_path):
    """Two projects and a global context, with some of everything that a backup must keep."""
    git(".", "remote", "add", "origin", ORIGIN)
    app.amend(
        app.capture("A draft.", concepts=["Escalation: red phone"]).id, "Ask the night shift."
    )
    app.capture("I like tabs.", context="global")
    app.roles.teach("default", "Night shift", ["graveyard"])
    app.roles.teach("ops", "Tabs", ["indents"], everywhere=True)
    app.show(app.capture("An automatic zebrafish.", source="auto").id)
    app.export_to(tmp_path / "old.json")
    app.forget(app.list(context="global")[0].id)
    app.capture("I like tabs a lot.", context="global")
    app.retrieve("zebrafish")
    learned = next(
        p
        for p in Path(app.data_folder).rglob("learned/default/*.md")
        if "zebrafish" in p.read_text()
    )
    learned.write_text(
        learned.read_text().replace("# zebrafish\nsynonyms::", "# zebrafish\nsynonyms:: danio")
    )
    (settings := tmp_path / "home/.config/terragraph/settings.toml").parent.mkdir(parents=True)
    settings.write_text("[memory]\nstale_after_days = 7\n")
    (Path(app.data_folder) / "server").mkdir()
    (Path(app.data_folder) / "server/account.json").write_text(
        '{"url": "", "handle": "me", "token": "tgk"}'
    )
    (plain := tmp_path / "plain").mkdir()
    terragraph.open(folder=plain).conversation("one").prompt("Remember that owls hunt.")
    return app


@pytest.fixture
def old_export(lived_in):
    return lived_in.export("jsonl")


@pytest.fixture
def restored(lived_in, old_export, tmp_path, backup, new_machine):
    """A fresh clone on a new machine, after a restore from outside it."""
    lived_in.backup(backup)
    new_machine()
    with terragraph.open(folder=tmp_path) as outside:
        assert outside.restore(backup)[:5] == (4, 0, 0, 0, 0)
    with terragraph.open(folder=new_repository(tmp_path / "clone", ORIGIN)) as memory:
        yield memory


def test_a_backup_counts_all_projects(lived_in, run, backup):
    assert "Backed up 4 memories and 2 projects" in run("backup", backup).out


def test_a_backup_is_private_and_holds_no_login_or_cache(lived_in, backup):
    lived_in.backup(backup)
    assert backup.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(backup) as archive:
        assert not [name for name in archive.namelist() if "account" in name or "cache" in name]


def test_memories_return_with_their_history(restored, old_export):
    assert restored.export("jsonl") == old_export


def test_a_restored_project_is_seen_only_from_its_own_folder(restored, tmp_path):
    assert [each.content for each in terragraph.open(folder=tmp_path).list()] == [
        "I like tabs a lot."
    ]
    plain = terragraph.open(folder=tmp_path / "plain")
    assert [each.content for each in plain.list(context="project")] == ["owls hunt."]


@pytest.mark.parametrize(
    ("query", "role", "found"),
    [
        ("red phone", None, "Ask the night shift."),
        ("graveyard", None, "Ask the night shift."),
        ("danio", None, "An automatic zebrafish."),
        ("indents", "ops", "I like tabs a lot."),
    ],
)
def test_supplied_taught_and_edited_terms_return(restored, query, role, found):
    assert texts(restored.retrieve(query, role)) == [found]


def test_what_was_forgotten_stays_so_on_the_new_machine(restored, tmp_path):
    assert restored.import_from(tmp_path / "old.json").forgotten == 1


def test_settings_and_the_record_of_use_return(restored, tmp_path):
    settings = tmp_path / "new-home/.config/terragraph/settings.toml"
    assert "stale_after_days = 7" in settings.read_text()
    old, new = ({e.name for e in (tmp_path / h).rglob("used/*")} for h in ("home", "new-home"))
    assert new == old != set()


def test_a_second_restore_changes_nothing(restored, tmp_path, backup):
    before = state(tmp_path / "new-home")
    with terragraph.open(folder=tmp_path) as outside:
        assert outside.restore(backup) == (0, 4, 0, 0, 0, 0, ())
    assert state(tmp_path / "new-home") == before


def test_settings_that_cannot_be_read_are_left_and_named(memory, root, backup):
    memory.capture("Kept.")
    (settings := root / "settings.toml").write_text("[memory]\nstale_after_days = 7\n")
    memory.backup(backup)
    settings.write_text("[memory")
    with terragraph.open(root) as again:
        assert "is not valid TOML" in again.restore(backup).warnings[0]
    assert settings.read_text() == "[memory"


def test_a_damaged_line_returns_once_to_where_doctor_keeps_them(memory, log_file, backup, tmp_path):
    memory.capture("Kept.")
    with log_file.open("a") as log:
        log.write('{"content": "half a heron\n')
    memory.backup(backup)
    with terragraph.open(tmp_path / "other") as other:
        other.restore(backup)
        other.restore(backup)
        assert [each.content for each in other.list()] == ["Kept."]
    assert all_bytes(tmp_path / "other").count(b"half a heron") == 1


def test_a_backup_of_a_later_release_is_refused(memory, backup):
    with zipfile.ZipFile(backup, "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": 99}))
    with pytest.raises(terragraph.NewerFormatError):
        memory.restore(backup)


@pytest.mark.parametrize(("inside", "reason"), [("b.zip", "inside the data"), ("..", "not a file")])
def test_a_backup_needs_a_file_outside_the_data_folder(memory, root, inside, reason):
    memory.capture("Kept.")
    with pytest.raises(terragraph.InvalidInputError, match=reason):
        memory.backup(root / inside)


def test_a_restore_joins_the_project_that_was_started_before_it(app, tmp_path, backup, new_machine):
    git(".", "remote", "add", "origin", ORIGIN)
    app.capture("The old heron.")
    app.retrieve("heron")
    app.backup(backup)
    new_machine()
    with terragraph.open(folder=new_repository(tmp_path / "clone", ORIGIN)) as memory:
        memory.init()
        memory.save("The new stork.")
        memory.restore(backup)
        assert len(memory.retrieve("heron")) == len(memory.retrieve("stork")) == 1
        assert len(memory.contexts.list()) == 2


def test_a_repository_with_no_origin_is_found_by_its_marker_or_named_in_a_warning(
    app, tmp_path, backup
):
    app.capture("Kept.")
    app.backup(backup)
    app.close()
    shutil.rmtree(tmp_path / "home")
    assert app.restore(backup).warnings == ()
    assert app.list()[0].content == "Kept."
    shutil.rmtree(tmp_path / "home")
    shutil.rmtree(".git")
    assert "context link" in terragraph.open().restore(backup).warnings[0]


def test_an_old_backup_revives_nothing_and_undoes_no_move(app, tmp_path, backup):
    gone, narrowed = app.save("A zebrafish.").memory, app.save("A quokka.", context="global").memory
    app.backup(backup)
    app.forget(gone.id)
    app.move(narrowed.id, "project")
    assert app.restore(backup).left_out == 2
    assert [each.address for each in app.list()] == [f"project:{narrowed.id}"]
    assert b"zebrafish" not in all_bytes(tmp_path / "home")
    assert terragraph.open(folder=tmp_path).retrieve("quokka").reason == "no_concept"


def test_a_later_backup_forgets_and_moves_but_not_another_memory_of_the_same_id(
    app, tmp_path, backup, new_machine
):
    rows = [{"id": name, "content": name} for name in ("gone", "moved")]
    app.import_from(write_rows(tmp_path / "rows", rows), context="global")
    app.backup(tmp_path / "earlier.zip")
    app.import_from(
        write_rows(tmp_path / "rows", [{"id": "port", "content": "6001"}]), context="global"
    )
    app.forget_all(["gone", "port"])
    app.move("moved", "project")
    app.backup(backup)
    new_machine()
    with terragraph.open() as memory:
        memory.restore(tmp_path / "earlier.zip")
        memory.amend("moved", "edited here")
        memory.import_from(
            write_rows(tmp_path / "rows", [{"id": "port", "content": "wine"}]), context="global"
        )
        assert memory.restore(backup).erased == 2
        assert {m.address: m.content for m in memory.list()} == {
            "project:moved": "edited here",
            "global:port": "wine",
        }


def test_roles_and_settings_that_differ_are_merged_and_reported(memory, root, backup):
    memory.capture("The heron.")
    memory.roles.teach("birds", "Heron", ["egret"])
    (root / "settings.toml").write_text('role = "birds"\nexperimental = true\n')
    memory.backup(backup)
    (root / "roles/birds/heron.md").write_text("# Heron\nsynonyms:: bittern\n")
    (root / "settings.toml").write_text("experimental = false # mine\n")
    assert len(memory.restore(backup).warnings) == 2
    assert (root / "settings.toml").read_text() == 'experimental = false # mine\nrole = "birds"\n'
    assert memory.retrieve("egret") == memory.retrieve("bittern") != []


def test_a_file_that_is_no_whole_backup_changes_nothing(app, tmp_path, backup, new_machine):
    app.capture("Kept. " * 999)
    app.backup(backup)
    data = backup.read_bytes()
    shutil.copy(backup, tmp_path / "escaping")
    with zipfile.ZipFile(tmp_path / "escaping", "a") as archive:
        archive.writestr("roles/../../outside", "text")
    at = data.index(b"cli-agent.jsonl") + 60
    (tmp_path / "flipped").write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
    (tmp_path / "short").write_bytes(data[:-30])
    app.export_to(tmp_path / "export")
    new_machine()
    for name in ("escaping", "flipped", "short", "export"):
        with pytest.raises(terragraph.InvalidInputError, match="not a backup, or is damaged"):
            terragraph.open(folder=tmp_path).restore(tmp_path / name)
    assert list((tmp_path / "new-home").iterdir()) == []


def test_an_isolated_root_and_a_users_projects_do_not_restore_into_each_other(
    app, memory, tmp_path
):
    app.backup(tmp_path / "projects.zip")
    memory.backup(tmp_path / "isolated.zip")
    for handle, name in ((memory, "projects.zip"), (app, "isolated.zip")):
        with pytest.raises(terragraph.InvalidInputError, match="isolated root"):
            handle.restore(tmp_path / name)


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_keeps_each_kind_of_context_and_the_wordings(app, tmp_path, new_machine, name):
    git(".", "remote", "add", "origin", ORIGIN)
    for context in ("global", "project", "repo"):
        app.capture(
            f"Saved in {context}.", context=context, concepts=[f"{context}x: {context}word"]
        )
    app.capture("For a role.", role="software", concepts=["Fish: guppy"])
    app.export_to(path := f"{tmp_path}/{name}")
    new_machine()
    with terragraph.open(folder=new_repository(tmp_path / "clone", ORIGIN)) as memory:
        memory.contexts.share()
        assert memory.import_from(path).imported == 4
        for context in ("global", "project", "repo"):
            assert [hit.memory.context for hit in memory.retrieve(f"{context}word")] == [context]
        assert texts(memory.retrieve("guppy", "software")) == ["For a role."]
    assert b"repoword" not in all_bytes(tmp_path / "clone")


@pytest.mark.parametrize("name", FORMATS)
def test_an_import_asks_for_a_context_when_the_right_one_is_not_in_view(app, tmp_path, name):
    app.capture("In the project.")
    app.capture("In the repository.", context="repo")
    commit_all(".")
    app.export_to(path := f"{tmp_path}/{name}")
    with (
        terragraph.open(folder=tmp_path) as outside,
        terragraph.open(folder=new_repository(tmp_path / "other")) as other,
    ):
        other.contexts.share()
        for handle in (outside, other):
            with pytest.raises(terragraph.InvalidInputError, match="--context"):
                handle.import_from(path)
            assert handle.count() == 0
        assert other.import_from(path, context="project").imported == 2


def test_a_tombstone_returns_to_its_own_context(app, tmp_path, new_machine):
    saved = app.capture("Forget me.", context="global")
    app.export_to(tmp_path / "before.json")
    app.forget(saved.id)
    app.export_to(tmp_path / "after.json")
    new_machine()
    terragraph.open().import_from(tmp_path / "after.json")
    assert terragraph.open(folder=tmp_path).import_from(tmp_path / "before.json").forgotten == 1


def test_an_export_says_what_it_leaves_out(app, run, tmp_path):
    terragraph.open(folder=new_repository(tmp_path / "other")).capture("Elsewhere.")
    assert (
        "leaves out 1 other project, history"
        in run("memory", "export", "-o", tmp_path / "a.md").err
    )
    assert "taught terms and settings.\nNote: `terragraph backup" in run("memory", "export").err


def test_a_memory_moved_to_an_abandoned_branch_returns_from_a_backup(app, backup):
    saved = app.capture("Deploy by pipeline.")
    app.backup(backup)
    git(".", "checkout", "-q", "-b", "side")
    app.move(saved.id, "repo")
    assert app.restore(backup).restored == 0
    commit_all(".")
    git(".", "checkout", "-q", "main")
    git(".", "branch", "-q", "-D", "side")
    assert [app.restore(backup).restored for _ in range(2)] == [1, 0]
    assert texts(app.retrieve("pipeline")) == [saved.content]


def test_a_memory_moved_to_a_branch_that_still_exists_is_not_doubled(app, backup):
    saved = app.capture("Deploy by pipeline.")
    app.backup(backup)
    git(".", "checkout", "-q", "-b", "side")
    app.move(saved.id, "repo")
    commit_all(".")
    git(".", "checkout", "-q", "main")
    assert app.restore(backup).left_out == 1
    git(".", "merge", "-q", "side")
    assert [each.context for each in app.list()] == ["repo"]


def test_a_backup_replaces_only_another_backup(app, backup, tmp_path):
    (notes := tmp_path / "notes.md").write_text("Mine.")
    with pytest.raises(terragraph.ConflictError, match="not a backup"):
        app.backup(notes)
    assert notes.read_text() == "Mine."
    assert app.backup(backup) == app.backup(backup)


def test_an_id_forgotten_in_one_context_is_free_in_another(app, tmp_path):
    app.import_from(write_rows(tmp_path / "a", [{"id": "port", "content": "80"}]), context="global")
    app.forget("port")
    assert (
        app.import_from(write_rows(tmp_path / "b", [{"id": "port", "content": "443"}])).imported
        == 1
    )


def test_a_repositorys_memory_stays_private_if_the_export_does_not_name_the_repository(
    app, tmp_path
):
    app.capture("Shared.", context="repo")
    row = json.loads(app.export("jsonl"))
    del row["project"]
    with terragraph.open(folder=new_repository(tmp_path / "other")) as other:
        other.contexts.share()
        assert other.import_from(write_rows(tmp_path / "earlier", [row])).contexts == ("project",)
