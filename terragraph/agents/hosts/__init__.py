"""The coding agents that terragraph can be installed in, with an adapter file for each."""

from terragraph.agents.hosts.claude_code import ClaudeCode
from terragraph.agents.hosts.codex import Codex
from terragraph.agents.hosts.copilot import Copilot
from terragraph.agents.hosts.cursor import Cursor
from terragraph.agents.hosts.gemini import Gemini
from terragraph.agents.hosts.opencode import OpenCode

HOSTS = {
    host.name: host for host in (ClaudeCode(), Codex(), Gemini(), Copilot(), OpenCode(), Cursor())
}
DEFAULT_HOST = ClaudeCode.name
PROJECT_VARIABLES = [host.project_variable for host in HOSTS.values() if host.project_variable]
