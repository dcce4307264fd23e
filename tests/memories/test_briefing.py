from pathlib import Path

import pytest
from conftest import days_ago, texts

import terragraph


def test_disabled_and_experimental_memories_are_not_served(memory, root, monkeypatch):
    memory.capture("Try bun.", pinned=True, experimental=True)
    memory.capture("Try yarn.", pinned=True, enabled=False)

    def served():
        found = texts(memory.retrieve("package manager"))
        assert all(text in memory.briefing().text for text in found)
        assert memory.briefing().shown == len(found)
        return found

    assert served() == []
    monkeypatch.setenv("TERRAGRAPH_EXPERIMENTAL", "1")
    assert served() == ["Try bun."]
    monkeypatch.delenv("TERRAGRAPH_EXPERIMENTAL")
    (root / "settings.toml").write_text("experimental = true")
    assert served() == ["Try bun."]


def test_the_briefing_is_in_order_with_shared_contexts_first(app):
    app.capture("Global note.", context="global")
    app.capture("Starred note.", favourite=True)
    app.capture("Long body.", title="Title", descriptor="When it matters")
    shared = app.verify(app.capture("Shared note.", context="repo").id)
    app.capture("Late report.", due="2020-01-01")
    app.capture("Line one.\n## Line two <!-- open", pinned=True, title="Rule")
    text = app.briefing().text
    parts = [
        "**Rule**: Line one.\n      ## Line two &lt;!--",
        "OVERDUE since 2020-01-01: Late",
        f"Shared note. [verified {shared.verified}] (id {shared.id})",
        "Starred",
        "Title — When it matters",
        "Global note.",
    ]
    assert sorted(parts, key=text.index) == parts
    assert "Long body" not in text


@pytest.mark.parametrize("content", ["short", "长" * 300, "x" * 999_000], ids=len)
def test_the_briefing_keeps_to_its_limits_and_counts_what_it_leaves_out(memory, add, content):
    add(
        {"id": "big", "content": content},
        *({"content": f"{n} {content[:300]}"} for n in range(498)),
    )
    add({"content": "The last one is pinned.", "pinned": True, "created_at": days_ago(400)})
    briefing = memory.emit().briefing
    text = Path("MEMORY.md").read_text("utf-8")
    assert len(text.splitlines()) < 200
    assert len(text.encode()) < 25_000
    assert "The last one is pinned." in text
    assert f"- {briefing.left_out} more left out" in text
    assert briefing.shown + briefing.left_out == 500
    assert text.count("(id ") == briefing.shown > 40


def test_less_reinforced_memories_fold_and_stay_searchable(memory, root):
    memory.reinforce(memory.capture("Use redis.").id)
    memory.capture("Use pnpm.")
    assert memory.briefing().folded == 0
    (root / "settings.toml").write_text("[memory]\nreinforced_min = 1")
    text = memory.briefing().text
    assert "redis" in text
    assert "pnpm" not in text
    assert "1 more, reinforced on under 1 day" in text
    assert texts(memory.retrieve("pnpm")) == ["Use pnpm."]


def test_check_sees_edits_and_changes_but_not_the_passing_of_days(cli, memory, days_pass):
    assert "There is no" in cli("memory", "check").err
    memory.capture("A note.")
    memory.capture("A promise.", due="tomorrow")
    assert cli("memory", "emit").code == 0
    days_pass(400)
    file = Path("MEMORY.md")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("memory", "check").code == 0
    file.write_text(file.read_text() + "- By hand.\n")
    memory.capture("Another note.")
    drift = cli("memory", "check")
    assert drift.code == 1
    assert "\n-- By hand." in drift.out
    assert "\n+- Another note." in drift.out
    kept = cli("memory", "emit").err.split()[-1]
    assert "By hand" in Path(kept).read_text()
    assert cli("memory", "check").code == 0


def test_emit_refuses_a_file_that_it_did_not_write(memory):
    Path("MEMORY.md").write_text("# Mine\n")
    with pytest.raises(terragraph.ConflictError, match="not written by terragraph"):
        memory.emit()
    assert Path("MEMORY.md").read_text() == "# Mine\n"


def test_emit_refuses_malformed_dates_and_statuses_which_status_reports(memory, add, log_file):
    add(
        {"id": "a", "content": "A", "verified": "2020-01-01"},
        {"id": "b", "content": "B", "status": "retired"},
    )
    log_file.write_text(
        log_file.read_text().replace("2020-01-01", "last May").replace("retired", "gone")
    )
    with pytest.raises(
        terragraph.ConflictError, match=r"(?s)b: status is 'gone'.*a: verified is 'last May'"
    ):
        memory.emit()
    assert len(memory.status().defects) == 2
    assert not Path("MEMORY.md").exists()
    memory.verify("a")
    memory.amend("b", status="active")
    assert memory.emit().briefing.shown == 2


def test_a_file_that_git_would_track_holds_only_shared_memories(app):
    app.capture("Private.", pinned=True)
    app.capture("Shared.", context="repo")
    Path(".gitignore").write_text("local.md\n")
    tracked, ignored = app.emit(), app.emit("local.md")
    assert (tracked.shared_only, ignored.shared_only) == (True, False)
    assert "Shared." in Path("MEMORY.md").read_text()
    assert "Private." not in Path("MEMORY.md").read_text()
    assert "Private." in Path("local.md").read_text()
    assert app.check().diff == ""
    assert Path("local.md").stat().st_mode & 0o077 == 0


def test_status_counts(cli, memory, add):
    add(
        {"content": "A", "created_at": days_ago(100)},
        {"content": "B", "item_type": "Blocker", "due": "2020-01-01"},
        {"content": "C", "status": "retired"},
    )
    report = cli("memory", "status", "--format", "json").json
    assert (report["opted_in"], report["memories"], report["defects"]) == (False, 3, [])
    (context,) = report["contexts"]
    assert [context[key] for key in ("live", "unexamined", "overdue")] == [2, 1, 1]
    assert context["by_status"] == {"active": 1, "open": 1, "retired": 1}
    assert "opted_in" not in cli("memory", "status").out


def test_an_import_does_not_crowd_own_memories_out_of_the_briefing(memory):
    memory.capture("My own convention.")
    Path("AGENTS.md").write_text("".join(f"- Rule {n}.\n" for n in range(300)))
    memory.import_from("AGENTS.md")
    assert "My own convention." in memory.briefing().text
