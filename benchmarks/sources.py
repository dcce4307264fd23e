"""Time the start hook with followed sources, beside the same memories without any.

Each folder's Markdown files are imported as the rule files of one project.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import FLOOR, Piped, interleaved, report, run

TERRAGRAPH = Path(sys.executable).with_name("terragraph")


def project(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)
    names = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "HOME")
    return ["env", "-C", folder, *(f"{name}={folder}-home" for name in names), TERRAGRAPH]


def start(terragraph, folder, change=None):
    def command(number):
        if change:
            change.write_text(f"- Use port {number} for staging.\n")
        event = {"hook_event_name": "SessionStart", "session_id": str(number), "cwd": str(folder)}
        return Piped([*terragraph, "hook", "--host", "codex"], json.dumps(event))

    return command


def measure(notes, work, rounds):
    followed, plain = project(work / "followed"), project(work / "plain")
    shutil.copytree(notes, rules := work / "followed" / ".claude" / "rules")
    seconds = run([*followed, "memory", "import", "."])[0]
    run([*followed, "memory", "export", "--output", work / "export.json"])
    rows = json.loads((work / "export.json").read_bytes())["memory_items"]
    fields = [{key: row[key] for key in ("content", "title", "item_type", "paths")} for row in rows]
    (work / "rows.json").write_text(json.dumps(fields))
    for step in (["memory", "import", work / "rows.json"], ["memory", "status"]):
        run([*plain, *step])
    report(len(rows), f"import of {len(list(rules.iterdir()))} files", [seconds])
    for name, change in (("unchanged sources", None), ("a changed source", rules / "port.md")):
        commands = {
            "floor": lambda number: FLOOR,
            "plain": start(plain, work / "plain"),
            "followed": start(followed, work / "followed", change),
        }
        times = {key: each[0] for key, each in interleaved(commands, rounds).items()}
        report(len(rows), f"start hook, {name}", times.pop("followed"), **times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=31)
    options = parser.parse_args()
    for folder in options.folders:
        with tempfile.TemporaryDirectory() as work:
            measure(folder, Path(work).resolve(), options.rounds)


if __name__ == "__main__":
    main()
