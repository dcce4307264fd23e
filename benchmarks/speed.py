"""Time terragraph beside bm25s, tantivy and the cost of starting Python, in one run.

SENTENCES is JSON Lines with a `content` key; each memory is two of its lines. QUERIES is JSON
Lines with a `query` key.
"""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from engines import ROLE, rows_of
from timing import FLOOR, Piped, interleaved, report, run

ENGINES = [sys.executable, Path(__file__).with_name("engines.py")]
TERRAGRAPH = Path(sys.executable).with_name("terragraph")
LARGEST_WITH_MODEL = 10_000
STEPS = ("build", "warm", "reads", "writes", "lifecycle", "edits", "default_setup")


def engine(*arguments):
    output = subprocess.run([*ENGINES, *map(str, arguments)], stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout or "null")


class Bench:
    def __init__(self, size, folder, options):
        self.size, self.folder, self.options = size, folder, options
        self.queries = rows_of(options.queries, "query")

    def ours(self, *arguments):
        return [TERRAGRAPH, "--data", self.folder / "data", *arguments]

    def retrieve(self, query):
        return self.ours("memory", "retrieve", "--role", ROLE, "--limit", 5, "--", query)

    def build(self):
        peer, processes, library, peak = [], [], [], 0
        for _ in range(1 if self.size > 200_000 else 5):
            shutil.rmtree(self.folder / "data", ignore_errors=True)
            runs = [
                run(self.ours("memory", "import", self.folder / "corpus.jsonl")),
                run(self.ours("role", "learn", ROLE)),
            ]
            peak = max(peak, *(megabytes for _, megabytes in runs))
            processes.append(sum(seconds for seconds, _ in runs))
            peer.append(engine("index_bm25s", self.folder))
            library.append(engine("time_library_import", self.folder))
            shutil.rmtree(self.folder / "library-data")
        work = "import, learn and index"
        report(self.size, f"process: {work} ({peak:.0f} MB)", processes, bm25s=peer)
        report(self.size, f"library: {work}", library, bm25s=peer)

    def warm(self):
        figures = engine("time_warm", self.folder, self.options.queries)
        for turn, label in (("first", "a new query"), ("again", "the same again")):
            work = f"library: retrieve, {label} ({figures['answered']:.0%} answered)"
            report(self.size, work, figures[turn].pop("terragraph"), **figures[turn])
        report(self.size, "library: capture", [figures["capture"]])

    def compare(self, commands, rounds=None):
        results = interleaved({"floor": lambda _: FLOOR, **commands}, rounds or self.options.rounds)
        peers = {name: results.pop(name)[0] for name in ("floor", "bm25s") if name in results}
        for name, (seconds, megabytes) in results.items():
            report(self.size, f"process: {name} ({max(megabytes):.0f} MB)", seconds, **peers)

    def reads(self):
        self.compare(
            {
                "bm25s": lambda n: [*ENGINES, "search_bm25s", self.folder, self.queries[n]],
                "retrieve": lambda n: self.retrieve(self.queries[n]),
            }
        )
        self.compare(
            {
                "show": lambda n: self.ours("memory", "show", f"m{n}"),
                "list": lambda n: self.ours("memory", "list"),
                "apply": lambda n: self.ours(
                    "memory", "apply", "--role", ROLE, "--prompt", self.queries[n]
                ),
            }
        )

    def writes(self):
        for follow, label in (("--no-follow", ""), ("--follow", ", following")):
            run(self.ours("role", "learn", ROLE, follow))

            def capture(number, follow=follow):
                text = f"{self.queries[-number]} See ticket{follow.strip('-')[0]}{number}."
                return self.ours("memory", "capture", "--role", ROLE, "--content", text)

            self.compare(
                {
                    f"capture{label}": capture,
                    f"retrieve after capture{label}": lambda n: self.retrieve(self.queries[n]),
                }
            )

    def lifecycle(self):
        def memory(*arguments):
            return lambda n: self.ours("memory", *(str(each).format(n) for each in arguments))

        briefing = self.folder / "MEMORY.md"
        self.compare(
            {
                "amend": memory("amend", "m1{}", "Corrected text {}."),
                "supersede": memory("supersede", "m2{}", "Replacement {}."),
                "verify": memory("verify", "m3{}"),
                "reinforce": memory("reinforce", "m3{}"),
                "history": memory("history", "m1{}"),
                "capture a commitment": memory(
                    "capture", "Send report {}.", "--due", "friday", "--role", ROLE
                ),
                "commitments": memory("commitments"),
                "list, filtered": memory("list", "--status", "superseded", "--since", "2020-01-01"),
                "emit": memory("emit", "--path", briefing),
                "check": memory("check", "--path", briefing),
                "status": memory("status"),
            }
        )
        for number in range(5):
            run(self.ours("memory", "amend", f"m4{number}", f"A word of its own: unique{number}."))
        run(self.retrieve("Let the role learn them."))
        self.compare({"forget": memory("forget", "m4{}")}, rounds=5)

    def default_setup(self):
        """No isolated root and no role named: a project in a git repository, after `init`."""
        project, home = self.folder / "project", self.folder / "home"
        subprocess.run(["git", "init", "-q", project], check=True)
        names = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "HOME")
        terragraph = ["env", "-C", project, *(f"{name}={home}" for name in names), TERRAGRAPH]
        steps = (["memory", "import", self.folder / "corpus.jsonl"], ["init"])
        seconds = sum(run([*terragraph, *step])[0] for step in steps)
        report(self.size, "process: import and init, default setup", [seconds])

        def hook(name, session):
            def command(number):
                event = {"hook_event_name": name, "session_id": f"{session}{number}"}
                event |= {"cwd": str(project), "prompt": self.queries[number]}
                return Piped([*terragraph, "hook"], json.dumps(event))

            return command

        capture = [*terragraph, "memory", "capture", "--content"]
        retrieve = [*terragraph, "memory", "retrieve", "--limit", 5, "--"]
        self.compare(
            {
                "capture, default setup": lambda n: [*capture, self.queries[-n]],
                "retrieve, default setup": lambda n: [*retrieve, self.queries[n + 100]],
                "start hook": hook("SessionStart", "conversation "),
                "prompt hook": hook("UserPromptSubmit", "conversation "),
            }
        )
        if self.size <= LARGEST_WITH_MODEL and find_spec("onnxruntime"):
            run([*terragraph, "role", "learn", "default", "--related"])
            self.compare({"retrieve, with the model": lambda n: [*retrieve, self.queries[n + 100]]})
        log = subprocess.check_output([*terragraph, "--robot", "hook", "log", "--limit", "999"])
        failed = sum(bool(entry["error"]) for entry in json.loads(log)["entries"])
        print(f"{self.size:>9,}  hooks that failed or ran out of time: {failed}")

    def edits(self):
        learned = self.folder / "data" / "learned" / ROLE / "concepts-001.md"
        authored = self.folder / "data" / "roles" / ROLE / "listing.md"

        def after_synonym(path, number):
            # Two common words make a phrase that many memories could hold.
            phrase = " ".join(self.queries[number].split()[-2:]).replace(",", "")
            text = path.read_text("utf-8") if path.exists() else "# Listing\n"
            path.write_text(f"{text.rstrip()}\nsynonyms:: {phrase}, list files\n\n", "utf-8")
            return self.retrieve(phrase)

        self.compare(
            {
                "retrieve after a new synonym, own file": lambda n: after_synonym(authored, n),
                "retrieve after a new synonym, learned file": lambda n: after_synonym(
                    learned, n + 9
                ),
            },
            rounds=7,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--rounds", type=int, default=31, help="fresh processes for each figure")
    parser.add_argument("--keep", type=Path, help="build the stores in this new folder")
    parser.add_argument("--default-only", action="store_true", help="time only the default role")
    options = parser.parse_args()
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(find_spec("terragraph").origin).parent, quiet=1)
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as temporary:
            folder = (options.keep or Path(temporary)).resolve() / str(size)
            folder.mkdir(parents=True)
            bench = Bench(size, folder, options)
            engine("write_corpus", options.sentences, size, folder)
            for step in ["default_setup"] if options.default_only else STEPS:
                getattr(bench, step)()


if __name__ == "__main__":
    main()
