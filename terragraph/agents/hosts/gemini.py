"""Gemini CLI."""

import os
from typing import Any, ClassVar

from terragraph.agents.hosts.host import (
    COMPACTING,
    END,
    HOOK_SECONDS,
    PROMPT,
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
        "AfterTool": TOOL,
        "AfterAgent": TURN_END,
        "PreCompress": COMPACTING,
        "SessionEnd": END,
    }
    tools = "run_shell_command|write_file|replace"
    shell_tools = ("run_shell_command",)
    edit_tools = ("write_file", "replace")
    own_files = (r"GEMINI\.md",)

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        return [HostFile(os.path.join(folder, "settings.json"), has_hooks=True, server=server)]

    def timeout(self, kind: str) -> int:
        """In milliseconds."""
        return 1_000 * HOOK_SECONDS

    def is_real_compaction(self, event: HostEvent) -> bool:
        """It announces an automatic compaction before it has decided whether one is needed."""
        return text_in(event.data, "trigger") == "manual"

    def shows_failure(self, output: str) -> bool:
        return has_exit_code(output)
