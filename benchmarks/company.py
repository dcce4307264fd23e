"""Load a team server as a company would, and compare it with its targets. It needs Linux.

Twenty teams own the contexts, and each user is in a different ten of them, so reads half of all.
SENTENCES and QUERIES are as for speed.py. No query is asked twice before all have been.
`python tests/postgres.py python benchmarks/company.py ...` provides a throwaway PostgreSQL.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle
from operator import truediv
from pathlib import Path
from statistics import median, quantiles

from engines import rows_of
from serving import browser, call_tool, server_process
from sqlalchemy import insert
from timing import FLOOR, report, run, seconds_of

from terragraph.model.events import AMENDED, CAPTURED, new_event, timestamp
from terragraph.server import accounts, journal, ownership, schema, teams
from terragraph.server.database import Database
from terragraph.server.rights import Caller
from terragraph.sync.connection import Connection

TEAMS, CLIENTS = 20, 8
MAX_MEGABYTES, MAX_TIMES_FLOOR = 600, 3
FEW_EDITS, MANY_EDITS = 400, 4_000


def found_company(options):
    """Each user's token, and a context that they can write to."""
    lines, chance = rows_of(options.sentences, "content"), random.Random(0)
    with closing(Database(options.database)) as database, database.transaction(writes=True) as c:
        root = accounts.user_of_token(c, accounts.appoint_admin(c, "root").secret)
        for team in range(TEAMS):
            teams.create_team(Caller(c, root), f"t{team}")
        for number in range(options.contexts):
            ownership.create_context(Caller(c, root), f"+t{number % TEAMS}/c{number}")
        for context in (each for each in Caller(c, root).contexts if each.name[0] == "+"):
            texts = (" ".join(chance.sample(lines, 2)) for _ in range(options.memories))
            events = [event(CAPTURED, os.urandom(16).hex(), 1, content=each) for each in texts]
            journal.append(c, context.id, events)
        users = []
        for number in range(options.users):
            token = accounts.create_user(Caller(c, root), f"u{number}").secret
            own = chance.sample(range(TEAMS), TEAMS // 2)
            rows = [{"team": f"t{n}", "handle": f"u{number}", "rank": "maintainer"} for n in own]
            c.execute(insert(schema.members), rows)
            users.append((token, f"+t{own[0]}/c{own[0]}"))
    return users


def event(kind, memory_id, counter, **fields):
    return new_event(kind, memory_id, counter, timestamp(), "root", fields=fields)


def time_recalls(url, users, queries, options):
    """The worst ratio to the floor. Each recall is by a user whom the server has not just seen."""
    http, floor, times = browser(url), [], {}

    def timed(name, token, tool, **arguments):
        times.setdefault(name, []).append(seconds_of(call_tool, http, token, tool, **arguments))

    for _ in range(options.rounds):
        floor.append(run(FLOOR)[0])
        timed("recall", next(users)[0], "recall", query=next(queries))
        token, context = next(users)
        timed("remember", token, "remember", content=next(queries), context=context)
        timed("recall after it", token, "recall", query=next(queries))
        change = [event(CAPTURED, os.urandom(16).hex(), 1, content=next(queries))]
        Connection(url, token).call("push", context=context, changes=[change])
        timed("recall after a replica's push", token, "recall", query=next(queries))
    for name, seconds in times.items():
        label = f"{name} (9 in 10 within {1e3 * quantiles(seconds, n=10)[-1]:,.0f} ms)"
        report(options.contexts // 2, label, seconds, floor=floor)
    return max(median(map(truediv, times[name], floor)) for name in times if "recall" in name)


def time_pages(url, token, queries, options):
    http = browser(url)
    http.post("/sign-in", data={"token": token}).raise_for_status()
    for path in ("/", "/ask", "/review", "/graph"):

        def get(path=path):
            http.get(path, params={"q": next(queries)}).raise_for_status()

        report(options.contexts // 2, f"the page {path}", [seconds_of(get) for _ in range(3)])


def time_pushes(url, token, context):
    def push(count):
        key = os.urandom(16).hex()
        changes = [[event(CAPTURED, key, 1, content="An edited memory.")]]
        changes += [[event(AMENDED, key, n + 2, title=f"Title {n}")] for n in range(count)]
        assert not Connection(url, token).call("push", context=context, changes=changes)["refused"]

    pairs = [(seconds_of(push, FEW_EDITS), seconds_of(push, MANY_EDITS)) for _ in range(3)]
    few, many = zip(*pairs, strict=True)
    report(MANY_EDITS, "a push of that many edits of one memory", many, **{f"{FEW_EDITS}": few})


def recalls_per_second(urls, users, queries, count):
    clients = cycle([browser(url) for url in urls])
    work = [(next(clients), next(users)[0], next(queries)) for _ in range(count)]
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda each: call_tool(*each[:2], "recall", query=each[2]), work))
    return count / (time.perf_counter() - started)


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def warm_up(url, users, options):
    """Until every context has been read."""
    started, http = time.perf_counter(), browser(url)
    for _ in range(TEAMS):
        call_tool(http, next(users)[0], "recall", query="warm up")
    report(options.contexts, "the first recalls of a process", [time.perf_counter() - started])


def measure(options, folder):
    company, queries = found_company(options), cycle(rows_of(options.queries, "query"))
    users, arguments = cycle(company), (folder, "--database", options.database)
    with server_process(*arguments) as (first, url):
        warm_up(url, users, options)
        ratio = time_recalls(url, users, queries, options)
        alone = recalls_per_second([url], users, queries, options.users)
        print(f"One process: {alone:.1f} recalls a second, from {CLIENTS} clients at once")
        with server_process(*arguments) as (second, other_url):
            warm_up(other_url, users, options)
            both = recalls_per_second([url, other_url], users, queries, options.users // 4)
            print(f"Two processes: {both:.1f} recalls a second")
            megabytes = peak_megabytes(second)
        time_pages(url, company[0][0], queries, options)
        time_pushes(url, *company[0])
        megabytes = max(megabytes, peak_megabytes(first))
        print(f"Open files: {len(os.listdir(f'/proc/{first.pid}/fd')):,}")
    print(f"Peak memory of a process: {megabytes:,.0f} MB, and the target is {MAX_MEGABYTES}")
    print(f"The slowest kind of recall: {ratio:.2f}x floor, and the target is {MAX_TIMES_FLOOR}")
    return megabytes <= MAX_MEGABYTES and ratio <= MAX_TIMES_FLOOR


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    parser.add_argument("--users", type=int, default=1_000)
    parser.add_argument("--contexts", type=int, default=1_000, help="beside each user's notes")
    parser.add_argument("--memories", type=int, default=100, help="in each context")
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    if not (options.database or (throwaway := os.environ.get("TEST_POSTGRES_URL"))):
        parser.error("Give --database, or run this through tests/postgres.py.")
    options.database = options.database or f"{throwaway}/postgres"
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if measure(options, folder) else "A target was missed.")


if __name__ == "__main__":
    main()
