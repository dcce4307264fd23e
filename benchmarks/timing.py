"""Time processes and calls side by side."""

import os
import subprocess
import sys
import tempfile
import time
from operator import truediv
from statistics import median
from typing import NamedTuple

FLOOR = [sys.executable, "-c", "import click, orjson, sqlite3, ahocorasick"]


class Piped(NamedTuple):
    """A command, and the text for its standard input."""

    command: list
    text: str = ""


def run(command):
    """Seconds, and peak resident megabytes. The latter needs POSIX."""
    command, text = command if isinstance(command, Piped) else Piped(command)
    with tempfile.TemporaryFile() as piped:
        piped.write(text.encode())
        piped.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdin=piped, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{command} failed: {errors.decode()}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def interleaved(commands, rounds):
    """The seconds and megabytes of every run of each named command, run in turn.

    Each command is a function from the number of the round to a command line.
    """
    results = {name: [] for name in commands}
    for number in range(rounds):
        for name, command in commands.items():
            results[name].append(run(command(number)))
    return {name: tuple(zip(*runs, strict=True)) for name, runs in results.items()}


def seconds_of(call, *arguments, **keywords):
    started = time.perf_counter()
    call(*arguments, **keywords)
    return time.perf_counter() - started


def median_seconds(call, arguments):
    return median(seconds_of(call, argument) for argument in arguments)


def report(size, work, seconds, **peers):
    """One line: our median time, and the median of its ratios to each peer's in the same round.

    A machine's speed drifts, and a ratio within a round cancels that.
    """
    ratios = ", ".join(
        f"{median(map(truediv, seconds, theirs)):.2f}x {name} ({1e3 * median(theirs):,.2f} ms)"
        for name, theirs in peers.items()
    )
    print(f"{size:>9,}  {work:58} {1e3 * median(seconds):10,.2f} ms  {ratios}", flush=True)
