"""Claude Code."""

import os
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    ALWAYS,
    FOR_PATHS,
    TOOL_FAILED,
    Host,
    HostEvent,
    HostFile,
    has_in_front_matter,
    object_in,
    text_in,
)

_COMMAND_FILE = """---
description: Show, list, add, forget or refresh saved memories
argument-hint: show ID | list | add TEXT | forget ID | refresh
---
{mark}
The user typed `/terragraph` with the words below. Run the one matching command in the shell, with
each value quoted as a single argument, and report what it prints.

- `show ID`: `{program} memory show ID`
- `list`, or no words: `{program} memory list`
- `add TEXT`: `{program} memory capture`, with TEXT on standard input, word for word
- `forget ID`: `{program} memory forget ID`. If they describe a memory and give no id, find it with
  `{program} memory retrieve`, and have them confirm it first: forgetting cannot be undone
- `refresh`: `{program} memory briefing`, which replaces the saved notes that you were given earlier

The words: $ARGUMENTS
"""
_GUIDANCE_FILE = """{mark}
# Saving to terragraph

Relevant memories reach you by themselves. Save one with the `remember` tool when a later
conversation would otherwise have to be told again: a preference, a correction, a decision and its
reason, a pitfall and its fix, or who owns what. Save one fact at a time, in the user's own words,
and name the concepts and other wordings that someone would ask with.

Do not save what the code or git already shows, the progress of the task in hand, or any secret.
When a memory turns out to be wrong, `revise` or `retire` it instead of saving a contradiction.
"""


class ClaudeCode(Host):
    name = "claude-code"
    folder = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    project_variable = "CLAUDE_PROJECT_DIR"
    events: ClassVar = {**Host.events, "PostToolUseFailure": TOOL_FAILED}
    tools = "Bash|Edit|Write|MultiEdit|NotebookEdit|TodoWrite"
    shell_tools = ("Bash", "PowerShell")
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")
    own_files = (r"(\.claude/)?CLAUDE\.md", r"CLAUDE\.local\.md", r"\.claude/rules/.+\.md")
    # It must read a file before it edits it, but not before it writes a new one.
    loading_tools = ("Edit", "MultiEdit", "NotebookEdit")

    def when_loaded(self, path: str) -> str:
        return FOR_PATHS if has_in_front_matter(path, "^paths:") else ALWAYS

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        beside = folder if os.environ.get(self.folder_variable) else os.path.dirname(folder)
        servers = (
            os.path.join(project, ".mcp.json") if project else os.path.join(beside, ".claude.json")
        )
        return [
            HostFile(os.path.join(folder, "settings.json"), has_hooks=True),
            HostFile(servers, server={"type": "stdio", **server}),
            HostFile(os.path.join(folder, "commands", "terragraph.md"), template=_COMMAND_FILE),
            HostFile(os.path.join(folder, "rules", "terragraph.md"), template=_GUIDANCE_FILE),
        ]

    def open_points(self, event: HostEvent) -> list[str] | None:
        todos = event.input.get("todos") if event.tool == "TodoWrite" else None
        if not isinstance(todos, list):
            return None
        return [
            text_in(t, "content") for t in map(object_in, todos) if t.get("status") != "completed"
        ]
