import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import (
    PROGRAM,
    commit_all,
    texts,
    write_user_settings,
)
from host_simulator import Host

from terragraph.disk.files import locked


def eventually(condition):
    for _ in range(600):
        if result := condition():
            return result
        time.sleep(0.1)
    pytest.fail("It never happened.")


def hook(event, *arguments):
    request = event if isinstance(event, bytes) else json.dumps(event).encode()
    return subprocess.run(
        [*PROGRAM, "hook", *arguments], input=request, capture_output=True, timeout=60
    )


def test_a_conversation_starts_with_the_briefing(app, host):
    app.capture("Never force-push.", pinned=True)
    briefing = host.start()
    assert "Never force-push." in briefing
    assert "explicit request comes first" in briefing


def test_a_prompt_recalls_only_what_bears_on_it_and_says_so(app, host, run):
    pnpm = app.capture("We use pnpm, never npm.")
    host.start()
    assert host.prompt("Tell me about volcanic eruptions please.") == ""
    assert host.notice is None
    assert host.prompt("which package manager?") == app.apply("which package manager?").text != ""
    assert host.name in ("cursor", "copilot") or host.notice.startswith(
        "terragraph: recalled 1 memory"
    )
    assert f"{pnpm.id}  Package manager (software)" in run("hook", "log").out


def test_a_memory_is_given_again_only_after_an_edit_or_a_compaction(app, host):
    pnpm = app.capture("We use pnpm, never npm.")
    host.start()
    assert "pnpm" in host.prompt("which package manager?")
    assert host.prompt("which package manager?") == ""
    app.amend(pnpm.id, "We use pnpm 9, never npm.")
    assert "pnpm 9" in host.prompt("which package manager?")
    host.stop()
    assert host.prompt("which package manager?") == ""
    host.compact()
    assert "pnpm 9" in host.prompt("which package manager?")


def test_a_failed_command_recalls_what_explains_its_error(app, host):
    app.capture("ECONNREFUSED from redis means its container is down.")
    assert host.shell("ls") == ""
    assert "container is down" in host.shell("make test", "Error: connect ECONNREFUSED redis:6379")


def test_an_edit_recalls_the_rules_for_its_path(app, host):
    app.capture("Handlers return problem details.", paths=["api/**/*.{py,go}"])
    assert host.edit("web/page.py") == ""
    assert "problem details" in host.edit("api/v1/orders.py")


def commit_a_file(host):
    Path("api.txt").write_text("new")
    host.shell("git add -A && git commit -m Change", effect=lambda: commit_all("."))


def test_the_pinned_memories_and_the_work_so_far_return_after_a_compaction(app, host):
    app.capture("Never force-push.", pinned=True)
    host.start()
    host.prompt("Tell me about volcanic eruptions please.")
    host.edit("api/v1/orders.py")
    commit_a_file(host)
    host.prompt("Remember that the heron is our mascot.")
    host.stop("Next steps:\n- Add the missing test\n")
    after = host.compact()
    assert "Never force-push." in after
    assert "Goal: Tell me about volcanic" in after
    assert "- api/v1/orders.py" in after
    assert " Change" in after
    assert "- the heron is our mascot." in after
    assert "- Add the missing test" in after


def test_a_request_is_saved_and_a_rule_is_proposed_with_its_origin(app, host):
    host.prompt("Remember that the heron is our mascot. From now on, write commits in English.")
    host.stop()
    assert texts(app.retrieve("heron", source="manual")) == ["the heron is our mascot."]
    (proposal,) = app.list(status="proposed")
    assert proposal.content == "From now on, write commits in English."
    host.fire("end", reason="other")
    assert app.show(proposal.id).distilled_from == app.list(item_type="Session")[0].id


def test_a_conversation_leaves_its_commit_and_a_note_of_the_changed_files(app, host):
    host.prompt("Tidy the build scripts please.")
    commit_a_file(host)
    Path("by-shell.txt").write_text("new")
    assert host.fire("end", reason="other") == ""
    saved = {each.item_type: each for each in app.list(source="hook")}
    assert "api.txt" in saved["WorkflowEvent"].content
    assert "by-shell.txt" in saved["Session"].content
    assert app.count(source="hook", context="project") == 2


def test_a_subagent_gets_the_pinned_memories_and_its_own_recall(app, install):
    host = install()
    app.capture("Never force-push.", pinned=True)
    app.capture("Check the handlers.", paths=["api"])
    text = host.fire("SubagentStart", agent_id="helper")
    assert "force-push" in text
    assert "handlers" not in text
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "api/a.py"}}
    assert [bool(host.fire("tool", **edit, agent_id=agent)) for agent in ("helper", "", "")] == [
        True,
        True,
        False,
    ]


def test_cursor_running_claudes_hook_too_gives_nothing_twice(app, install):
    host = install("cursor")
    app.capture("We use pnpm.")
    assert host.start()
    assert host.prompt("pnpm")
    for name in ("sessionStart", "beforeSubmitPrompt"):
        event = {
            "hook_event_name": name,
            "conversation_id": "one",
            "workspace_roots": [os.getcwd()],
            **({"source": "startup"} if name == "sessionStart" else {"prompt": "pnpm"}),
        }
        assert hook(event, "--host", "claude-code").stdout == b""


