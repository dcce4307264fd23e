"""Plays each host as its documentation describes it, running the commands that were installed."""

import json
import re
import subprocess
from pathlib import Path

SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
}
# Start, prompt, tool, end of turn, compaction, end.
CLAUDE_NAMES = "SessionStart UserPromptSubmit PostToolUse Stop PreCompact SessionEnd"
NAMES = {
    "claude-code": CLAUDE_NAMES,
    "codex": CLAUDE_NAMES,
    "gemini": "SessionStart BeforeAgent AfterTool AfterAgent PreCompress SessionEnd",
    "cursor": "sessionStart beforeSubmitPrompt postToolUse stop preCompact sessionEnd",
}
SHELLS = {"gemini": "run_shell_command", "cursor": "Shell"}


class Host:
    def __init__(self, name, session="one"):
        self.name, self.session, self.folder, self.notice = name, session, Path.cwd(), None
        self.names = dict(
            zip(
                ("start", "prompt", "tool", "stop", "compact", "end"),
                NAMES[name].split(),
                strict=True,
            )
        )

    def fire(self, event, **data):
        """The text that reaches the model."""
        name = self.names.get(event, event)
        if self.name == "cursor":
            data |= {"conversation_id": self.session, "workspace_roots": [str(self.folder)]}
        else:
            data |= {"session_id": self.session, "cwd": str(self.folder), "transcript_path": None}
        entries = json.loads((self.folder / SETTINGS[self.name]).read_text())["hooks"][name]
        (entry,) = [
            e for e in entries if re.fullmatch(e.get("matcher", ".*"), data.get("tool_name", ""))
        ]
        (handler,) = entry.get("hooks", [entry])
        request = json.dumps({"hook_event_name": name, **data})
        done = subprocess.run(
            handler["command"], shell=True, input=request, capture_output=True, text=True, cwd="/"
        )
        assert (done.returncode, done.stderr) == (0, "")
        reply = json.loads(done.stdout or "{}")
        assert "decision" not in reply
        assert reply.get("continue", True)
        self.notice = reply.get("systemMessage")
        if self.name == "cursor":
            return reply.get("additional_context", "")
        output = reply.get("hookSpecificOutput", {"hookEventName": name, "additionalContext": ""})
        assert output["hookEventName"] == name
        assert len(output["additionalContext"]) <= 10_000
        return output["additionalContext"]

    def start(self):
        return self.fire("start", source="startup")

    def prompt(self, text):
        return self.fire("prompt", prompt=text)

    def stop(self, reply="Done."):
        if self.name == "gemini":
            self.fire("compact", trigger="auto")
        assert self.fire("stop", last_assistant_message=reply) == ""

    def shell(self, command, error=None):
        call = {"tool_name": SHELLS.get(self.name, "Bash"), "tool_input": {"command": command}}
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

    def compact(self):
        """What the model has by the time it answers the next prompt."""
        assert self.fire("compact", trigger="manual") == ""
        has_event = self.name in ("claude-code", "codex")
        return (self.fire("start", source="compact") if has_event else "") + self.prompt("thanks")
