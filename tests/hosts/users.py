"""A new user of each host: a scratch home, a repository, and how the host names its tools."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from host_simulator import PATIENT
from hosts.model import Call, Model

PROJECT = Path(__file__).parents[2]
PROGRAMS = PROJECT / "build" / "hosts" / "node_modules" / ".bin"
TERRAGRAPH = Path(sys.executable).with_name("terragraph")
KEY = "not-a-real-key"
_SECONDS = 240


class Turn(NamedTuple):
    """`requests[n]` is all that the model had when it chose its move `n`."""

    requests: list[str]
    subagent_requests: list[str]
    shown: str


class User:
    def __init__(self, folder):
        if [name for _, name in socket.if_nameindex()] != ["lo"] or "HOME" in os.environ:
            raise RuntimeError("A host runs only offline, with no environment: `make test-hosts`.")
        self.home, self.project, self.model = folder / "home", folder / "shop", Model()
        (folder / "tmp").mkdir(parents=True)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "XDG_DATA_HOME": str(folder / "moved data"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "NO_COLOR": "1",
            "PYTHONPATH": str(folder / "patience"),
        }
        write(folder / "patience" / "sitecustomize.py", PATIENT)
        write(self.home / ".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
        write(self.project / "db" / "old.sql", "select 0;\n")
        self.run("sh", "-c", "git init -q -b main && git add . && git commit -qm Start")
        self.set_up()

    def approve(self):
        """Record the answers that a user would give to the host's questions."""

    def find_tools(self):
        """The moves that a model needs before it can call an MCP tool."""
        return []

    def run(self, *command, folder=None, check=True):
        # A process that outlives the host would keep a pipe open.
        with tempfile.TemporaryFile("w+") as output:
            process = subprocess.Popen(
                command,
                cwd=folder or self.project,
                env={**self.environment, "PWD": str(folder or self.project)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                process.wait(_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
            output.seek(0)
            shown = output.read()
        assert not check or process.wait() == 0, shown
        return shown

    def terragraph(self, *arguments, **options):
        return self.run(TERRAGRAPH, *arguments, **options)

    def memories(self, *filters):
        listed = self.terragraph("memory", "list", "--json", *filters)
        return [each["content"] for each in json.loads(listed)["items"]]

    def says(self, prompt, *moves, resume=False, task=None, folder=None, approving=True):
        self.model.expect(prompt, moves, task)
        shown = self.run(*self.command(prompt, resume, approving), folder=folder)
        return Turn(self.model.received, self.model.received_by_subagent, shown)

    def compacts(self):
        """A turn in which the conversation gets too long, and is summarised."""
        full = self.shell("true")._replace(tokens=990_000)
        return self.says("Carry on.", full, self.shell("ls"), self.shell("ls"), resume=True)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class ClaudeCode(User):
    name = "claude-code"

    def set_up(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        }

    def approve(self):
        projects = {
            str(self.project): {
                "hasTrustDialogAccepted": True,
                "enabledMcpjsonServers": ["terragraph"],
            }
        }
        path = self.home / ".claude.json"
        write(
            path, {**json.loads(path.read_text() if path.exists() else "{}"), "projects": projects}
        )

    def command(self, prompt, resume, approving):
        allowed = "Bash,Write,Edit,mcp__terragraph" if approving else "Bash"
        options = ["--permission-mode", "manual", "--allowedTools", allowed]
        return [PROGRAMS / "claude", "--print", prompt, *options, *["--continue"] * resume]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def read(self, name):
        return Call("Read", {"file_path": str(self.project / name)})

    def create(self, name):
        return Call("Write", {"file_path": str(self.project / name), "content": "x\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp__terragraph__{name}", arguments)

    def find_tools(self):
        return [Call("ToolSearch", {"query": "+terragraph", "max_results": 20})]

    def plan(self, done, left):
        tasks = [Call("TaskCreate", {"subject": each, "description": "-"}) for each in (done, left)]
        return [*tasks, Call("TaskUpdate", {"taskId": "1", "status": "completed"})]

    def delegate(self, task):
        agent = {"subagent_type": "general-purpose", "run_in_background": False}
        return [Call("Agent", {**agent, "description": "help", "prompt": task})]


class Codex(User):
    name = "codex"

    def set_up(self):
        self.environment["MOCK_KEY"] = KEY
        write(
            self.home / ".codex" / "config.toml",
            'model = "gpt-5.5"\nmodel_provider = "mock"\nweb_search = "disabled"\n'
            "features = { apps = false, plugins = false, daemon_auto_start = false }\n"
            "analytics.enabled = false\ntools.update_plan.enabled = true\n"
            f'[model_providers.mock]\nname = "mock"\nbase_url = "{self.model.url}"\n'
            'env_key = "MOCK_KEY"\n'
            f'[projects."{self.project}"]\ntrust_level = "trusted"\n',
        )

    def command(self, prompt, resume, approving):
        sandbox = "danger-full-access" if approving else "read-only"
        options = ["--sandbox", sandbox, "--dangerously-bypass-hook-trust"]
        return [PROGRAMS / "codex", "exec", *options, *["resume", "--last"] * resume, prompt]

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "login": False})

    def read(self, name):
        return self.shell(f"sed -n 1,200p {name}")

    def create(self, name):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+x\n*** End Patch\n")

    def tool(self, name, **arguments):
        return Call(name, arguments, "mcp__terragraph")

    def find_tools(self):
        # It does not wait for the server to start.
        return [lambda: time.sleep(5) or self.shell("true")]

    def plan(self, done, left):
        steps = [{"step": done, "status": "completed"}, {"step": left, "status": "pending"}]
        return [Call("update_plan", {"plan": steps})]

    def delegate(self, task):
        return [Call("spawn_agent", {"message": task}, "multi_agent_v1"), self.shell("sleep 5")]


class Gemini(User):
    name = "gemini"

    def set_up(self):
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": KEY}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "model": {"name": "gemini-2.5-pro"},
        }
        write(self.home / ".gemini" / "settings.json", settings)

    def approve(self):
        write(self.home / ".gemini" / "trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def command(self, prompt, resume, approving):
        options = [*["--yolo"] * approving, *["--resume", "latest"] * resume]
        return [PROGRAMS / "gemini", *options, "--prompt", prompt]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def read(self, name):
        return Call("read_file", {"file_path": name})

    def create(self, name):
        return Call("write_file", {"file_path": name, "content": "x\n"})

    def tool(self, name, **arguments):
        return Call(f"mcp_terragraph_{name}", arguments)

    def plan(self, done, left):
        states = {done: "completed", left: "pending"}
        todos = [{"description": each, "status": states[each]} for each in states]
        return [Call("write_todos", {"todos": todos})]


class Copilot(User):
    name = "copilot"

    def set_up(self):
        self.environment |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": self.model.url,
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "claude-sonnet-4.5",
        }

    def approve(self):
        write(self.home / ".copilot" / "config.json", {"trustedFolders": [str(self.project)]})

    def command(self, prompt, resume, approving):
        options = [
            *["--allow-all-tools", "--allow-all-paths"] * approving,
            *["--continue"] * resume,
        ]
        return [PROGRAMS / "copilot", *options, "--prompt", prompt]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run"})

    def read(self, name):
        return Call("view", {"path": str(self.project / name)})

    def create(self, name):
        return Call("create", {"path": str(self.project / name), "file_text": "x\n"})

    def tool(self, name, **arguments):
        return Call(f"terragraph-{name}", arguments)

    def compacts(self):
        self.says("/compact", resume=True)
        return self.says("Carry on.", resume=True)

    def plan(self, done, left):
        rows = f"('a', '{done}', 'done'), ('b', '{left}', 'pending')"
        query = f"INSERT INTO todos (id, title, status) VALUES {rows}"
        return [Call("sql", {"description": "plan", "query": query})]

    def delegate(self, task):
        agent = {"agent_type": "general-purpose", "name": "helper", "mode": "sync"}
        return [Call("task", {**agent, "description": "help", "prompt": task})]


class OpenCode(User):
    name = "opencode"

    def set_up(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": KEY},
            "models": {"mock": {"limit": {"context": 200_000, "output": 8_000}}},
        }
        settings = {"provider": {"mock": provider}, "model": "mock/mock", "autoupdate": False}
        self.environment |= {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            # It would otherwise wait for a package that no plugin here needs.
            "npm_config_offline": "true",
        }

    def command(self, prompt, resume, approving):
        return [PROGRAMS / "opencode", "run", *["--continue"] * resume, prompt]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run"})

    def read(self, name):
        return Call("read", {"filePath": str(self.project / name)})

    def create(self, name):
        return Call("write", {"filePath": str(self.project / name), "content": "x\n"})

    def tool(self, name, **arguments):
        return Call(f"terragraph_{name}", arguments)

    def plan(self, done, left):
        states = {done: "completed", left: "pending"}
        todos = [{"content": each, "status": states[each], "priority": "low"} for each in states]
        return [Call("todowrite", {"todos": todos})]

    def delegate(self, task):
        return [Call("task", {"subagent_type": "general", "description": "help", "prompt": task})]


USERS = (ClaudeCode, Codex, Gemini, Copilot, OpenCode)
