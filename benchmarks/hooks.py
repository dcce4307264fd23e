"""Time each hook as a fresh process, in a git project under the default role.

usage: hooks.py MEMORIES... [--rounds N]

Each of MEMORIES is a file or folder that `memory import` takes, and gets a project of its own.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from sources import project
from timing import FLOOR, Piped, interleaved, report, run

RULES = [
    ["Never deploy the zeppelin on a Friday."],
    ["Each migration is reversible.", "--path", "db/*.sql"],
    ["Never scuttle the zeppelin.", "--guard", "zeppelin scuttle"],
]
PROMPTS = ["How do I run the tests?", "Rename the config loader.", "Why does the build fail?"]


def shell(name, command, **more):
    return {
        "hook_event_name": name,
        "tool_name": "Bash",
        "tool_input": {"command": command},
        **more,
    }


def on_file(name, tool, path):
    return {"hook_event_name": name, "tool_name": tool, "tool_input": {"file_path": path}}


def events(number):
    """One conversation, in order."""
    return {
        "start": {"hook_event_name": "SessionStart"},
        "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": PROMPTS[number % len(PROMPTS)]},
        "before a routine command, silent": shell("PreToolUse", "git status && ls -la"),
        "before an unknown command, silent": shell("PreToolUse", f"frob{number} twiddle --gently"),
        "before a file, silent": on_file("PreToolUse", "Read", "notes.txt"),
        "before a command, with a rule": shell("PreToolUse", "zeppelin deploy"),
        "before that command again, silent": shell("PreToolUse", "zeppelin deploy"),
        "before a common command": shell("PreToolUse", "git push origin main"),
        "before a common command again, silent": shell("PreToolUse", "git push origin main"),
        "before a file, with a rule": on_file("PreToolUse", "Read", "db/1.sql"),
        "before that file again, silent": on_file("PreToolUse", "Edit", "db/1.sql"),
        "a guard": shell("PreToolUse", "zeppelin scuttle"),
        "after an edit": on_file("PostToolUse", "Edit", "db/1.sql"),
        "after a command": shell("PostToolUse", "ls"),
        "after a failure": shell("PostToolUseFailure", "make", error="No rule to make target."),
        "subagent": {"hook_event_name": "SubagentStart", "agent_id": "helper"},
        "end of a turn": {"hook_event_name": "Stop"},
        "end": {"hook_event_name": "SessionEnd"},
    }


def measure(memories, folder, rounds):
    terragraph = project(folder)
    (folder / "db").mkdir()
    steps = [["memory", "import", memories], *(["memory", "capture", *rule] for rule in RULES)]
    for step in (*steps, ["init"], ["memory", "retrieve", "zeppelin"]):
        run([*terragraph, *step])

    def reply(*arguments):
        return json.loads(subprocess.check_output([*terragraph, "--json", *arguments]))

    def hook(name):
        def command(number):
            event = {**events(number)[name], "session_id": str(number), "cwd": str(folder)}
            return Piped([*terragraph, "hook"], json.dumps(event))

        return command

    size = reply("memory", "list", "--limit", "1")["total"]
    results = interleaved({"floor": lambda n: FLOOR, **{n: hook(n) for n in events(0)}}, rounds)
    floor = results.pop("floor")[0]
    for name, (seconds, _) in results.items():
        report(size, name, seconds, floor=floor)
    failed = sum(bool(each["error"]) for each in reply("hook", "log", "--limit", "999")["entries"])
    print(f"{size:>9,}  hooks that failed or ran out of time: {failed}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memories", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    for each in options.memories:
        with tempfile.TemporaryDirectory() as work:
            measure(each.resolve(), Path(work) / "project", options.rounds)
