"""Run what was installed in each host, in the way that the host would."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from terragraph.agents.hook import PROBE
from terragraph.agents.host_files import hook_arguments, installed_hook, installed_server
from terragraph.agents.hosts import HOSTS
from terragraph.agents.hosts.host import Host, object_in
from terragraph.agents.sightings import last_call
from terragraph.agents.target import Target
from terragraph.disk.program import path_folders
from terragraph.handle import Terragraph
from terragraph.memories.doctor import Checkup, Finding
from terragraph.model.errors import TerragraphError

_PROBE_SECONDS = 30
_RECENT_ERRORS = 5
# File times come from a coarser clock.
_CLOCK_SLACK_SECONDS = 0.05
_HANDSHAKE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    },
}


def check_installations(memory: Terragraph) -> Checkup:
    """Run what was installed for this project and for the user, and report the hooks' errors."""
    checked, findings = [], []
    for target in (Target(memory, host, user) for host in HOSTS for user in (False, True)):
        if record := target.record():
            name = f"{target.host.name}, for {target.project or 'all your projects'}"
            checked.append(name)
            findings += [Finding("host", name, each) for each in _problems(memory, target, record)]
            notes = _notes(memory, target, record)
            findings += [Finding("host", name, each, is_past=True) for each in notes]
    errors = [entry for entry in memory.hook_log(limit=100) if entry.error][:_RECENT_ERRORS]
    findings += [
        Finding("hook", f"{e.event} at {e.at[:19]}Z", str(e.error), is_past=True) for e in errors
    ]
    return Checkup(tuple(dict.fromkeys(checked)), tuple(dict.fromkeys(findings)))


def _notes(memory: Terragraph, target: Target, record: dict[str, Any]) -> Iterator[str]:
    called = last_call(memory, target.host.name, target.project) or 0
    if called + _CLOCK_SLACK_SECONDS < record.get("changed_at", 0):
        approvals = target.host.approvals
        since = "not called terragraph since its hooks changed"
        yield f"The host has {since if called else 'never called terragraph'}. {approvals}"
    is_below = os.path.realpath(os.curdir).startswith(os.path.join(target.folder, ""))
    if is_below and target.subfolder_warning and not installed_hook(target.host, None):
        yield target.subfolder_warning


def _problems(memory: Terragraph, target: Target, record: dict[str, Any]) -> Iterator[str]:
    host, flag = target.host, "" if target.project else " --user"
    start, step = record["start"], f"Run `terragraph install {host.name}{flag}` again."
    try:
        for file, old in target.files(start, with_mcp=record["has_mcp"]):
            if file.add(old) != (old or ""):
                yield f"{file.path} no longer has what was installed. {step}"
    except TerragraphError as error:
        yield str(error)
    line = installed_hook(host, target.project)
    hook = _through_shell(host, line) if line else [*start, *hook_arguments(host, target.project)]
    stores = {"this command": memory.data_folder, "the hook": _store_of(hook, None, target.folder)}
    if not stores["the hook"]:
        yield f"The hook does not answer; `terragraph hook log` may say why. {step}"
    if entry := installed_server(host, target.project):
        command, environment = [""], dict(os.environ)
        with suppress(KeyError, TypeError):
            command, environment = host.server_launch(entry)
        if '"serverInfo"' not in _first_line(command, environment, _HANDSHAKE, target.folder):
            yield f"The MCP server does not answer. {step}"
        elif "mcp" in command:
            # Started as the server is, the hook finds the store that the server does.
            twin = [*command[: command.index("mcp")], "hook"]
            stores["the MCP server"] = _store_of(twin, environment, target.folder)
    if len(set(filter(None, stores.values()))) > 1:
        uses = "; ".join(f"{who} uses {store}" for who, store in stores.items() if store)
        yield f"They do not see the same memories: {uses}. {step}"


def _through_shell(host: Host, line: str) -> list[str] | str:
    if sys.platform != "win32":
        return ["sh", "-c", line]
    if host.windows_shell == "cmd":
        return f'cmd /d /s /c "{line}"'
    if host.windows_shell == "powershell":
        return ["powershell", "-NoProfile", "-Command", line]
    # The bash on PATH may be that of WSL.
    with_git = (each for each in path_folders() if os.path.isfile(os.path.join(each, "git.exe")))
    shells = (os.path.join(each, os.pardir, "bin", "sh.exe") for each in with_git)
    return [next(filter(os.path.isfile, shells), "sh"), "-c", line]


def _store_of(hook: list[str] | str, environment: dict[str, str] | None, folder: str) -> str:
    request = {"hook_event_name": PROBE, "cwd": folder}
    answer = object_in(_first_line(hook, environment, request, folder)).get(PROBE)
    return answer[0] if isinstance(answer, list) else ""


def _first_line(
    command: list[str] | str,
    environment: dict[str, str] | None,
    request: dict[str, Any],
    folder: str,
) -> str:
    """A server must keep its input until it has answered, and a hook must see the end of it."""
    options: dict[str, Any] = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "cwd": folder,
        "env": environment,
    }
    with suppress(OSError, TypeError), subprocess.Popen(command, **options) as process:
        assert process.stdin
        assert process.stdout
        (timer := threading.Timer(_PROBE_SECONDS, process.kill)).start()
        try:
            process.stdin.write(orjson.dumps(request) + b"\n")
            process.stdin.flush()
            if request is not _HANDSHAKE:
                process.stdin.close()
            return str(process.stdout.readline().decode(errors="replace"))
        finally:
            timer.cancel()
    return ""