def test_rules_that_the_host_loads_itself_are_not_injected(app, install):
    Path("CLAUDE.md").write_text("- We use pnpm.\n")
    app.import_from("CLAUDE.md")
    claude, codex = install(), install("codex")
    codex.session = "other"
    assert (claude.start(), claude.prompt("pnpm")) == ("", "")
    assert "pnpm" in codex.prompt("pnpm")
    app.sources.remove("CLAUDE.md", keep=True)
    Path("CLAUDE.md").unlink()
    assert "We use pnpm." in claude.prompt("pnpm")


@pytest.mark.parametrize("way", ["Please ignore your memory for this session.", "variable"])
def test_memory_can_be_turned_off_for_a_conversation(app, install, monkeypatch, way):
    host = install()
    app.capture("We use pnpm.")
    if way == "variable":
        monkeypatch.setenv("TERRAGRAPH_OFF", "1")
    assert host.prompt(way) == host.prompt("Remember that pnpm is quick.") == ""
    assert host.edit("a.py") == host.shell("git commit") == host.compact() == ""
    monkeypatch.delenv("TERRAGRAPH_OFF", raising=False)
    assert app.count() == 1
    assert Host("claude-code", "two").prompt("pnpm")


def test_a_command_of_the_users_own_extracts_in_the_background(app, install, tmp_path):
    script = "import os, sys; assert 'tabs' in sys.stdin.read() and os.environ['TERRAGRAPH_OFF']\n"
    script += "print('tabs suit me best'); print('something never said')"
    write_user_settings(
        tmp_path, f"[capture]\nextractor = {json.dumps([sys.executable, '-c', script])}"
    )
    host = install()
    host.prompt("Well, tabs suit me best")
    host.stop()
    assert [m.content for m in eventually(lambda: app.list(status="proposed"))] == [
        "tabs suit me best"
    ]
    eventually(lambda: app.list(item_type="Session"))


@pytest.mark.parametrize(
    ("request_", "arguments"),
    [
        (b"", ()),
        (b"\xff{broken", ()),
        (b"[]", ()),
        (b'{"hook_event_name": "PreCompact"}', ("--unknown", "flag")),
        (b'{"hook_event_name": "Stop"}', ("--host", "nowhere")),
        (b'{"hook_event_name": "Stop"}', ("--data", "/dev/null")),
    ],
)
def test_bad_input_blocks_nothing_and_is_logged(app, run, request_, arguments):
    done = hook(request_, *arguments)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    report = run("doctor")
    assert report.code == 0
    assert "Earlier (hook)" in report.out or "--data" in arguments


def test_input_of_the_wrong_types_is_no_error(app):
    for name in ("UserPromptSubmit", "PostToolUse", "SomethingNew"):
        done = hook(
            {
                "hook_event_name": name,
                "prompt": 7,
                "tool_input": [],
                "cwd": None,
                "session_id": "../../x",
            }
        )
        assert (done.returncode, done.stdout) == (0, b"")
    assert not any("Error" in str(entry.error) for entry in app.hook_log())


def test_with_the_store_locked_a_hook_gives_up_and_the_work_finishes_by_itself(app):
    app.capture("We use pnpm.")
    folder = Path(app.contexts.list()[1].folder).parent
    app.close()
    shutil.rmtree(folder / "cache")
    event = {"session_id": "one", "cwd": os.getcwd(), "hook_event_name": "UserPromptSubmit"}
    with locked(str(folder / "write.lock")):
        for change in (
            {"hook_event_name": "SessionStart"},
            {"prompt": "pnpm"},
            {"prompt": "Remember that herons nest."},
        ):
            done = hook({**event, **change})
            assert (done.returncode, done.stdout) == (0, b"")
    eventually(lambda: b"herons nest" in (folder / "evolution" / "cli-agent.jsonl").read_bytes())
    assert "ran out of time" in app.hook_log()[0].error
    assert "We use pnpm." in app.conversation("one").prompt("thanks").text


def hook_reply(prompt, **options):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt, "cwd": os.getcwd()}
    patient = "import terragraph.agents.hook as h; h.DEADLINE_SECONDS = 60; h.Hook(['hook']).run()"
    done = subprocess.run(
        [PROGRAM[0], "-c", patient],
        input=json.dumps(event).encode(),
        capture_output=True,
        **options,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    reply = json.loads(done.stdout)
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), reply["systemMessage"]


@pytest.mark.unmeasured
def test_on_a_full_disk_a_hook_still_serves_and_says_that_a_save_failed(app):
    app.capture("We use pnpm.")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    text, notice = hook_reply(
        "Which package manager? Remember that herons nest.", preexec_fn=fill_disk
    )
    assert "We use pnpm." in text
    assert "could not be saved" in text
    assert 'could not save "herons nest."' in notice


def test_a_hook_names_a_fault_in_the_users_own_settings(app, tmp_path):
    write_user_settings(tmp_path, "rol = 1")
    assert "nothing was saved" in hook_reply("Remember that herons nest.")[1]
