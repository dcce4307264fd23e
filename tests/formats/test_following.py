"""An imported file is a source that is followed."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from conftest import commit_all, git, new_repository, texts, write
from hypothesis import given, settings
from hypothesis import strategies as st

import terragraph
from terragraph.model.events import derived_id

YARN, PNPM = "Use yarn for installs.", "Use pnpm for installs."
SIGN = "Sign your commits."


def rules(*lines, name="AGENTS.md"):
    write(Path.cwd(), {name: "".join(f"- {line}\n" for line in lines)})


def live(handle):
    return sorted(each.content for each in handle.list(status="active", limit=None))


def named(handle, text):
    return next(each for each in handle.list(limit=None) if each.content == text)


def test_an_import_rewords_and_retires(app, run):
    rules(YARN, SIGN, "Water the ferns.")
    app.import_from(".")
    rules(PNPM, SIGN)
    assert "Reworded: 1." in run("memory", "import", ".", "--dry-run").out
    report = app.import_from(".")
    assert (report.imported, report.reworded, report.retired, report.unchanged) == (0, 1, 1, 1)
    assert live(app) == [SIGN, PNPM]
    assert named(app, PNPM).supersedes == named(app, YARN).id
    assert [named(app, e).status for e in (YARN, "Water the ferns.")] == ["superseded", "retired"]
    assert not app.status().retired


def test_a_conversation_gets_the_file_as_it_is_now(app):
    rules(YARN)
    app.import_from("AGENTS.md")
    rules(PNPM)
    briefing = app.conversation("one").start().text
    assert (PNPM in briefing, YARN in briefing) == (True, False)


def test_a_rule_can_come_back(app):
    rules(YARN)
    app.import_from(".")
    first = named(app, YARN).id
    rules(PNPM)
    app.amend(named(app, PNPM).id, pinned=True)
    rules(YARN)
    assert [(m.id, m.pinned) for m in app.list(status="active")] == [(first, True)]
    assert app.doctor().is_healthy


def test_the_users_changes_carry_over(app):
    rules("Use yarn for installs in the web app.")
    app.import_from(".")
    edit = "Use yarn for installs in the web app, and never npm."
    app.amend(app.list()[0].id, edit, pinned=True, tags=["mine"], importance="High")
    rules("Use pnpm for installs in the web app.")
    [now] = app.list(status="active")
    assert now.content == edit.replace("yarn", "pnpm")
    assert (now.pinned, now.importance, "mine" in now.tags) == (True, "High", True)
    rules(SIGN, "Use bun for installs in the web app.")
    now = named(app, edit.replace("yarn", "bun"))
    assert (now.pinned, sorted(now.tags)) == (True, ["mine", "provenance:AGENTS.md:2"])


def test_an_edit_of_the_same_words_is_kept_beside_the_files(app):
    rules(YARN)
    app.import_from(".")
    app.amend(app.list()[0].id, "Use bun for installs.")
    rules(PNPM)
    assert live(app) == ["Use bun for installs.", PNPM]
    assert "changed the same words" in str(app.warnings())
    rules(SIGN)
    assert live(app) == [SIGN, "Use bun for installs."]


def test_what_the_user_retired_stays_retired(app):
    rules(YARN, SIGN)
    app.import_from(".")
    app.amend(named(app, YARN).id, status="retired")
    rules(SIGN, YARN)
    assert live(app) == [SIGN]
    rules(SIGN, "Use **yarn** for installs.")
    assert live(app) == [SIGN]
    rules(SIGN, PNPM)
    assert live(app) == [SIGN, PNPM]


def test_an_accepted_record_ends_when_its_file_says_so(app):
    for status in ("Proposed", "Superseded by 2"):
        write(Path.cwd(), {"adr/0001-x.md": f"# Use MySQL\n\n## Status\n\n{status}\n"})
        app.import_from(".")
        for each in app.list(status="proposed"):
            app.accept(each.id)
    assert live(app) == []


@pytest.mark.parametrize(
    ("old", "new", "paths"),
    [
        ("pk/api/AGENTS.md", "pk/server/AGENTS.md", ("pk/server/**",)),
        (".claude/rules/a.md", ".claude/rules/js/b.md", ()),
        ("AGENTS.md", "CLAUDE.md", ()),
    ],
)
def test_a_moved_file_is_followed_with_its_pins_and_tombstones(app, old, new, paths):
    rules(YARN, SIGN, name=old)
    rules("Water the ferns.", name="other/AGENTS.md")
    app.import_from(old)
    app.amend(named(app, YARN).id, pinned=True)
    app.forget(named(app, SIGN).id)
    os.renames(old, new)
    [now] = app.list(status="active")
    assert (now.pinned, now.paths, now.provenance, app.warnings()) == (True, paths, f"{new}:1", ())


def test_a_file_that_only_shares_a_name_and_a_rule_retires_nothing(app, tmp_path):
    rules(YARN, SIGN)
    app.import_from(".")
    for own in ("Water the ferns.", "Feed the heron."):
        folder = write(tmp_path / own, {"AGENTS.md": f"- {own}\n- {SIGN}\n"})
        app.import_from(folder / "AGENTS.md")
        shutil.rmtree(folder)
    rules(SIGN, YARN)
    assert len(live(app)) == 4


def test_a_rule_in_both_the_project_and_the_repository_is_served_once(app):
    rules(YARN)
    for context in ("project", "repo"):
        app.import_from(".", context=context)
    assert [hit.memory.context for hit in app.retrieve("installs")] == ["project"]


def test_a_personal_include_is_neither_shared_nor_missed(app):
    write(Path.cwd(), {"CLAUDE.md": f"- {YARN}\n\n@CLAUDE.local.md", "CLAUDE.local.md": SIGN})
    app.import_from("CLAUDE.md", context="repo")
    Path("CLAUDE.md").touch()
    assert (live(app), app.warnings()) == ([YARN], ())


def test_a_repositorys_note_about_the_user_stays_in_the_project(app):
    write(Path.cwd(), {".serena/memories/me.md": "---\ntype: user\n---\nI like tabs."})
    assert app.import_from(".").contexts == ("project",)


def test_an_import_retires_what_an_earlier_release_took_from_a_deleted_file(app, tmp_path):
    rules(YARN, name="CLAUDE.md")
    commit_all(tmp_path / "app")
    os.remove("CLAUDE.md")
    rules(SIGN)
    as_an_earlier_release_did(app, tmp_path, "CLAUDE.md", [YARN])
    assert live(app) == [YARN]
    assert app.import_from(".").retired == app.sources.remove("CLAUDE.md", keep=True) == 1


def test_parts_that_an_earlier_release_kept_apart_keep_their_pins_and_tombstones(app, tmp_path):
    fences = ["```\nmake reset seed all && docker compose restart api\n```", "```\nmake a\n```"]
    write(Path.cwd(), {"AGENTS.md": f"1. Reset:\n\n{fences[0]}\n\n2. Build:\n\n{fences[1]}\n"})
    os.rename("AGENTS.md", "later")
    as_an_earlier_release_did(app, tmp_path, "AGENTS.md", ["Reset:", "Build:", *fences])
    app.amend(named(app, "Reset:").id, pinned=True)
    app.forget(named(app, "Build:").id)
    os.rename("later", "AGENTS.md")
    app.import_from(".")
    assert [(m.content[:11], m.pinned) for m in app.list(status="active")] == [
        ("Reset:\n\n```", True)
    ]


def test_what_the_user_brought_back_stays(app):
    rules(YARN, SIGN)
    app.import_from(".")
    rules(SIGN)
    app.amend(named(app, YARN).id, status="active")
    app.import_from(".")
    assert live(app) == [SIGN, YARN]


def test_each_branch_and_worktree_gets_its_own_rules(app, tmp_path):
    main, other = tmp_path / "app", tmp_path / "other"
    rules(YARN)
    commit_all(main)
    app.import_from(".")
    git(main, "checkout", "-qb", "next")
    rules(PNPM)
    rules(SIGN, name=".claude/rules/git.md")
    commit_all(main)
    assert live(app) == [SIGN, PNPM]
    git(main, "checkout", "-q", "main")
    assert live(app) == [YARN]
    git(main, "worktree", "add", "-q", other, "next")
    with terragraph.open(folder=other) as beside:
        for _ in range(2):
            assert texts(beside.retrieve("installs")) == [PNPM]
            assert texts(app.retrieve("installs")) == [YARN]
            assert SIGN in beside.briefing().text
            assert SIGN not in app.briefing().text
    git(main, "worktree", "remove", "--force", other)
    rules(YARN, "Water the ferns.")
    assert live(app) == [YARN, "Water the ferns."]


def as_an_earlier_release_did(app, tmp_path, name, lines, day="2026-01-01"):
    rows = [
        {
            "id": derived_id(name, text),
            "content": text,
            "title": "Git",
            "item_type": "Preference",
            "provenance": f"{name}:{at}",
            "details": {"file": name, "line": at},
            "created_at": day,
        }
        for at, text in enumerate(lines, 1)
    ]
    (tmp_path / "old.json").write_text(json.dumps(rows))
    app.import_from(tmp_path / "old.json")


def test_rules_of_an_earlier_release_are_followed_and_their_twins_merged(app, tmp_path):
    write(Path.cwd(), {"AGENTS.md": f"## Always\n### Git\n- {SIGN}\n- {PNPM}\n"})
    os.symlink("AGENTS.md", "CLAUDE.md")
    for name in ("AGENTS.md", "CLAUDE.md"):
        as_an_earlier_release_did(app, tmp_path, name, [SIGN, YARN, "Water the ferns."])
    assert live(app) == [SIGN, PNPM]
    assert {each.title for each in app.list(status="active")} == {"Always › Git"}
    assert app.show(derived_id("AGENTS.md", SIGN)).status == "active"


def test_git_proves_that_a_rule_was_once_in_the_file(app, tmp_path):
    for text in ("Water the ferns.", SIGN):
        rules(text)
        commit_all(tmp_path / "app")
    as_an_earlier_release_did(app, tmp_path, "AGENTS.md", ["Water the ferns."])
    assert live(app) == [SIGN]


def test_another_file_of_the_same_name_is_not_taken_for_the_source(app, tmp_path):
    rules(SIGN, name="CLAUDE.md")
    as_an_earlier_release_did(app, tmp_path, "CLAUDE.md", ["Answer in French."])
    assert live(app) == ["Answer in French."]
    assert [(s.path, s.state) for s in app.sources.list()] == [(None, "not followed")]
    app.import_from(".")
    assert live(app) == ["Answer in French.", SIGN]
    assert app.sources.remove("CLAUDE.md") == 2


def test_a_source_can_be_taken_out_and_imported_again(app, run):
    rules(YARN, SIGN)
    app.import_from(".")
    assert run("memory", "sources").out == "AGENTS.md  [project, 2 memories, followed]\n"
    assert "Retired 2 memories." in run("memory", "sources", "--remove", "AGENTS.md").out
    rules(PNPM, SIGN)
    assert (live(app), run("memory", "sources").out) == ([], "No file is imported.\n")
    assert app.import_from("AGENTS.md").imported == 2
    assert "AGENTS.md" in run("memory", "sources", "--remove", "AGENT.md").err
    assert run("memory", "sources", "--remove", "a", "--keep", "b").code == 2
    with pytest.raises(terragraph.AccessError):
        app.as_agent().sources.remove("AGENTS.md")


def test_a_deleted_file_retires_its_rules_unless_they_are_kept(app, run):
    rules(YARN)
    app.import_from(".")
    os.remove("AGENTS.md")
    assert live(app) == []
    assert "memory sources --keep AGENTS.md" in str(app.warnings())
    assert "Kept 1 memory." in run("memory", "sources", "--keep", "AGENTS.md").out
    rules(SIGN)
    assert live(app) == [YARN]


def test_an_import_of_an_emptied_source_retires_its_rules(app):
    rules(YARN)
    app.import_from(".")
    rules()
    assert app.import_from("AGENTS.md").retired == 1


def test_a_file_from_elsewhere_may_go_and_come_from_another_folder(app, tmp_path):
    app.import_from(write(tmp_path / "a", {"team.md": f"- {YARN}\n- {SIGN}\n"}) / "team.md")
    shutil.rmtree(tmp_path / "a")
    assert (live(app), app.sources.list()[0].state) == ([SIGN, YARN], "missing")
    app.import_from(write(tmp_path / "b", {"team.md": f"- {PNPM}\n- {SIGN}\n"}) / "team.md")
    assert (live(app), len(app.sources.list())) == ([SIGN, PNPM], 1)


def test_a_folder_of_notes_is_followed(app, tmp_path):
    folder = write(tmp_path / "notes", {"a.md": "Herons nest here.", "b.md": "Otters swim."})
    app.import_from(folder)
    app.amend(named(app, "Herons nest here.").id, favourite=True)
    write(folder, {"a.md": "Wholly new words.", "c.md": "Ferns grow."})
    (folder / "b.md").unlink()
    assert live(app) == ["Ferns grow.", "Wholly new words."]
    assert named(app, "Wholly new words.").favourite
    folder.rename(tmp_path / "unplugged")
    assert len(live(app)) == 2


def test_a_forgotten_rule_stays_out_until_it_is_asked_back(app, run):
    rules(YARN, SIGN)
    os.symlink("AGENTS.md", "CLAUDE.md")
    app.import_from(".")
    app.forget(named(app, YARN).id)
    rules(SIGN, YARN)
    assert live(app) == [SIGN]
    assert "--again" in run("memory", "import", "CLAUDE.md").out
    assert app.import_from("AGENTS.md", again=True).imported == 1
    rules(YARN, SIGN)
    assert live(app) == [SIGN, YARN]


def test_a_moved_rule_is_not_imported_again(app):
    rules(YARN)
    app.import_from(".")
    app.move(app.list()[0].id, "global")
    rules(SIGN, YARN)
    assert [(m.content, m.context) for m in app.list(search="yarn")] == [(YARN, "global")]


def test_a_memory_has_its_files_date(app, tmp_path):
    rules(YARN)
    git(tmp_path / "app", "add", "-A")
    git(tmp_path / "app", "commit", "-qm", "Rules", "--date", "2024-03-05T12:00:00Z")
    rules(SIGN, name="CLAUDE.md")
    os.utime("CLAUDE.md", (1_600_000_000, 1_600_000_000))
    app.import_from(".")
    assert [each.created_at[:10] for each in app.list()] == ["2024-03-05", "2020-09-13"]


@pytest.mark.parametrize(
    "content", [b"- caf\xe9\n", b"<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> next\n", b"<private>a"]
)
def test_a_file_that_cannot_be_read_keeps_its_rules_and_says_so(app, content):
    rules(YARN)
    app.import_from(".")
    Path("AGENTS.md").write_bytes(content)
    assert (live(app), app.sources.list()[0].state) == ([YARN], "unreadable")
    assert "AGENTS.md cannot be read" in str(app.warnings())
    rules(PNPM)
    assert (live(app), app.warnings()) == ([PNPM], ())


def test_a_source_that_becomes_a_link_elsewhere_is_not_read(app, tmp_path):
    rules(YARN)
    app.import_from(".")
    write(tmp_path, {"diary.md": "- My diary.\n"})
    os.remove("AGENTS.md")
    for name in ("AGENTS.md", "CLAUDE.md"):
        os.symlink(tmp_path / "diary.md", name)
    assert live(app) == [YARN]


def test_a_shared_context_changes_only_by_an_import(app, tmp_path):
    rules(YARN, SIGN)
    app.import_from(".", context="repo")
    commit_all(tmp_path / "app")
    git(tmp_path, "clone", "-q", "app", "clone")
    for folder in (tmp_path / "app", tmp_path / "clone"):
        write(folder, {"AGENTS.md": f"- {SIGN}\n- {PNPM}\n"})
        with terragraph.open(folder=folder) as handle:
            assert (SIGN in (text := handle.briefing().text), YARN in text) == (True, False)
            assert "memory import AGENTS.md --context repo" in str(handle.warnings())
            assert [each.state for each in handle.sources.list()] == ["outdated"]
        assert git(folder, "status", "--porcelain") == " M AGENTS.md\n"
    assert app.import_from("AGENTS.md", context="repo").reworded == 1
    commit_all(tmp_path / "app")
    git(tmp_path / "clone", "checkout", "-q", ".")
    git(tmp_path / "clone", "pull", "-q")
    with terragraph.open(folder=tmp_path / "clone") as handle:
        assert (texts(handle.retrieve("installs")), handle.warnings()) == ([PNPM], ())


def test_sources_are_followed_after_their_list_is_lost(app):
    rules(YARN, SIGN)
    app.import_from(".")
    for path in Path(app.data_folder).rglob("sources.json"):
        path.write_text('{"sources": [1]}')
    rules(PNPM, SIGN)
    assert live(app) == [SIGN, PNPM]


def test_a_backup_keeps_the_list_of_sources(app, tmp_path, monkeypatch):
    folder = write(tmp_path / "notes", {"a.md": "Herons nest here."})
    app.import_from(folder, context="global")
    app.backup(tmp_path / "backup.zip")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "new"))
    write(folder, {"a.md": "Herons nest there."})
    with terragraph.open() as new:
        new.restore(tmp_path / "backup.zip")
        assert live(new) == ["Herons nest there."]
        assert not new.restore(tmp_path / "backup.zip").warnings
        assert live(new) == ["Herons nest there."]


LINES = st.lists(
    st.sampled_from(
        [
            *(f"- {each}" for each in (YARN, PNPM, SIGN, "Drop the database.")),
            *("# Allowed", "## Forbidden", "\nNever:\n", "\n```\nmake\n```\n", "\n@extra.md\n"),
        ]
    ),
    max_size=7,
)
FILES = st.sampled_from(["AGENTS.md", "CLAUDE.md", "extra.md", ".claude/rules/a.md"])


def state(handle):
    return sorted(
        (
            m.content,
            m.title or "",
            m.paths,
            sorted([m.details["file"], *m.details.get("also_in", ())]),
        )
        for m in handle.list(status="active", limit=None)
    )


@settings(max_examples=40)
@given(edits=st.lists(st.tuples(FILES, st.none() | LINES, st.sampled_from("ira")), max_size=8))
def test_any_edits_end_as_a_fresh_import_would(edits, tmp_path):
    top = Path(tempfile.mkdtemp(dir=tmp_path))
    folder = write(
        new_repository(top / "app"), {"GEMINI.md": "- Stay.\n", "CLAUDE.md": f"- {YARN}"}
    )
    with terragraph.open(folder=folder) as handle:
        handle.import_from(folder)
        for name, lines, then in edits:
            write(folder, {name: "\n".join(lines or ())})
            if lines is None:
                (folder / name).unlink()
            if then != "a":
                handle.import_from(folder) if then == "i" else handle.count()
        followed, lines = state(handle), handle.list(status="active", limit=None)
    for each in lines:
        line = (folder / each.details["file"]).read_text().split("\n")[each.details["line"] - 1]
        assert line.strip("-# ") in each.content
    fresh = shutil.copytree(
        folder, new_repository(top / "fresh"), dirs_exist_ok=True, ignore=lambda *_: [".git"]
    )
    with terragraph.open(folder=fresh) as handle:
        handle.import_from(fresh)
        assert followed == state(handle)
