"""How each host names its events, shapes their input, and takes a reply."""

import os
import re
from fnmatch import fnmatch
from typing import Any, NamedTuple

import orjson

START, PROMPT, TOOL, TOOL_FAILED = "start", "prompt", "tool", "tool failed"
TURN_END, COMPACTING, SUBAGENT, END = "turn end", "compacting", "subagent", "end"

PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
_SHELL_TOOLS = ("Bash", "Shell", "shell", "exec_command", "run_shell_command", "PowerShell")
_EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit", "StrReplace", "write_file", "replace")
_PATCH_TOOL, _PLAN_TOOL = "apply_patch", "TodoWrite"


class Host(NamedTuple):
    """`events` maps the host's names to ours. `own_files` are the rule files that it loads."""

    name: str
    folder: str
    budget: int
    events: dict[str, str]
    tools: str
    own_files: tuple[str, ...]
    folder_variable: str | None = None

    def user_folder(self) -> str:
        moved = os.environ.get(self.folder_variable or "")
        return os.path.abspath(moved) if moved else os.path.expanduser(f"~/{self.folder}")

    def loads(self, project_folder: str, file: str) -> bool:
        """Whether the host reads this file by itself. Once it is deleted, it does not."""
        if not any(fnmatch(f"/{file}", f"*/{pattern}") for pattern in self.own_files):
            return False
        folders = (project_folder, self.user_folder())
        return any(os.path.isfile(os.path.join(folder, file)) for folder in folders)


_CLAUDE_EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PostToolUse": TOOL,
    "Stop": TURN_END,
    "PreCompact": COMPACTING,
    "SubagentStart": SUBAGENT,
    "SessionEnd": END,
}
CLAUDE_CODE = Host(
    "claude-code",
    ".claude",
    9_900,
    {**_CLAUDE_EVENTS, "PostToolUseFailure": TOOL_FAILED},
    "Bash|Edit|Write|MultiEdit|NotebookEdit|TodoWrite",
    ("CLAUDE.md", "CLAUDE.local.md", ".claude/rules/*"),
    "CLAUDE_CONFIG_DIR",
)
# Codex spills over about 2,500 tokens, and ids take more tokens than prose.
CODEX = Host(
    "codex", ".codex", 6_500, _CLAUDE_EVENTS, "Bash|apply_patch", ("AGENTS.md",), "CODEX_HOME"
)
GEMINI = Host(
    "gemini",
    ".gemini",
    9_900,
    {
        "SessionStart": START,
        "BeforeAgent": PROMPT,
        "AfterTool": TOOL,
        "AfterAgent": TURN_END,
        "PreCompress": COMPACTING,
        "SessionEnd": END,
    },
    "run_shell_command|write_file|replace",
    ("GEMINI.md",),
)
CURSOR = Host(
    "cursor",
    ".cursor",
    9_900,
    {
        "sessionStart": START,
        "beforeSubmitPrompt": PROMPT,
        "postToolUse": TOOL,
        "postToolUseFailure": TOOL_FAILED,
        "stop": TURN_END,
        "preCompact": COMPACTING,
        "sessionEnd": END,
    },
    "Shell|Write|StrReplace",
    ("AGENTS.md", ".cursorrules", ".cursor/rules/*"),
)
HOSTS = {host.name: host for host in (CLAUDE_CODE, CODEX, GEMINI, CURSOR)}


class HostEvent:
    """One event's input. Hosts change their keys and types, so a wrong one reads as absent."""

    def __init__(self, host: Host, data: dict[str, Any]) -> None:
        self.name = _text(data, "hook_event_name")
        # Cursor also runs the hooks in Claude Code's settings, with input of its own shape.
        self.host = CURSOR if self.name in CURSOR.events else host
        self.kind = self.host.events.get(self.name)
        self.conversation = _text(data, "conversation_id", "session_id") or "unnamed"
        self.agent = _text(data, "agent_id")
        self.source = _text(data, "source")
        self.prompt = _text(data, "prompt")
        self.reply = _text(data, "last_assistant_message", "prompt_response")
        roots = data.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        self.folder = root or _text(data, "cwd") or os.getcwd()
        # Gemini announces an automatic compaction before it has decided whether one is needed.
        self.is_real_compaction = self.host is not GEMINI or _text(data, "trigger") == "manual"
        self._data = data
        self._tool = _text(data, "tool_name")
        self._input = _object(data.get("tool_input"))

    def command(self) -> str | None:
        return _text(self._input, "command", "cmd") if self._tool in _SHELL_TOOLS else None

    def failure(self) -> str | None:
        """The tool's output, if it failed. Only two hosts have an event for that."""
        if self.kind == TOOL_FAILED:
            return (
                None
                if self._data.get("is_interrupt")
                else _text(self._data, "error", "error_message")
            )
        raw = self._data.get("tool_response", self._data.get("tool_output"))
        result = _object(raw)
        keys = ("llmContent", "output", "stdout", "stderr")
        output = "\n".join(_text(result, key) for key in keys) if result else str(raw or "")
        if error := result.get("error"):
            return (
                f"{output}\n{error if isinstance(error, str) else _text(_object(error), 'message')}"
            )
        has_failed = result.get("exit_code") or result.get("exitCode")
        if self.host in (CODEX, GEMINI) and not has_failed:
            has_failed = re.search(
                r"(?mi)^(?:exit code:?|process exited with code) -?[1-9]", output
            )
        return output if has_failed else None

    def edited_files(self) -> list[str]:
        names = []
        if self._tool in _EDIT_TOOLS:
            names = [_text(self._input, "file_path", "notebook_path", "path")]
        elif self._tool == _PATCH_TOOL:
            patch = _text(self._input, "command", "patch", "input")
            names = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", patch)
        return [os.path.join(self.folder, name) for name in names if name and "\0" not in name]

    def open_points(self) -> list[str] | None:
        todos = self._input.get("todos") if self._tool == _PLAN_TOOL else None
        if not isinstance(todos, list):
            return None
        return [_text(t, "content") for t in map(_object, todos) if t.get("status") != "completed"]

    def answer(self, text: str, notice: str) -> dict[str, Any]:
        if self.host is CURSOR:
            carry_on = {"continue": True} if self.kind == PROMPT else {}
            return {**carry_on, "additional_context": text} if text else {}
        context = {"hookEventName": self.name, "additionalContext": text}
        return {
            **({"hookSpecificOutput": context} if text else {}),
            **({"systemMessage": notice} if notice else {}),
        }


def _text(data: dict[str, Any], *keys: str) -> str:
    return next((data[key] for key in keys if isinstance(data.get(key), str)), "")


def _object(value: object) -> dict[str, Any]:
    """Cursor sends some objects as JSON in a string."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = orjson.loads(value)
        except orjson.JSONDecodeError:
            return {}
    return value if isinstance(value, dict) else {}
