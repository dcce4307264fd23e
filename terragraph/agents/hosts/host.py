"""What a host's adapter provides, and the reading of events that the hosts have in common."""

import os
import re
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import orjson

from terragraph.disk.program import Shell, as_command

START, PROMPT, BEFORE_TOOL, TOOL, TOOL_FAILED = "start", "prompt", "before", "tool", "tool failed"
TURN_END, COMPACTING, SUBAGENT, END = "turn end", "compacting", "subagent", "end"
HOOK_SECONDS = 5
# When a host loads a file of rules.
ALWAYS, FOR_PATHS, ON_REQUEST = "always", "for paths", "on request"
# The MCP tools that change nothing, and so may run without approval.
READING_TOOLS = ("recall", "show", "commitments", "briefing")
_FRONT_MATTER_BYTES = 10_000
_FINISHED = ("completed", "done", "cancelled", "deleted")


class HostFile(NamedTuple):
    """One of a host's files, with our hooks, our MCP `server` entry, or a `template` of ours.

    A server entry goes into a JSON or a TOML file, as the name's ending says. `allowed` has the
    keys of a list of tools that need no approval, and our names for it. `frame` is what a JSON file
    needs besides.
    """

    path: str
    has_hooks: bool = False
    server: dict[str, Any] | None = None
    template: str | None = None
    allowed: tuple[tuple[str, str], list[str]] | None = None
    frame: dict[str, Any] | None = None


