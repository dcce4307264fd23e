"""Plays each host's events to the commands that were installed. tests/hosts runs the real ones."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/hooks/terragraph.json",
    "cursor": ".cursor/hooks.json",
}
EVENTS = ("start", "prompt", "before", "tool", "stop", "compact", "end")
CLAUDE_NAMES = "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop PreCompact SessionEnd"
NAMES = {
    "claude-code": CLAUDE_NAMES,
    "codex": CLAUDE_NAMES,
    "copilot": CLAUDE_NAMES,
    "gemini": "SessionStart BeforeAgent BeforeTool AfterTool AfterAgent PreCompress SessionEnd",
    "cursor": "sessionStart beforeSubmitPrompt beforeShellExecution postToolUse stop preCompact "
    "sessionEnd",
}
# A busy test machine must not make a hook give up, except where that is the point.
PATIENT = "import terragraph.agents.hook as hook\nhook.DEADLINE_SECONDS = 60\n"
SHELLS = {"gemini": "run_shell_command", "cursor": "Shell"}


def _first(reply, *keys):
    return next((reply[key] for key in keys if key in reply), None)


class Host:
    def __init__(self, name, session="one"):
        self.name, self.session, self.folder, self.notice = name, session, Path.cwd(), None
        self.names = dict(zip(EVENTS, NAMES[name].split(), strict=True))
        self.decision = self.reason = None

    def fire(self, event, **data):
        """The text that reaches the model."""
        name = self.names.get(event, event)
        if self.name == "cursor":
            data |= {"conversation_id": self.session, "workspace_roots": [str(self.folder)]}
        else:
            data |= {"session_id": self.session, "cwd": str(self.folder)}
        entries = json.loads((self.folder / SETTINGS[self.name]).read_text())["hooks"][name]
        subject = data.get("tool_name") or data.get("source") or data.get("trigger") or ""
        if not (entries := [e for e in entries if re.fullmatch(e.get("matcher", ".*"), subject)]):
            return ""
        (handler,) = [each for entry in entries for each in entry.get("hooks", [entry])]
        request = json.dumps({"hook_event_name": name, **data})
        done = subprocess.run(
            handler["command"], shell=True, input=request, capture_output=True, text=True, cwd="/"
        )
        assert (done.returncode, done.stderr) == (0, "")
        reply = json.loads(done.stdout or "{}")
        output = reply.get("hookSpecificOutput", reply)
        assert output is reply or output["hookEventName"] == name
        assert (output is reply) == (self.name in ("copilot", "cursor")) or not any(
            key.startswith("additional") for key in output
        )
        self.decision = _first(output, "permissionDecision", "decision", "permission")
        self.reason = _first(output, "permissionDecisionReason", "reason", "user_message")
        assert self.decision in (("ask", "deny", None) if event == "before" else (None,))
        assert reply.get("continue", True)
        self.notice = reply.get("systemMessage")
        text = _first(output, "additionalContext", "additional_context") or ""
        assert len(text) <= 10_000
        return text

    def start(self):
        text = self.fire("start", source="startup")
        return self.prompt("hello") if self.name == "gemini" else text

    def prompt(self, text):
        return self.fire("prompt", prompt=text)

    def stop(self, reply="Done."):
        if self.name == "gemini":
            self.fire("compact", trigger="auto")
        assert self.fire("stop", last_assistant_message=reply) == ""

    def before_shell(self, command):
        return self.fire(
            "before", **({"command": command} if self.name == "cursor" else self._call(command))
        )

    def shell(self, command, error=None, effect=lambda: None):
        """What the model gets with the command's result. `effect` is what the command does."""
        before = self.before_shell(command)
        effect()
        return before + self._after_shell(command, error)

    def _call(self, command):
        return {"tool_name": SHELLS.get(self.name, "Bash"), "tool_input": {"command": command}}

    def _after_shell(self, command, error):
        call = self._call(command)
        if self.name == "copilot":
            output = f"{error}\n<shellId: 0 completed with exit code {int(bool(error))}>"
            return self.fire("tool", **call, tool_result={"text_result_for_llm": output})
        if error and self.name == "claude-code":
            return self.fire("PostToolUseFailure", **call, error=f"Exit code 1\n{error}")
        if error and self.name == "cursor":
            return self.fire("postToolUseFailure", **call, error_message=error)
        output = f"Output: {error}\nExit Code: 1" if error else "Output: ok"
        if self.name == "cursor":
            return self.fire("tool", **call, tool_output=json.dumps({"output": output}))
        return self.fire(
            "tool",
            **call,
            tool_response={"llmContent" if self.name == "gemini" else "stdout": output},
        )

    def edit(self, name):
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Update File: {name}\n*** End Patch"
            return self.fire("tool", tool_name="apply_patch", tool_input={"command": patch})
        tool = "write_file" if self.name == "gemini" else "Write"
        return self.fire("tool", tool_name=tool, tool_input={"file_path": str(self.folder / name)})

    def read(self, name):
        if self.name == "codex":
            return self.shell(f"cat {name}")
        call = {"tool_input": {"file_path": str(self.folder / name)}}
        call["tool_name"] = "read_file" if self.name == "gemini" else "Read"
        return self.fire("tool" if self.name in ("gemini", "cursor") else "before", **call)

    def compact(self):
        """What the model has by the time it answers the next prompt."""
        assert self.fire("compact", trigger="manual") == ""
        has_event = self.name in ("claude-code", "codex")
        return (self.fire("start", source="compact") if has_event else "") + self.prompt("thanks")


@pytest.fixture
def install(app, run, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(PATIENT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def installed(name="claude-code"):
        assert run("install", name).code == 0
        from conftest import commit_all

        commit_all(".")
        return Host(name)

    return installed


@pytest.fixture(params=NAMES)
def host(request, app, install, monkeypatch):
    """Each host in turn. Fails the test if a hook logged an error, or used Terraphim's folder."""
    monkeypatch.setenv("TERRAPHIM_DEFAULT_DATA_PATH", "pooled")
    yield install(request.param)
    assert not Path("pooled").exists()
    assert not any(entry.error for entry in app.hook_log(limit=99))
