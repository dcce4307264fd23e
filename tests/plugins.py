"""Write the Claude Code plugin and the Gemini extension from the hosts' adapters."""

import json
from importlib.metadata import metadata
from pathlib import Path

from terragraph.agents.hosts import HOSTS

PROJECT = Path(__file__).parent.parent


def _hooks(name):
    host, command = HOSTS[name], f"terragraph hook --host {name} --via plugin"
    return {"hooks": {e: host.hook_entries(kind, command) for e, kind in host.events.items()}}


def files():
    package = metadata("terragraph-memory")
    about = {"name": "terragraph", "version": package["Version"], "description": package["Summary"]}
    owner = {"name": "terragraph"}
    # Gemini prefers a server of the same name in its settings, while Claude Code starts both.
    server = {"command": "terragraph", "args": ["mcp"]}
    yielding = {**server, "args": ["mcp", "--unless-installed", "claude-code"]}
    contents = {
        ".claude-plugin/marketplace.json": {
            "name": "terragraph",
            "description": about["description"],
            "owner": owner,
            "plugins": [{**about, "source": "./plugins/claude-code"}],
        },
        "plugins/claude-code/.claude-plugin/plugin.json": {
            **about,
            "author": owner,
            "license": "MIT",
            "mcpServers": {"terragraph": yielding},
        },
        "plugins/claude-code/hooks/hooks.json": _hooks("claude-code"),
        "plugins/gemini/gemini-extension.json": {**about, "mcpServers": {"terragraph": server}},
        "plugins/gemini/hooks/hooks.json": _hooks("gemini"),
    }
    return {PROJECT / name: json.dumps(each, indent=2) + "\n" for name, each in contents.items()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
