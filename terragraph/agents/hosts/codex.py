"""Codex."""

import os
from contextlib import suppress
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
    object_in,
    text_in,
)
from terragraph.store.location import ROOT_VARIABLES
from terragraph.store.settings import EXPERIMENTAL_VARIABLE

_END_SECONDS = 3
# It cuts its rule files off there.
_MAX_RULE_BYTES = 32 * 1024
_TRANSCRIPT_END_BYTES = 4_000_000
# An MCP server gets these variables, and otherwise only those that its entry lists.
_ALWAYS_PASSED = (
    "HOME USER LOGNAME PATH SHELL LANG TMPDIR TZ "
    "SYSTEMROOT COMSPEC PATHEXT USERNAME USERPROFILE APPDATA LOCALAPPDATA TEMP TMP"
).split()
_OUR_VARIABLES = [
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", ROOT_VARIABLES[0], EXPERIMENTAL_VARIABLE),
    *("TERRAGRAPH_AUTHOR", "TERRAGRAPH_MODEL", "TERRAPHIM_SETTINGS_PATH"),
]


class Codex(Host):
    name = "codex"
    folder = ".codex"
    folder_variable = "CODEX_HOME"
    # It spills over about 2,500 tokens, and ids take more tokens than prose.
    budget = 6_500
    shell_tools = ("Bash", "shell", "exec_command")
    edit_tools = ("apply_patch",)
    plan_tools = ("update_plan",)
    windows_shell = "cmd"
    servers_key = "mcp_servers"
    own_files = (r"AGENTS(\.override)?\.md",)
    approvals = (
        "Codex will ask you to trust the folder and the hooks. Until you do, with /hooks, it skips "
        "them without a word. It asks before a tool takes a memory out of use."
    )

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        return [
            HostFile(os.path.join(folder, "hooks.json"), has_hooks=True),
            HostFile(
                os.path.join(folder, "config.toml"), server={**server, "env_vars": _OUR_VARIABLES}
            ),
        ]

    def server_launch(self, entry: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
        names = [*_ALWAYS_PASSED, *entry.get("env_vars", ())]
        passed = {name: value for name, value in os.environ.items() if name in names}
        return super().server_launch(entry)[0], {**passed, **entry.get("env", {})}

    def when_loaded(self, path: str) -> str:
        override = os.path.join(os.path.dirname(path), "AGENTS.override.md")
        is_replaced = path != override and os.path.isfile(override)
        return ON_REQUEST if is_replaced or os.path.getsize(path) > _MAX_RULE_BYTES else ALWAYS

    def timeout(self, kind: str) -> int:
        return _END_SECONDS if kind == END else HOOK_SECONDS

    def has_failed(self, event: HostEvent, output: str) -> bool:
        """The event has only the command's output. Its exit code is in the transcript."""
        call = text_in(event.data, "tool_use_id")
        with (
            suppress(OSError, ValueError),
            open(text_in(event.data, "transcript_path"), "rb") as file,
        ):
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TRANSCRIPT_END_BYTES))
            for line in reversed(file.read().split(b"\n")):
                if call.encode() in line and b'"exit_code"' in line:
                    payload = object_in(object_in(line.decode()).get("payload"))
                    if (item := object_in(payload.get("item"))).get("id") == call:
                        return bool(item.get("exit_code"))
        return has_exit_code(output)
