"""Time every local command, its library call, each hook and each MCP tool, the slowest first.

SENTENCES and QUERIES are as for speed.py. The store is a git project after `terragraph init`.
"""

import argparse
import compileall
import json
import os
import shlex
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from engines import rows_of, write_corpus
from timing import FLOOR, Piped, report, run, seconds_of

import terragraph

TERRAGRAPH = Path(sys.executable).with_name("terragraph")


def commands(memory, query, word, n, fresh):
    """Each command line, and the same as a library call. `fresh` gives an id not yet used."""
    roles = memory.roles
    asked = shlex.quote(query)

    def saved(**fields):
        return memory.capture(f"Note {fresh()}.", **fields).id

    def on_one(line, call, pick=fresh):
        ours, theirs = pick(), pick()
        return {line.replace("ID", theirs): lambda: call(ours)}

    return {
        f"memory capture 'Ticket a{n}.'": lambda: memory.save(f"Ticket b{n}."),
        f"memory retrieve -- {asked}": lambda: memory.retrieve(query),
        f"memory retrieve --explain -- {asked}": lambda: memory.retrieve(query, explain=True),
        f"memory apply --prompt {asked}": lambda: memory.apply(query),
        **on_one("memory show ID", memory.show),
        "memory list": lambda: memory.list(limit=20),
        f"memory list --search {shlex.quote(word)}": lambda: memory.list(limit=20, search=word),
        **on_one("memory amend ID Corrected.", lambda each: memory.amend(each, "Mended.")),
        **on_one(f"memory supersede ID New{n}.", lambda each: memory.supersede(each, f"Newer{n}.")),
        **on_one("memory history ID", memory.history),
        **on_one("memory verify ID", memory.verify),
        **on_one("memory reinforce ID", memory.reinforce),
        **on_one("memory resolve ID", memory.resolve, lambda: saved(due="friday")),
        **on_one("memory review --accept ID", memory.accept, lambda: saved(status="proposed")),
        "memory commitments": memory.commitments,
        "memory pinned": memory.pinned_budgets,
        "memory briefing": memory.briefing,
        "memory emit --path ../MEMORY.md": lambda: memory.emit("../MEMORY.md"),
        "memory check --path ../MEMORY.md": lambda: memory.check("../MEMORY.md"),
        "memory status": memory.status,
        "memory export -o ../export.json": lambda: memory.export_to("../export.json"),
        "memory import ../corpus.jsonl": lambda: memory.import_from("../corpus.jsonl"),
        "backup ../backup.zip": lambda: memory.backup("../backup.zip"),
        "restore ../backup.zip": lambda: memory.restore("../backup.zip"),
        "context list": memory.contexts.list,
        "context link project": lambda: memory.contexts.link("project"),
        "role list": roles.list,
        "role show": roles.concepts,
        "role check": roles.check,
        "role graph": roles.clusters,
        f"role graph default {shlex.quote(word)}": lambda: roles.neighbours(None, word),
        f"role teach default Topic a{n}": lambda: roles.teach(None, "Topic", [f"b{n}"]),
        f"role promote default a{n}": lambda: roles.promote(None, f"b{n}"),
        "role learn default": lambda: roles.learn(None),
        "eval ../questions.jsonl": lambda: memory.evaluate("../questions.jsonl"),
        "init": memory.init,
        "doctor": memory.doctor,
        "install cursor": None,
        "uninstall cursor": None,
        "hook log": memory.hook_log,
        **on_one("memory move ID --to global", lambda each: memory.move(each, "global")),
        **on_one("memory forget ID", memory.forget),
    }


def hooks(query):
    edit = {"tool_name": "Write", "tool_input": {"file_path": "main.py"}}
    shell = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    return {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": query},
        "PostToolUse": edit,
        "PostToolUseFailure": {**shell, "error": query},
        "SubagentStart": {"agent_id": "one"},
        "Stop": {},
        "PreCompact": {"trigger": "manual"},
        "SessionEnd": {},
    }


def tools(memory, query, n, fresh):
    return {
        "remember": {"content": f"An agent's note {n}.", "concepts": [f"Subject{n}: matter{n}"]},
        "recall": {"query": query},
        "show": {"ids": [fresh()]},
        "revise": {"id": fresh(), "content": f"Revised {n}."},
        "retire": {"id": fresh()},
        "reinforce": {"id": fresh()},
        "resolve": {"id": memory.capture(f"Promise {n}.", due="friday").id},
        "commitments": {},
        "briefing": {},
        "teach": {"concept": "Theme", "terms": [f"motif{n}"]},
    }


def ask(server, method, **params):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    print(file=server.stdin, flush=True)
    assert not json.loads(server.stdout.readline())["result"].get("isError")


def sweep(size, folder, options):
    os.environ.update(dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), f"{folder}/home"))
    write_corpus(options.sentences, size, folder)
    subprocess.run(["git", "init", "-q", f"{folder}/project"], check=True)
    os.chdir(f"{folder}/project")
    queries, ids = rows_of(options.queries, "query"), (f"m{n}" for n in range(size))
    rows = (json.dumps({"query": query, "expected_ids": []}) for query in queries[-20:])
    Path("../questions.jsonl").write_text("\n".join(rows))
    run([TERRAGRAPH, "memory", "import", "../corpus.jsonl"])
    run([TERRAGRAPH, "init"])
    floors, times, pipe = {}, {}, subprocess.PIPE

    def note(name, seconds):
        times.setdefault(name, []).append(seconds)
        floors.setdefault(name, []).append(run(FLOOR)[0])

    with (
        terragraph.open() as memory,
        subprocess.Popen([TERRAGRAPH, "mcp"], stdin=pipe, stdout=pipe, text=True) as server,
    ):
        client = {"name": "sweep", "version": "1"}
        ask(server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        for n, query in enumerate(queries[: options.rounds]):
            for letter in "ab":
                memory.roles.supply(None, f"{letter}{n}", [f"other {letter}{n}"])
            word = max(memory.roles.matches(None, query), key=lambda each: len(each.term)).term
            for line, call in commands(memory, query, word, n, ids.__next__).items():
                words = shlex.split(line)
                name = " ".join(
                    words[:2] + [each for each in words[2:3] if each[:3] in ("--e", "--s")]
                )
                if words[:3] == ["role", "graph", "default"]:
                    name += " CONCEPT"
                note(f"process: {name}", run([TERRAGRAPH, *words])[0])
                if call:
                    note(f"library: {name}", seconds_of(call))
            for name, event in hooks(query).items():
                event = json.dumps({"hook_event_name": name, "session_id": f"s{n}", **event})
                note(f"hook: {name}", run(Piped([TERRAGRAPH, "hook"], event))[0])
            for name, arguments in tools(memory, query, n, ids.__next__).items():
                seconds = seconds_of(ask, server, "tools/call", name=name, arguments=arguments)
                note(f"MCP: {name}", seconds)
    for name in sorted(times, key=lambda name: -median(times[name])):
        report(size, name, times[name], floor=floors[name])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=lambda path: Path(path).resolve())
    parser.add_argument("queries", type=lambda path: Path(path).resolve())
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 100_000])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    compileall.compile_dir(Path(find_spec("terragraph").origin).parent, quiet=1)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            sweep(size, folder, options)
            os.chdir(tempfile.gettempdir())


if __name__ == "__main__":
    main()
