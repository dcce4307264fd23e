import json
import os
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import terragraph
from terragraph.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = ["host_simulator", "servers"]

PROJECT = Path(__file__).parent.parent
PROGRAM = [sys.executable, "-m", "terragraph"]
MODEL_CACHE = os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface"))


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test may see or touch the real user's data."""
    for name in list(os.environ):
        if name.startswith(("TERRAGRAPH_", "TERRAPHIM_", "XDG_", "GIT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def log_file(root):
    return root / "evolution" / "cli-agent.jsonl"


@pytest.fixture
def memory(root):
    with terragraph.open(root) as handle:
        yield handle


@pytest.fixture
def run(capsysbinary):
    """Run the command line in this process, with no isolated root."""

    def invoke(*arguments):
        code = main([str(argument) for argument in arguments])
        return Result(code, *(stream.decode() for stream in capsysbinary.readouterr()))

    return invoke


@pytest.fixture
def cli(run, root):
    return lambda *arguments: run("--data", root, *arguments)


@pytest.fixture
def process(root):
    def invoke(*arguments, stdin=b"", **options):
        command = [*PROGRAM, "--data", root, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, **options)
        return Result(done.returncode, done.stdout.decode(), done.stderr.decode())

    return invoke


@pytest.fixture
def answering():
    """Run `memory review` on a terminal, type the answers, and give what it showed."""

    def review(typed, *options):
        return shown_on_terminal([*options, "memory", "review"], typed, check=True, timeout=60)

    return review


def shown_on_terminal(arguments, typed, size=None, **options):
    import pty
    import termios

    ours, theirs = pty.openpty()
    if size:
        termios.tcsetwinsize(theirs, size)
    os.write(ours, typed.encode())
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    subprocess.run([*PROGRAM, *arguments], **options, **streams)
    os.close(theirs)
    seen = b""
    with suppress(OSError):
        while block := os.read(ours, 4_096):
            seen += block
    os.close(ours)
    return seen.decode()


@pytest.fixture
def make_role(root):
    """Write a role from `name="synonym, synonym"` pairs, or from whole files."""

    def make(role="test", files=None, **concepts):
        folder = root / "roles" / role
        folder.mkdir(parents=True, exist_ok=True)
        files = files or {
            f"{n}.md": f"# {n}\nsynonyms:: {terms}\n" for n, terms in concepts.items()
        }
        for name, text in files.items():
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return role

    return make


@pytest.fixture
def add(memory, tmp_path):
    """Import rows, which unlike captures can have any id and age."""
    return lambda *rows: memory.import_from(write_rows(tmp_path / "added.jsonl", rows))


@pytest.fixture
def days_pass(monkeypatch):
    def move_on(days):
        class Later(date):
            @classmethod
            def today(cls):
                return date.today() + timedelta(days)

        monkeypatch.setattr("terragraph.model.dates.date", Later)

    return move_on


@pytest.fixture
def app(tmp_path, monkeypatch):
    """A repository with a shared context, as the working folder."""
    folder = new_repository(tmp_path / "app")
    monkeypatch.chdir(folder)
    with terragraph.open() as handle:
        handle.init(repo=True)
        commit_all(folder)
        yield handle


@pytest.fixture
def two_ports(app, tmp_path):
    """The project and the global context each have a memory with the id `port`."""
    app.import_from(write_rows(tmp_path / "a", [{"id": "port", "content": "Port 6001."}]))
    with terragraph.open(folder=tmp_path) as outside:
        outside.import_from(write_rows(tmp_path / "b", [{"id": "port", "content": "Port wine."}]))
    return app


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Change")


def ids(answer):
    return [hit.memory.id for hit in answer]


def texts(answer):
    return [hit.memory.content for hit in answer]


def known_terms(handle, role=None):
    """What was written, supplied or learned, as against the words of `english`."""
    concepts = handle.roles.concepts(role)
    return {term.lower() for each in concepts for term in (each.name, *each.synonyms)}


def write(folder, files, line_end="\n"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.replace("\n", line_end).encode())
    return folder


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_user_settings(tmp_path, text):
    path = tmp_path / "home" / ".config" / "terragraph" / "settings.toml"
    path.parent.mkdir(parents=True)
    path.write_text(text)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def all_bytes(folder):
    return b"\0".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-C", folder, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def new_repository(path, origin=None):
    path.mkdir(parents=True)
    git(path, "init", "-q", "-b", "main")
    git(path, "commit", "-q", "--allow-empty", "-m", "Start")
    if origin:
        git(path, "remote", "add", "origin", origin)
    return path


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report
