#!/usr/bin/env python3
"""Show that a lesson outlives the process that saved it, and is found through a role's concepts.

Every command runs as a fresh process in a new folder. Each one's output is kept there, with a
verification.json. The exit status is not 0 if a check fails.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent
ROLES = {"Brief Reviewer": "brief", "Finance Reviewer": "finance"}
PROVENANCE = "harbour"
WORD_THAT_IS_NO_CONCEPT = "intact"
SECONDS_PER_COMMAND = 120


class CheckFailedError(Exception):
    pass


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise CheckFailedError(otherwise)


def prepare(folder: Path) -> None:
    shutil.copytree(PROJECT / "fixtures" / "harbour", folder / "fixture")
    roles = {}
    for name, short in ROLES.items():
        shutil.copytree(PROJECT / "roles" / f"{short}-reviewer", folder / "roles" / short)
        concepts = {"input_type": "markdown", "path": f"roles/{short}"}
        graph = {"automata_path": None, "knowledge_graph_local": concepts}
        roles[name] = {"name": name, "shortname": short, "kg": graph}
    config = {"default_role": "Brief Reviewer", "selected_role": "Brief Reviewer", "roles": roles}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    (folder / "settings").mkdir()
    (folder / "settings" / "settings.toml").write_text('role_config = "../config.json"\n')


class Agent:
    """The program under test."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.command = command
        self.folder = folder
        self.runs: list[dict[str, object]] = []
        (folder / "commands").mkdir()

    def run(self, *arguments: str, store: str = "data") -> Any:
        command = [*self.command, "--config", "../config.json", "--format", "json", "memory"]
        environment = {
            name: value for name, value in os.environ.items() if name != "TERRAGRAPH_DATA"
        }
        environment["TERRAPHIM_DEFAULT_DATA_PATH"] = str(self.folder / store)
        environment["TERRAPHIM_SETTINGS_PATH"] = str(self.folder / "settings")
        done = subprocess.run(
            [*command, *arguments],
            cwd=self.folder / "fixture",
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS_PER_COMMAND,
        )
        name = f"commands/{len(self.runs) + 1:02}-{arguments[0]}"
        (self.folder / f"{name}.stdout").write_bytes(done.stdout)
        (self.folder / f"{name}.stderr").write_bytes(done.stderr)
        self.runs.append({"command": done.args, "exit_code": done.returncode, "output": name})
        require(done.returncode == 0, f"{arguments[0]} exited with {done.returncode}; see {name}.*")
        return json.loads(done.stdout)


class Trial:
    """The checks, in the order in which they must run."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.lesson = (agent.folder / "fixture" / "lesson.md").read_bytes().decode()
        self.memory_id = ""

    def checks(self) -> dict[str, Callable[[], None]]:
        return {
            "the store starts empty": lambda: self.finds_nothing(self.agent.run("list")),
            "show returns the lesson exactly": self.capture_and_show,
            "list finds it": lambda: self.holds_lesson(self.agent.run("list")["items"]),
            "export holds it exactly": self.export,
            "'validate brief' under Brief Reviewer returns it": self.retrieve_lesson,
            "'volcanic eruption' returns nothing": lambda: self.is_silent("volcanic eruption"),
            "Finance Reviewer returns nothing": lambda: self.is_silent(role="Finance Reviewer"),
            "a second, empty store returns nothing": lambda: self.is_silent(store="other-data"),
            "apply previews it": self.apply,
            "a word of the lesson that is no concept returns nothing": self.no_lexical_fallback,
        }

    def capture_and_show(self) -> None:
        saved = self.agent.run("capture", "--file", "lesson.md", "--provenance-tag", PROVENANCE)
        self.memory_id = saved["memory_id"]
        self.holds_lesson([self.agent.run("show", self.memory_id)["memory_item"]])

    def export(self) -> None:
        self.holds_lesson(self.agent.run("export", "--format", "json")["memory_items"])

    def retrieve_lesson(self) -> None:
        items = self.retrieve()["items"]
        self.holds_lesson(items)
        require(f"provenance:{PROVENANCE}" in items[0]["tags"], "the provenance is missing")
        concepts = [concept.casefold() for concept in items[0]["matched_concepts"]]
        require("brief validation" in concepts, "Brief validation is not a matched concept")

    def apply(self) -> None:
        prompt = "Please validate brief.md before we send it."
        preview = self.agent.run("apply", "--role", "Brief Reviewer", "--prompt", prompt)
        require(preview["retrieved_items"] == 1, "it does not retrieve just the lesson")
        require(self.lesson in preview["context"], "the preview does not hold the lesson exactly")

    def no_lexical_fallback(self) -> None:
        require(WORD_THAT_IS_NO_CONCEPT in self.lesson, "the word is not in the lesson")
        self.is_silent(WORD_THAT_IS_NO_CONCEPT)

    def retrieve(
        self, query: str = "validate brief", role: str = "Brief Reviewer", store: str = "data"
    ) -> Any:
        return self.agent.run("retrieve", query, "--role", role, store=store)

    def is_silent(self, query: str = "validate brief", **where: str) -> None:
        self.finds_nothing(self.retrieve(query, **where))

    def finds_nothing(self, reply: Any) -> None:
        require(reply["items"] == [] and reply["count"] == 0, "it returned a memory")

    def holds_lesson(self, items: Any) -> None:
        require([item["id"] for item in items] == [self.memory_id], "it is not just the lesson")
        require(items[0]["content"] == self.lesson, "the text differs from lesson.md")


def verify(agent: Agent) -> bool:
    results = []
    for name, check in Trial(agent).checks().items():
        detail = None
        try:
            check()
        except (CheckFailedError, OSError, subprocess.TimeoutExpired) as failure:
            detail = str(failure)
        except (LookupError, TypeError, ValueError, AttributeError) as failure:
            detail = f"the reply is not the expected JSON ({failure!r})"
        results.append({"name": name, "passed": detail is None, "detail": detail})
        print(f"FAIL  {name}: {detail}" if detail else f"ok    {name}")
    passed = sum(result["passed"] is True for result in results)
    report = {"passed": passed == len(results), "checks": results, "commands": agent.runs}
    (agent.folder / "verification.json").write_text(json.dumps(report, indent=2) + "\n")
    print(f"{passed} of {len(results)} checks passed. The evidence is in {agent.folder}")
    return passed == len(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--agent", metavar="PATH", help="the executable under test")
    parser.add_argument("--prepare-only", action="store_true", help="write the files, run nothing")
    options = parser.parse_args()
    command = [sys.executable, "-m", "terragraph"]
    if options.agent:
        found = shutil.which(options.agent) or shutil.which(os.path.abspath(options.agent))
        command = [os.path.abspath(found or parser.error(f"{options.agent} is not an executable"))]
    folder = (options.output or Path(tempfile.mkdtemp(prefix="terragraph-"))).resolve()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        parser.error(f"{folder} is not an empty folder; name a new one")
    try:
        prepare(folder)
    except OSError as error:
        parser.error(f"cannot write to {folder}: {error}")
    if options.prepare_only:
        print(f"Prepared {folder}. docs/walkthrough.md has the steps.")
        return 0
    return 0 if verify(Agent(command, folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
