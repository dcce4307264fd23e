"""Codex."""

import os
import re
from typing import Any

from terragraph.agents.hosts.host import (
    ALWAYS,
    END,
    HOOK_SECONDS,
    ON_REQUEST,
    Host,
    HostEvent,
    HostFile,
    has_exit_code,
    text_in,
)

_END_SECONDS = 3
# It cuts its rule files off there.
_MAX_RULE_BYTES = 32 * 1024


class Codex(Host):
    name = "codex"
    folder = ".codex"
    folder_variable = "CODEX_HOME"
    # It spills over about 2,500 tokens, and ids take more tokens than prose.
    budget = 6_500
    tools = "Bash|apply_patch"
    shell_tools = ("Bash", "shell", "exec_command")
    own_files = (r"AGENTS(\.override)?\.md",)
    after_install = "Codex skips new hooks until you trust them: run /hooks in it."

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        return [
            HostFile(os.path.join(folder, "hooks.json"), has_hooks=True),
            HostFile(os.path.join(folder, "config.toml"), server=server),
        ]

    def when_loaded(self, path: str) -> str:
        override = os.path.join(os.path.dirname(path), "AGENTS.override.md")
        is_replaced = path != override and os.path.isfile(override)
        return ON_REQUEST if is_replaced or os.path.getsize(path) > _MAX_RULE_BYTES else ALWAYS

    def timeout(self, kind: str) -> int:
        return _END_SECONDS if kind == END else HOOK_SECONDS

    def shows_failure(self, output: str) -> bool:
        return has_exit_code(output)

    def edited_files(self, event: HostEvent) -> list[str]:
        if event.tool != "apply_patch":
            return []
        patch = text_in(event.input, "command", "patch", "input")
        return re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", patch)
