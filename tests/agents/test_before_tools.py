"""What each host is told around a tool call, and what is no prompt."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from conftest import write

from terragraph.agents.hosts import HOSTS
from terragraph.agents.hosts.host import HostEvent
from terragraph.disk.program import as_command


def test_rules_come_with_a_read_or_a_command_and_approve_nothing(app, host):
    write(Path(), {"db/1.sql": ""})
    app.capture("Keep it reversible.", paths=["db"])
    app.capture("Never push to main.")
    assert host.shell("git status") == ""
    assert "reversible" in host.read("db/1.sql")
    assert host.edit("db/1.sql") == ""
    host.before_shell("git push origin main")
    assert host.decision is None
    host.session = "two"
    assert host.shell("git push origin main").count("Never push") == 1


def test_a_guard_makes_the_host_ask_or_else_refuse(app, host):
    app.capture("Never push to main.", guards=["git push main"])
    host.before_shell("git push origin main")
    assert host.decision == ("deny" if host.name in ("codex", "gemini") else "ask")
    assert "Never push to main." in host.reason


def test_codex_tells_of_a_failure_only_in_its_transcript(app, install, tmp_path):
    host, transcript = install("codex"), tmp_path / "rollout.jsonl"
    app.capture("ECONNREFUSED from redis means its container is down.")
    items = ({"id": call, "exit_code": code} for call, code in (("a", 0), ("ab", 1)))
    transcript.write_text("".join(json.dumps({"payload": {"item": each}}) + "\n" for each in items))
    call = {
        "tool_name": "Bash",
        "tool_input": {"command": "ls"},
        "transcript_path": str(transcript),
    }
    output = "Exit code: 1\nECONNREFUSED redis"
    assert host.fire("tool", **call, tool_use_id="a", tool_response=output) == ""
    assert "is down" in host.fire("tool", **call, tool_use_id="ab", tool_response=output)


def test_what_a_model_or_a_host_wrote_is_not_the_users(app, install):
    host = install()
    app.capture("We use pnpm, never npm.")
    assert host.prompt("<task-notification>\nUsed pnpm.\n</task-notification>") == ""
    assert host.prompt("<hook_context>pnpm</hook_context>\n\nHello there.") == ""
    task = "Check pnpm. Remember that our pears are green."
    assert "We use pnpm" in host.fire("prompt", prompt=task, agent_id="helper")
    assert "We use pnpm" in host.prompt("pnpm")
    assert app.count() == 1


@pytest.mark.parametrize(
    ("name", "tool", "given"),
    [
        ("claude-code", "TaskUpdate", {}),
        (
            "codex",
            "update_plan",
            {"plan": [{"step": "Water"}, {"step": "x", "status": "completed"}]},
        ),
        ("gemini", "write_todos", {"todos": [{"description": "Water", "status": "pending"}]}),
        ("copilot", "sql", {"query": "UPDATE todos SET status = 'done' WHERE id = 'a'"}),
    ],
)
def test_a_hosts_to_dos_reach_the_sessions_note(app, install, name, tool, given):
    tasks = {"1.json": '{"subject": "x", "status": "completed"}', "2.json": '{"subject": "Water"}'}
    write(Path.home() / ".claude/tasks/one", tasks)
    (session := Path.home() / ".copilot/session-state/one").mkdir(parents=True)
    with closing(sqlite3.connect(session / "session.db")) as database:
        database.execute("CREATE TABLE todos AS SELECT 'Water' AS title, 'pending' AS status")
    host = install(name)
    host.fire("tool", tool_name=tool, tool_input=given)
    host.stop()
    assert app.list(item_type="Session")[0].details["open_points"] == ["Water"]


def test_gemini_is_briefed_with_a_prompt_and_not_asked_before_each_request(app, install):
    host = install("gemini")
    app.capture("Never force-push.", pinned=True)
    assert "force-push" in host.prompt("hello")
    assert host.prompt("hello again") == ""
    for source in ("clear", "resume"):
        assert host.fire("start", source=source) == ""
        assert "force-push" in host.prompt("hello")
    entries = json.loads(Path(".gemini/settings.json").read_text())["hooks"]["PreCompress"]
    assert [each["matcher"] for each in entries] == ["manual"]


def test_the_pinned_rules_return_with_the_next_tool_after_a_compaction(app, install):
    host = install("copilot")
    app.capture("Never force-push.", pinned=True)
    host.start()
    host.fire("compact", trigger="auto")
    assert [bool(host.shell("ls")) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("shell", "folder", "expected"),
    [
        ("sh", "Ana", "C:/Users/Ana/terragraph.exe hook"),
        ("sh", "Ana Li", "'C:/Users/Ana Li/terragraph.exe' hook"),
        ("cmd", "Ana Li", '"C:/Users/Ana Li/terragraph.exe" hook'),
        ("powershell", "O'Hara", "& 'C:/Users/O''Hara/terragraph.exe' hook"),
    ],
)
def test_on_windows_the_command_suits_the_hosts_shell(monkeypatch, shell, folder, expected):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        command = as_command([f"C:\\Users\\{folder}\\terragraph.exe", "hook"], shell)
    assert command == expected


def test_cursors_root_on_windows_is_a_path():
    assert HostEvent(HOSTS["cursor"], {"workspace_roots": ["/c:/shop"]}).folder == "c:/shop"
