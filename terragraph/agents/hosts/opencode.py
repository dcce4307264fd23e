"""OpenCode. It has no hooks, so a plugin sends its events in Claude Code's shape."""

import os
from typing import Any

from terragraph.agents.hosts.host import ALWAYS, ON_REQUEST, TOOL, Host, HostFile
from terragraph.disk.files import read_text

_PLUGIN = os.path.join(os.path.dirname(__file__), "opencode.js")
_MAX_PLUGIN_BYTES = 100_000


class OpenCode(Host):
    name = "opencode"
    folder = ".opencode"
    shell_tools = ("bash",)
    edit_tools = ("write", "edit", "multiedit", "apply_patch")
    read_tools = ("read",)
    plan_tools = ("todowrite",)
    takes_text_before_tools = False
    servers_key = "mcp"
    approvals = "OpenCode asks for no approval, unless your own `permission` setting says so."
    own_files = (r"(AGENTS|CLAUDE)\.md",)
    loading_tools = ("read", "edit")

    def usual_folder(self) -> str:
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        return os.path.join(settings, "opencode")

    def when_loaded(self, path: str) -> str:
        preferred = os.path.join(os.path.dirname(path), "AGENTS.md")
        return ON_REQUEST if path != preferred and os.path.isfile(preferred) else ALWAYS

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        plugin = os.path.join(folder, "plugins", "terragraph.js")
        code = read_text(_PLUGIN, _MAX_PLUGIN_BYTES).replace("@TOOLS@", self.matchers(TOOL)[0])
        entry = {"type": "local", "command": [server["command"], *server["args"]]}
        # It would add this key itself, and then the file could not be restored.
        frame = {"$schema": "https://opencode.ai/config.json"}
        return [
            HostFile(plugin, template=code),
            HostFile(os.path.join(folder, "opencode.json"), server=entry, frame=frame),
        ]

    def server_launch(self, entry: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
        return list(entry["command"]), {**os.environ, **entry.get("environment", {})}
