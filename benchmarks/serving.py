"""Time the pages, the MCP endpoint and syncing beside the cost of starting Python, in one run.

SENTENCES and QUERIES are as for speed.py. Stores of all sizes are served at once, and take turns.
"""

import argparse
import compileall
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import httpx2
from engines import rows_of, write_corpus
from timing import FLOOR, Piped, report, run, seconds_of

import terragraph

TERRAGRAPH = Path(sys.executable).with_name("terragraph")
START = json.dumps({"hook_event_name": "SessionStart", "session_id": "one"})
ADMINISTERING = """user add {0}, user set {0} --disable, user list, token create, token list,
    team create {0}, team add {0} {0}, team list, context create @me/{0}, context share @me/{0} {0},
    context list --server, context unshare @me/{0} {0}, context transfer @me/{0} +{0},
    context role +{0}/{0} brief-reviewer, context delete +{0}/{0} --yes, team remove {0} {0},
    team delete {0}, whoami""".split(",")
ADMINISTERING_PAGES = ("/contexts", "/role", "/teams", "/account", "/users")


@contextmanager
def server_process(data, *arguments):
    """With the address that it prints."""
    command = [TERRAGRAPH, "--data", data, "--format", "json-compact", "serve", "--port", "0"]
    with subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


@contextmanager
def serving(data, *arguments):
    with server_process(data, *arguments) as (_, url):
        yield url


def call_tool(http, token, name, **arguments):
    """The text of an MCP tool's answer."""
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
    call = {"name": name, "arguments": arguments}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    result = http.post("/mcp", json=body, headers=headers).json()["result"]
    assert not result["isError"], result
    return result["content"][0]["text"]


def browser(url):
    origin = url.partition("/?")[0]
    options = {"follow_redirects": True, "trust_env": False, "timeout": 600}
    return httpx2.Client(base_url=origin, headers={"Origin": origin}, **options)


def pages(http, size, queries):
    """The work, by name, as a function of the round."""

    def get(path, **values):
        http.get(path, params=values).raise_for_status()

    def post(path, **values):
        http.post(path, data=values).raise_for_status()

    return {
        "list": lambda n: get("/"),
        "list, filtered": lambda n: get("/", show="enabled", source="manual", page=n + 1),
        "list, searched": lambda n: get("/", search=max(queries[n].split(), key=len)),
        "list, a middle page": lambda n: get("/", page=size // 50 + n),
        "retrieval": lambda n: get("/ask", q=queries[n]),
        "a memory": lambda n: get("/memory", id=f"m{n}"),
        "main concepts": lambda n: get("/graph"),
        "one concept": lambda n: get("/graph", concept=max(queries[n].split(), key=len)),
        "review": lambda n: get("/review"),
        "commitments": lambda n: get("/commitments"),
        "star, then the list": lambda n: post("/switch", id=f"m{n}", set="favourite=on"),
        "retrieval after it": lambda n: get("/ask", q=queries[-n]),
        "the empty form": lambda n: get("/new"),
        "the form of a memory": lambda n: get("/edit", id=f"m{n}"),
        "files": lambda n: get("/files"),
    }


def own_page(stack, folder, size, queries):
    with terragraph.open(folder / "own") as memory:
        memory.import_from(folder / "corpus.jsonl")
        memory.init()
    http = browser(url := stack.enter_context(serving(folder / "own")))
    http.get(url)
    return {f"own page: {name}": work for name, work in pages(http, size, queries).items()}


def team_server(stack, folder, size, queries, database):
    from terragraph.web import appoint_admin

    handle = f"user{time.time_ns()}"
    token, context = appoint_admin(database, handle).secret, f"@{handle}/notes"
    started = time.perf_counter()
    url = stack.enter_context(serving(folder / "server", "--database", database))
    report(size, "serve, until it prints its address", [time.perf_counter() - started])
    writer, reader = (terragraph.open(folder / name) for name in ("writer", "reader"))
    for memory in (writer, reader):
        memory.server.login(url, token)
    writer.server.use(context)
    sent = seconds_of(lambda: writer.import_from(folder / "corpus.jsonl", context=context))
    report(size, "import and send", [sent + seconds_of(writer.server.sync)])
    report(size, "first sync", [seconds_of(reader.server.use, context)])
    assert reader.count() == size
    http = browser(url)
    http.post("/sign-in", data={"token": token}).raise_for_status()
    report(size, "team page: the first retrieval, which learns", [seconds_of(http.get, "/ask?q=a")])

    def command(name, *arguments):
        run([TERRAGRAPH, "--data", folder / name, *arguments])

    def administer(line, number):
        command("writer", *line.format(f"n{size}-{number}-{handle[-6:]}").split())

    def look_at(path, number):
        http.get(path, params={"context": context}).raise_for_status()

    reader.init()
    spares = []
    return {
        **{f"team page: {name}": work for name, work in pages(http, size, queries).items()},
        **{f"team page: {path}": partial(look_at, path) for path in ADMINISTERING_PAGES},
        "MCP recall": lambda n: call_tool(http, token, "recall", query=queries[n + 100]),
        **{
            f"process: {' '.join(line.split()[:2])}": partial(administer, line)
            for line in ADMINISTERING
        },
        "library: create a token": lambda n: spares.append(writer.server.create_token()),
        "process: login": lambda n: command("guest", "login", url, "--token", spares[n].secret),
        "process: logout": lambda n: command("guest", "logout"),
        "process: token revoke": lambda n: command("writer", "token", "revoke", spares[n].id),
        "process: user appoint": lambda n: command(
            "server", "user", "appoint", handle, "--database", database
        ),
        "process: context use, already fetched": lambda n: command(
            "writer", "context", "use", context
        ),
        "process: completion": lambda n: command("writer", "completion", "bash"),
        "process: start hook": lambda n: run(
            Piped([TERRAGRAPH, "--data", folder / "reader", "hook"], START)
        ),
        "(the hook's sync ends)": lambda n: time.sleep(0.3),
        "process: retrieve from a replica": lambda n: command(
            "reader", "memory", "retrieve", "--", queries[n]
        ),
        "process: capture and send": lambda n: command(
            "writer", "memory", "capture", f"Note {n}.", "--context", context
        ),
        "process: sync with two changes": lambda n: command("reader", "sync"),
        "process: sync with nothing new": lambda n: command("reader", "sync"),
        "library: sync with nothing new": lambda n: reader.server.sync(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 100_000])
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--database", help="a PostgreSQL URL to fill, in place of SQLite")
    options = parser.parse_args()
    compileall.compile_dir(Path(find_spec("terragraph").origin).parent, quiet=1)
    queries, works = rows_of(options.queries, "query"), {}
    with ExitStack() as stack:
        for size in options.sizes:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            write_corpus(options.sentences, size, folder)
            database = options.database or f"sqlite:///{folder}/team.db"
            works[size] = own_page(stack, folder, size, queries)
            works[size] |= team_server(stack, folder, size, queries, database)
        floor, times = [], {size: {name: [] for name in works[size]} for size in works}
        for number in range(options.rounds):
            floor.append(run(FLOOR)[0])
            for name in works[options.sizes[0]]:
                for size in works:
                    times[size][name].append(seconds_of(works[size][name], number))
    for size in works:
        for name, seconds in times[size].items():
            if name.startswith("("):
                continue
            smallest = (
                {"smallest": times[options.sizes[0]][name]} if size != options.sizes[0] else {}
            )
            label = f"{name} (slowest {1e3 * max(seconds):,.0f} ms)"
            report(size, label, seconds, floor=floor, **smallest)


if __name__ == "__main__":
    main()
