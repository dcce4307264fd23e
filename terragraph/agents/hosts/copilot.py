"""GitHub Copilot CLI. It also runs the hooks in Claude Code's settings, and reads its own reply."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    SUBAGENT,
    TOOL_FAILED,
    Host,
    HostEvent,
    HostFile,
    text_in,
    without_blanks,
)


class Copilot(Host):
    name = "copilot"
    folder = ".github"
    folder_variable = "COPILOT_HOME"
    project_variable = "COPILOT_PROJECT_DIR"
    # A subagent's first prompt is its start. Under these names, tools have Claude Code's too.
    events: ClassVar = {
        **{name: kind for name, kind in Host.events.items() if kind != SUBAGENT},
        "PostToolUseFailure": TOOL_FAILED,
    }
    shell_tools = ("Bash", "PowerShell")
    edit_tools = ("Write", "Edit")
    read_tools = ("Read",)
    plan_tools = ("sql",)
    can_ask = True
    approvals = (
        "Copilot will ask you to trust the folder, and before each tool that saves or changes a "
        "memory."
    )
    own_files = (r"(AGENTS|CLAUDE|GEMINI)\.md", r"\.github/copilot-instructions\.md")

    def usual_folder(self) -> str:
        return os.path.expanduser("~/.copilot")

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        hooks = os.path.join(folder, "hooks", "terragraph.json")
        servers = os.path.join(folder, "mcp.json" if project else "mcp-config.json")
        return [
            HostFile(hooks, has_hooks=True, frame={"version": 1}),
            HostFile(servers, server={"type": "stdio", **server, "tools": ["*"]}),
        ]

    def claims(self, event_name: str) -> bool:
        return self.project_variable in os.environ

    def has_failed(self, event: HostEvent, output: str) -> bool:
        return bool(re.search(r"with exit code -?[1-9]\d*>\s*$", output[-200:]))

    def plan(self, event: HostEvent) -> object:
        """The model keeps it in a table of the session's database."""
        session = os.path.basename(event.conversation)
        path = os.path.join(self.user_folder(), "session-state", session, "session.db")
        if "todos" in text_in(event.input, "query").lower() and os.path.isfile(path):
            with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=0.1)) as database:
                rows = database.execute("SELECT title, status FROM todos ORDER BY rowid")
                return [{"content": title, "status": status} for title, status in rows]
        return None

    def answer(self, event: HostEvent, text: str, notice: str, objection: str) -> dict[str, Any]:
        return {**without_blanks(additionalContext=text), **self.decision(objection)}
