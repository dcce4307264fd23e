"""Cursor. It also runs the hooks in Claude Code's settings, with input of its own shape."""

import os
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    ALWAYS,
    BEFORE_TOOL,
    COMPACTING,
    END,
    FOR_PATHS,
    HOOK_SECONDS,
    ON_REQUEST,
    PROMPT,
    START,
    TOOL,
    TOOL_FAILED,
    TURN_END,
    Host,
    HostEvent,
    HostFile,
    has_in_front_matter,
)


class Cursor(Host):
    name = "cursor"
    folder = ".cursor"
    events: ClassVar = {
        "sessionStart": START,
        "beforeSubmitPrompt": PROMPT,
        "beforeShellExecution": BEFORE_TOOL,
        "postToolUse": TOOL,
        "postToolUseFailure": TOOL_FAILED,
        "stop": TURN_END,
        "preCompact": COMPACTING,
        "sessionEnd": END,
    }
    shell_tools = ("Shell", "Bash")
    edit_tools = ("Write", "StrReplace", "Edit")
    read_tools = ("Read",)
    plan_tools = ("TodoWrite",)
    takes_text_before_tools = False
    can_ask = True
    approvals = "Cursor will ask you to enable the MCP server, and then before each of its tools."
    own_files = (r"AGENTS\.md", r"\.cursorrules", r"\.cursor/rules/.+\.mdc")
    loading_tools = ("Read", "StrReplace", "Edit")

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        # It starts a user's servers outside the workspace.
        server = {**server, "args": [*server["args"], "--folder", "${workspaceFolder}"]}
        return [
            HostFile(os.path.join(folder, "hooks.json"), has_hooks=True, frame={"version": 1}),
            HostFile(os.path.join(folder, "mcp.json"), server=server),
        ]

    def when_loaded(self, path: str) -> str:
        if not path.endswith(".mdc") or has_in_front_matter(path, r"^alwaysApply: *(?i:true)"):
            return ALWAYS
        return FOR_PATHS if has_in_front_matter(path, r"^globs:(?: *\S|\s+- )") else ON_REQUEST

    def hook_entries(self, kind: str, command: str) -> list[dict[str, Any]]:
        return [{"command": command, "timeout": HOOK_SECONDS}]

    def claims(self, event_name: str) -> bool:
        return event_name in self.events

    def answer(self, event: HostEvent, text: str, notice: str, objection: str) -> dict[str, Any]:
        if objection:
            return {"permission": "ask", "user_message": objection, "agent_message": objection}
        carry_on = {"continue": True} if event.kind == PROMPT else {}
        return {**carry_on, "additional_context": text} if text else {}