class Host:
    """An adapter. The defaults are Claude Code's conventions, which most hosts follow."""

    name: str
    # The name of its settings folder, and a variable that moves the user's own.
    folder: str
    folder_variable: str | None = None
    # A variable in which it names the project's folder.
    project_variable: str | None = None
    # The most bytes that it takes at once.
    budget = 9_900
    # Its names for events, and ours.
    events: ClassVar[dict[str, str]] = {
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PreToolUse": BEFORE_TOOL,
        "PostToolUse": TOOL,
        "Stop": TURN_END,
        "PreCompact": COMPACTING,
        "SubagentStart": SUBAGENT,
        "SessionEnd": END,
    }
    shell_tools: tuple[str, ...]
    edit_tools: tuple[str, ...]
    read_tools: tuple[str, ...] = ()
    plan_tools: tuple[str, ...] = ()
    # Whether text from these events reaches the model. If not, it goes with the next event.
    takes_text_at_start = takes_text_before_tools = True
    # Whether a hook can have it ask the user about a command.
    can_ask = False
    windows_shell: Shell = "powershell"
    servers_key = "mcpServers"
    # Whether it runs a project's hooks when it is started in a subfolder.
    finds_project_above = True
    # What it will ask the user, once terragraph is installed.
    approvals: str
    # Patterns of the rule files that it loads by itself, from its first folder and those above.
    own_files: tuple[str, ...]
    # By the end of these, it has also loaded the rule files that cover the tool's file.
    loading_tools: tuple[str, ...] = ()

    def user_folder(self) -> str:
        moved = os.environ.get(self.folder_variable or "")
        return os.path.abspath(moved) if moved else self.usual_folder()

    def usual_folder(self) -> str:
        return os.path.expanduser(f"~/{self.folder}")

    def loads(self, project_folder: str, file: str, *, start: str = "", tool: str = "") -> bool:
        """Whether it has this file of rules now. In doubt it has not, and is given the rules.

        `start` is the folder in which it was started, and `tool` the one that it has just used.
        """
        path = os.path.normpath(os.path.join(project_folder, file))
        own, top = _real_folder(self.user_folder()), _real_folder(project_folder)
        name = path.removeprefix(top)
        if path.startswith(own):
            name = f"{self.folder}/{path.removeprefix(own)}"
        found = re.fullmatch(f"(.*?/)??(?:{'|'.join(self.own_files)})", name.replace(os.sep, "/"))
        if not found or os.path.isabs(name) or not os.path.isfile(path):
            return False
        covered = os.path.join(top, found[1] or "").replace("/", os.sep)
        is_above = _real_folder(os.path.abspath(start or top)).startswith(covered)
        when = self.when_loaded(path)
        is_at_start = when == ALWAYS and (is_above or path.startswith(own))
        return is_at_start or (when != ON_REQUEST and tool in self.loading_tools)

    def when_loaded(self, path: str) -> str:
        return ALWAYS

    def files(self, folder: str, project: str | None, server: dict[str, Any]) -> list[HostFile]:
        """Those to install into. `folder` is its settings folder, the project's or the user's."""
        raise NotImplementedError

    def hook_entries(self, kind: str, command: str) -> list[dict[str, Any]]:
        handler = {"type": "command", "command": command, "timeout": self.timeout(kind)}
        groups = [{"matcher": each, "hooks": [handler]} for each in self.matchers(kind)]
        return groups or [{"hooks": [handler]}]

    def matchers(self, kind: str) -> list[str]:
        """Each run costs the user a process, so a hook runs only for the tools that need it."""
        early = self.takes_text_before_tools
        before, after = (*self.read_tools, *self.edit_tools), (*self.edit_tools, *self.plan_tools)
        others = {
            BEFORE_TOOL: before if early else (),
            TOOL: after if early else (*self.read_tools, *after),
            TOOL_FAILED: (),
        }
        return ["|".join((*self.shell_tools, *others[kind]))] if kind in others else []

    def timeout(self, kind: str) -> int:
        return HOOK_SECONDS

    def server_launch(self, entry: dict[str, Any]) -> tuple[list[str], dict[str, str]]:
        """The command and the environment with which it starts an MCP server."""
        return [entry["command"], *entry.get("args", ())], {**os.environ, **entry.get("env", {})}

    def claims(self, event_name: str) -> bool:
        """Whether this event is its own, though it came through another host's hook."""
        return False

    def is_real_compaction(self, event: "HostEvent") -> bool:
        return True

    def has_failed(self, event: "HostEvent", output: str) -> bool:
        """For a host whose event does not say so."""
        return False

    def files_named(self, event: "HostEvent") -> list[str]:
        if name := text_in(event.input, "file_path", "filePath", "notebook_path", "path"):
            return [name]
        given = event.data.get("tool_input")
        patch = text_in(event.input, "command", "patch", "patchText", "input") or str(given)
        return re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", patch)

    def plan(self, event: "HostEvent") -> object:
        """The whole to-do list, after one of `plan_tools`."""
        return event.input.get("todos", event.input.get("plan"))

    def answer(self, event: "HostEvent", text: str, notice: str, objection: str) -> dict[str, Any]:
        addition = {**without_blanks(additionalContext=text), **self.decision(objection)}
        specific = {"hookEventName": event.name, **addition} if addition else {}
        return without_blanks(hookSpecificOutput=specific, systemMessage=notice)

    def decision(self, objection: str) -> dict[str, str]:
        """With no objection there is none, since "allow" would skip the user's own approval."""
        verdict = "ask" if self.can_ask else "deny"
        decision = {"permissionDecision": verdict, "permissionDecisionReason": objection}
        return decision if objection else {}


