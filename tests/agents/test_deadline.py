"""A hook's deadline, on a clock that moves only when the test says so."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from terragraph.disk.files import locked

# The real program, which reports to the test over a socket.
PROGRAM_ON_THE_TESTS_CLOCK = """
import functools, os, subprocess, sys, threading, time

line, real_sleep = int(sys.argv.pop(1)), time.sleep

@functools.cache
def say_once(text):
    os.write(line, f"{text}\\n".encode())

class Timer(threading.Timer):
    def start(self):
        say_once(self.interval)
        super().start()

    def run(self):
        if os.read(line, 1) and not self.finished.is_set():
            self.function(*self.args, **self.kwargs)

def sleep(seconds):
    # A hook sleeps only between attempts at a lock.
    say_once("blocked")
    real_sleep(seconds)

class Popen(subprocess.Popen):
    # Children hold the socket too, so it closes when the last of them ends.
    __init__ = functools.partialmethod(subprocess.Popen.__init__, pass_fds=[line])

threading.Timer, time.sleep, subprocess.Popen = Timer, sleep, Popen

from terragraph.cli.entry import run
run()
"""
# Reached only by a broken hook, which must not hang the suite.
STUCK_SECONDS = 120


class RunningHook:
    def __init__(self, cleanup):
        self._line, theirs = socket.socketpair()
        cleanup.enter_context(self._line).settimeout(STUCK_SECONDS)
        self._reports = cleanup.enter_context(self._line.makefile())
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM_ON_THE_TESTS_CLOCK, str(theirs.fileno()), "hook"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        cleanup.enter_context(self.process)
        cleanup.callback(self.process.kill)
        self.deadline = float(self._reports.readline())

    def block_on(self, prompt):
        event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt, "cwd": os.getcwd()}
        with self.process.stdin as stdin:
            stdin.write(json.dumps(event).encode())
        assert self._reports.readline() == "blocked\n"

    def pass_deadline(self):
        self._line.send(b"!")
        return self.outcome()

    def outcome(self):
        code = self.process.wait(STUCK_SECONDS)
        return code, self.process.stdout.read(), self.process.stderr.read()

    def wait_for_its_children(self):
        self._reports.read()


@pytest.fixture
def hook(app):
    with ExitStack() as cleanup:
        yield RunningHook(cleanup)


@pytest.fixture
def unlock(app, hook):
    """Block the hook's save on the store's lock, and give the way to let go of it."""
    app.capture("We use pnpm.")
    (project,) = [each for each in app.contexts.list() if each.name == "project"]
    with ExitStack() as lock:
        lock.enter_context(locked(str(Path(project.folder).parent / "write.lock")))
        hook.block_on("Remember that herons nest.")
        yield lock.close
    hook.wait_for_its_children()


def saved(app):
    return [memory.content for memory in app.list() if "herons" in memory.content]


def errors(app):
    return [entry.error for entry in app.hook_log() if entry.error]


def test_the_deadline_is_under_a_second(hook):
    assert 0 < hook.deadline < 1


def test_at_the_deadline_a_blocked_hook_exits_0_with_no_output(hook, unlock):
    assert hook.pass_deadline() == (0, b"", b"")


def test_at_the_deadline_a_blocked_hook_logs_that_it_ran_out_of_time(app, hook, unlock):
    hook.pass_deadline()
    assert errors(app) == ["It ran out of time. The work goes on in the background."]


def test_a_detached_process_finishes_the_save(app, hook, unlock):
    hook.pass_deadline()
    # A host may end whatever is left of the hook's process group.
    with suppress(ProcessLookupError):
        os.killpg(hook.process.pid, signal.SIGKILL)
    assert saved(app) == []
    unlock()
    hook.wait_for_its_children()
    assert saved(app) == ["herons nest."]


def test_before_the_deadline_a_blocked_hook_waits_and_then_saves_by_itself(app, hook, unlock):
    assert hook.process.poll() is None
    unlock()
    code, out, err = hook.outcome()
    assert (code, err) == (0, b"")
    assert "herons nest." in json.loads(out)["systemMessage"]
    assert saved(app) == ["herons nest."]
    assert errors(app) == []


def test_the_deadline_holds_when_the_host_never_sends_the_event(app, hook):
    assert hook.pass_deadline() == (0, b"", b"")
    assert errors(app) == ["The host sent no event in time."]
