"""Gemini CLI."""

import os
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    BEFORE_TOOL,
    COMPACTING,
    END,
    HOOK_SECONDS,
    PROMPT,
    READING_TOOLS,
    START,
    TOOL,
    TURN_END,
    Host,
    HostEvent,
    HostFile,
    has_exit_code,
    text_in,
)


class Gemini(Host):
    name = "gemini"
    folder = ".gemini"
    project_variable = "GEMINI_PROJECT_DIR"
    events: ClassVar = {
        "SessionStart": START,
        "BeforeAgent": PROMPT,
        "BeforeTool": BEFORE_TOOL,
        "AfterTool": TOOL,
        "AfterAgent": TURN_END,
        "PreCompress": COMPACTING,
        "SessionEnd": END,
    }
    shell_tools = ("run_shell_command",)
    edit_tools = ("write_file", "replace")
    read_tools = ("read_file",)
    plan_tools = ("write_todos",)
    # It discards the start's text after /clear, and headless it loses the first prompt with it.
    takes_text_at_start = takes_text_before_tools = False
    # Headless, it would wait for ever for an answer, and a hook cannot tell that it is headless.
    can_ask = False
    finds_project_above = False
    approvals = (
        "Gemini CLI will ask you to trust the folder, and before each tool that saves or changes a "
        "memory. With --prompt it cannot ask, and offers only the tools that read."
    )
    own_files = (r"GEMINI\.md",)

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        allowed = ("tools", "allowed"), [f"mcp_terragraph_{name}" for name in READING_TOOLS]
        path = os.path.join(folder, "settings.json")
        return [HostFile(path, has_hooks=True, server=server, allowed=allowed)]

    def matchers(self, kind: str) -> list[str]:
        """A first prompt starts a conversation anyway, and "auto" comes before every request."""
        return {START: ["resume", "clear"], COMPACTING: ["manual"]}.get(kind) or super().matchers(
            kind
        )

    def timeout(self, kind: str) -> int:
        """In milliseconds."""
        return 1_000 * HOOK_SECONDS

    def is_real_compaction(self, event: HostEvent) -> bool:
        """It announces an automatic compaction before it has decided whether one is needed."""
        return text_in(event.data, "trigger") == "manual"

    def has_failed(self, event: HostEvent, output: str) -> bool:
        return has_exit_code(output)

    def answer(self, event: HostEvent, text: str, notice: str, objection: str) -> dict[str, Any]:
        if objection:
            return {"decision": "deny", "reason": objection}
        return super().answer(event, text, notice, "")