class HostEvent:
    """One event's input. Hosts change their keys and types, so a wrong one reads as absent."""

    def __init__(self, host: Host, data: dict[str, Any]) -> None:
        self.name = text_in(data, "hook_event_name")
        self.host = host
        self.kind = self.host.events.get(self.name)
        names = "conversation_id", "parent_agent_id", "session_id"
        self.conversation = text_in(data, *names) or "unnamed"
        self.agent = text_in(data, "agent_id")
        self.source = text_in(data, "source")
        self.prompt = _typed_part(text_in(data, "prompt"))
        self.reply = text_in(data, "last_assistant_message", "prompt_response")
        roots = data.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        # Cursor writes a folder of Windows as /c:/Users.
        root = root[1:] if root[:1] + root[2:3] == "/:" else root
        self.folder = root or text_in(data, "cwd") or os.getcwd()
        self.data = data
        self.tool = text_in(data, "tool_name")
        self.input = object_in(data.get("tool_input"))

    def has_loaded(self, project_folder: str, file: str) -> bool:
        start = os.environ.get(self.host.project_variable or "") or self.folder
        tool = self.tool if self.kind in (BEFORE_TOOL, TOOL) else ""
        return self.host.loads(project_folder, file, start=start, tool=tool)

    def command(self) -> str | None:
        if self.tool in self.host.shell_tools:
            command, folder = (
                text_in(self.input, "command", "cmd"),
                text_in(self.input, "dir_path", "workdir"),
            )
            return f"{as_command(['cd', folder])} && {command}" if folder else command
        # Cursor has an event for commands alone.
        return None if self.tool else text_in(self.data, "command") or None

    def failure(self) -> str | None:
        """The tool's output, if it failed. Not every host has an event for that."""
        if self.kind == TOOL_FAILED:
            return (
                None
                if self.data.get("is_interrupt")
                else text_in(self.data, "error", "error_message")
            )
        raw = self.data.get(
            "tool_response", self.data.get("tool_output", self.data.get("tool_result"))
        )
        result = object_in(raw)
        keys = ("llmContent", "text_result_for_llm", "output", "stdout", "stderr")
        output = "\n".join(text_in(result, key) for key in keys) if result else str(raw or "")
        if error := result.get("error"):
            message = error if isinstance(error, str) else text_in(object_in(error), "message")
            return f"{output}\n{message}"
        has_failed = result.get("exit_code") or result.get("exitCode")
        return output if has_failed or self.host.has_failed(self, output) else None

    def files(self) -> list[str]:
        """Those that the tool reads or changes."""
        is_about_files = self.tool in (*self.host.read_tools, *self.host.edit_tools)
        names = self.host.files_named(self) if is_about_files else []
        return [os.path.join(self.folder, name) for name in names if name and "\0" not in name]

    def open_points(self) -> list[str] | None:
        plan = self.host.plan(self) if self.tool in self.host.plan_tools else None
        if not isinstance(plan, list):
            return None
        left = (each for each in map(object_in, plan) if each.get("status") not in _FINISHED)
        return [text_in(each, "content", "subject", "step", "description") for each in left]

    def identity(self) -> str:
        """The same for each hook that gets this event."""
        call = self.command() or self.input, self.data.get("tool_use_id")
        return repr((self.kind, self.source, self.agent, self.prompt, call))


def _typed_part(prompt: str) -> str:
    """Hosts also send their own notices as prompts, and put the text of hooks before one."""
    for tag in ("hook_context", "task-notification", "system_notification"):
        while prompt.lstrip().startswith(f"<{tag}>"):
            prompt = prompt.partition(f"</{tag}>")[2].lstrip() if tag == "hook_context" else ""
    return prompt


def without_blanks(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def text_in(data: dict[str, Any], *keys: str) -> str:
    return next((data[key] for key in keys if isinstance(data.get(key), str)), "")


def object_in(value: object) -> dict[str, Any]:
    """Cursor sends some objects as JSON in a string."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            return {}
    return value if isinstance(value, dict) else {}


@lru_cache(maxsize=8)
def _real_folder(path: str) -> str:
    return os.path.join(os.path.realpath(path), "")


def has_in_front_matter(path: str, pattern: str) -> bool:
    """A YAML parser would double the time that a hook takes."""
    with open(path, "rb") as file:
        start = file.read(_FRONT_MATTER_BYTES).decode("utf-8-sig", "replace").lstrip()
    block = start.partition("\n---")[0] if start.startswith("---") else ""
    return bool(re.search(pattern, block, re.MULTILINE))


def has_exit_code(output: str) -> bool:
    return bool(re.search(r"(?mi)^(?:exit code:?|process exited with code) -?[1-9]", output))
