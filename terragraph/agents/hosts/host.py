"""What a host's adapter provides, and the reading of events that the hosts have in common."""

import os
import re
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple

import orjson

START, PROMPT, TOOL, TOOL_FAILED = "start", "prompt", "tool", "tool failed"
TURN_END, COMPACTING, SUBAGENT, END = "turn end", "compacting", "subagent", "end"
HOOK_SECONDS = 5
# When a host loads a file of rules.
ALWAYS, FOR_PATHS, ON_REQUEST = "always", "for paths", "on request"
_FRONT_MATTER_BYTES = 10_000


class HostFile(NamedTuple):
    """One of a host's files, with our hooks, our MCP `server` entry, or a `template` of ours.

    A server entry goes into a JSON or a TOML file, as the name's ending says.
    """

    path: str
    has_hooks: bool = False
    server: dict[str, Any] | None = None
    template: str | None = None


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
        "PostToolUse": TOOL,
        "Stop": TURN_END,
        "PreCompact": COMPACTING,
        "SubagentStart": SUBAGENT,
        "SessionEnd": END,
    }
    # The tools after which the hook should run.
    tools: str
    shell_tools: tuple[str, ...] = ()
    edit_tools: tuple[str, ...] = ()
    # Patterns of the rule files that it loads by itself, from its first folder and those above.
    own_files: tuple[str, ...]
    # By the end of these, it has also loaded the rule files that cover the tool's file.
    loading_tools: tuple[str, ...] = ()
    # A second start within this time is the same one.
    double_start_seconds = 0
    after_install: str | None = None

    def user_folder(self) -> str:
        moved = os.environ.get(self.folder_variable or "")
        return os.path.abspath(moved) if moved else os.path.expanduser(f"~/{self.folder}")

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

    def hook_entry(self, kind: str, command: str) -> dict[str, Any]:
        matcher = {"matcher": self.tools} if kind in (TOOL, TOOL_FAILED) else {}
        handler = {"type": "command", "command": command, "timeout": self.timeout(kind)}
        return {**matcher, "hooks": [handler]}

    def timeout(self, kind: str) -> int:
        return HOOK_SECONDS

    def hook_file_keys(self) -> dict[str, Any]:
        """What a file needs besides its hooks."""
        return {}

    def claims(self, event_name: str) -> bool:
        """Whether this event is its own, though it came through another host's hook."""
        return False

    def is_real_compaction(self, event: "HostEvent") -> bool:
        return True

    def shows_failure(self, output: str) -> bool:
        """For a host that tells of a failed command only in its output."""
        return False

    def edited_files(self, event: "HostEvent") -> list[str]:
        is_edit = event.tool in self.edit_tools
        return [text_in(event.input, "file_path", "notebook_path", "path")] if is_edit else []

    def open_points(self, event: "HostEvent") -> list[str] | None:
        return None

    def answer(self, event: "HostEvent", text: str, notice: str) -> dict[str, Any]:
        addition = {"hookEventName": event.name, "additionalContext": text}
        return {
            **({"hookSpecificOutput": addition} if text else {}),
            **({"systemMessage": notice} if notice else {}),
        }


class HostEvent:
    """One event's input. Hosts change their keys and types, so a wrong one reads as absent."""

    def __init__(self, host: Host, data: dict[str, Any]) -> None:
        self.name = text_in(data, "hook_event_name")
        self.host = host
        self.kind = self.host.events.get(self.name)
        self.conversation = text_in(data, "conversation_id", "session_id") or "unnamed"
        self.agent = text_in(data, "agent_id")
        self.source = text_in(data, "source")
        self.prompt = text_in(data, "prompt")
        self.reply = text_in(data, "last_assistant_message", "prompt_response")
        roots = data.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        self.folder = root or text_in(data, "cwd") or os.getcwd()
        self.data = data
        self.tool = text_in(data, "tool_name")
        self.input = object_in(data.get("tool_input"))

    def has_loaded(self, project_folder: str, file: str) -> bool:
        start = os.environ.get(self.host.project_variable or "") or self.folder
        tool = self.tool if self.kind == TOOL else ""
        return self.host.loads(project_folder, file, start=start, tool=tool)

    def command(self) -> str | None:
        return text_in(self.input, "command", "cmd") if self.tool in self.host.shell_tools else None

    def failure(self) -> str | None:
        """The tool's output, if it failed. Not every host has an event for that."""
        if self.kind == TOOL_FAILED:
            return (
                None
                if self.data.get("is_interrupt")
                else text_in(self.data, "error", "error_message")
            )
        raw = self.data.get("tool_response", self.data.get("tool_output"))
        result = object_in(raw)
        keys = ("llmContent", "output", "stdout", "stderr")
        output = "\n".join(text_in(result, key) for key in keys) if result else str(raw or "")
        if error := result.get("error"):
            message = error if isinstance(error, str) else text_in(object_in(error), "message")
            return f"{output}\n{message}"
        has_failed = result.get("exit_code") or result.get("exitCode")
        return output if has_failed or self.host.shows_failure(output) else None

    def edited_files(self) -> list[str]:
        names = self.host.edited_files(self)
        return [os.path.join(self.folder, name) for name in names if name and "\0" not in name]

    def answer(self, text: str, notice: str) -> dict[str, Any]:
        return self.host.answer(self, text, notice)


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
