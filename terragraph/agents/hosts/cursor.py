"""Cursor. It also runs the hooks in Claude Code's settings, with input of its own shape."""

import os
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    COMPACTING,
    END,
    HOOK_SECONDS,
    PROMPT,
    START,
    TOOL,
    TOOL_FAILED,
    TURN_END,
    Host,
    HostEvent,
    HostFile,
)


class Cursor(Host):
    name = "cursor"
    folder = ".cursor"
    events: ClassVar = {
        "sessionStart": START,
        "beforeSubmitPrompt": PROMPT,
        "postToolUse": TOOL,
        "postToolUseFailure": TOOL_FAILED,
        "stop": TURN_END,
        "preCompact": COMPACTING,
        "sessionEnd": END,
    }
    shell_tools = ("Shell", "Bash")
    edit_tools = ("Write", "StrReplace", "Edit")
    own_files = ("AGENTS.md", ".cursorrules", ".cursor/rules/*")
    double_start_seconds = 5

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        # It starts a user's servers outside the workspace.
        server = {**server, "args": [*server["args"], "--folder", "${workspaceFolder}"]}
        return [
            HostFile(os.path.join(folder, "hooks.json"), has_hooks=True),
            HostFile(os.path.join(folder, "mcp.json"), server=server),
        ]

    def hook_entry(self, kind: str, command: str) -> dict[str, Any]:
        return {"command": command, "timeout": HOOK_SECONDS}

    def hook_file_keys(self) -> dict[str, Any]:
        return {"version": 1}

    def claims(self, event_name: str) -> bool:
        return event_name in self.events

    def answer(self, event: HostEvent, text: str, notice: str) -> dict[str, Any]:
        carry_on = {"continue": True} if event.kind == PROMPT else {}
        return {**carry_on, "additional_context": text} if text else {}
