"""Claude Code."""

import os
from contextlib import suppress
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    ALWAYS,
    FOR_PATHS,
    READING_TOOLS,
    TOOL_FAILED,
    Host,
    HostEvent,
    HostFile,
    has_in_front_matter,
    object_in,
)

_COMMAND_FILE = """---
description: Show, list, add, forget or refresh saved memories
argument-hint: show ID | list | add TEXT | forget ID | refresh
---
@MARK@
The user typed `/terragraph` with the words below. Run the one matching command in the shell, with
each value quoted as a single argument, and report what it prints.

- `show ID`: `@PROGRAM@ memory show ID`
- `list`, or no words: `@PROGRAM@ memory list`
- `add TEXT`: `@PROGRAM@ memory capture`, with TEXT on standard input, word for word
- `forget ID`: `@PROGRAM@ memory forget ID`. If they describe a memory and give no id, find it with
  `@PROGRAM@ memory retrieve`, and have them confirm it first: forgetting cannot be undone
- `refresh`: `@PROGRAM@ memory briefing`, which replaces the saved notes that you were given earlier

The words: $ARGUMENTS
"""
_GUIDANCE_FILE = """@MARK@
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
    shell_tools = ("Bash", "PowerShell")
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")
    read_tools = ("Read",)
    plan_tools = ("TodoWrite", "TaskCreate", "TaskUpdate")
    can_ask = True
    windows_shell = "sh"
    finds_project_above = False
    approvals = (
        "Claude Code will ask you to trust the folder and to use the MCP server, where the default "
        "answer is no. It then asks before each tool that saves or changes a memory."
    )
    own_files = (r"(\.claude/)?CLAUDE\.md", r"CLAUDE\.local\.md", r"\.claude/rules/.+\.md")
    # It must read a file before it edits it, but not before it writes a new one.
    loading_tools = ("Read", "Edit", "MultiEdit", "NotebookEdit")

    def when_loaded(self, path: str) -> str:
        return FOR_PATHS if has_in_front_matter(path, "^paths:") else ALWAYS

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        beside = folder if os.environ.get(self.folder_variable) else os.path.dirname(folder)
        servers = (
            os.path.join(project, ".mcp.json") if project else os.path.join(beside, ".claude.json")
        )
        allowed = ("permissions", "allow"), [f"mcp__terragraph__{name}" for name in READING_TOOLS]
        return [
            HostFile(os.path.join(folder, "settings.json"), has_hooks=True, allowed=allowed),
            HostFile(servers, server={"type": "stdio", **server}),
            HostFile(os.path.join(folder, "commands", "terragraph.md"), template=_COMMAND_FILE),
            HostFile(os.path.join(folder, "rules", "terragraph.md"), template=_GUIDANCE_FILE),
        ]

    def plan(self, event: HostEvent) -> object:
        """A task tool tells of one task, and the whole list is in a file for each."""
        if event.tool == "TodoWrite":
            return super().plan(event)
        name = os.environ.get("CLAUDE_CODE_TASK_LIST_ID") or event.conversation
        folder, tasks = os.path.join(self.user_folder(), "tasks", os.path.basename(name)), []
        with suppress(OSError, ValueError):
            for file in sorted(os.listdir(folder), key=lambda each: (len(each), each)):
                if file.endswith(".json"):
                    with open(os.path.join(folder, file), encoding="utf-8") as task:
                        tasks.append(object_in(task.read()))
            return tasks
        return None
