"""How to start this installation from another program, whose PATH is seldom the user's."""

import os
import re
import sys
from collections.abc import Mapping
from typing import IO, Any, Literal, TypeAlias

Shell: TypeAlias = Literal["sh", "cmd", "powershell"]


def program(root: str | None) -> list[str]:
    """`root` is an isolated data root."""
    name = "terragraph.exe" if sys.platform == "win32" else "terragraph"
    folder = os.path.dirname(sys.executable)
    # Outside a virtual environment, Windows keeps scripts one folder down.
    places = (os.path.join(folder, name), os.path.join(folder, "Scripts", name))
    script = next(filter(os.path.isfile, places), None)
    start = [script] if script else [sys.executable, "-P", "-m", "terragraph"]
    return [*start, *(["--data", root] if root else [])]


def path_folders(environment: Mapping[str, str] | None = None) -> list[str]:
    """Where to look for a program. Never the working folder, which may be a stranger's clone."""
    folders = (each.strip('"') for each in os.get_exec_path(environment))
    return list(filter(os.path.isabs, folders))


def as_command(words: list[str], on_windows: Shell = "sh") -> str:
    """Every shell of Windows takes forward slashes, while Git Bash would eat backslashes."""
    shell = on_windows if sys.platform == "win32" else "sh"
    if sys.platform == "win32":
        words = [word.replace("\\", "/") for word in words]
    quoted = [word if re.fullmatch(r"[\w./:-]+", word) else _quoted(word, shell) for word in words]
    # PowerShell reads a quoted first word as text, unless it is told to run it.
    return "& " * (shell == "powershell" and quoted[0] != words[0]) + " ".join(quoted)


def _quoted(word: str, shell: Shell) -> str:
    if shell == "cmd":
        return f'"{word}"'
    if shell == "powershell":
        return "'" + re.sub("['‘’]", r"\g<0>\g<0>", word) + "'"
    import shlex

    return shlex.quote(word)


def start_detached(
    arguments: list[str], stdin: IO[bytes] | None = None, folder: str | None = None
) -> None:
    """Run terragraph so that it outlives this process, and the terminal of its host."""
    import subprocess

    apart: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        # With no console at all, each git that it starts would flash a window.
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    subprocess.Popen(
        [sys.executable, "-P", "-m", "terragraph", *arguments],
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=folder,
        **apart,
    )
