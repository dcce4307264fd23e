import json
import os
import pty
import shutil
import socket
import subprocess
import sys
import termios

import pytest
from conftest import write_rows

LESSON = "Validate brief.md with --check.\r\nÜnïcode stays.\n"
ITEM_KEYS = {"id", "item_type", "content", "importance", "tags", "access_count"}


@pytest.fixture
def captured(cli):
    return cli("--robot", "memory", "capture", "--content", LESSON, "--provenance-tag", "demo").json


def test_capture_replies_with_terraphims_keys(captured):
    assert captured["status"] == "ok"
    assert (captured["action"], captured["provenance_tag"]) == ("capture", "demo")


def test_list_replies_with_terraphims_keys(cli, captured):
    listed = cli("--format", "json", "memory", "list", "--item-type", "experience").json
    assert listed["count"] == 1
    assert listed["items"][0].keys() >= ITEM_KEYS


def test_show_replies_with_terraphims_keys(cli, captured):
    shown = cli("memory", "show", captured["memory_id"], "--json").json
    assert shown["id"] == captured["memory_id"]
    assert shown["memory_item"]["tags"] == ["provenance:demo"]


def test_export_replies_with_terraphims_keys(cli, captured):
    export = cli("--format", "json", "memory", "export").json
    assert export.keys() >= {"agent", "exported_at", "lessons"}
    assert export["summary"] == {"memory_count": 1, "lesson_count": 0}
    assert export["memory_items"][0]["content"] == LESSON


def test_retrieve_replies_with_terraphims_keys_on_one_line(cli, captured):
    query = ("brief.md --check", "--role", "Brief Reviewer")
    found = cli("--format", "json-compact", "memory", "retrieve", *query)
    assert found.out.count("\n") == 1
    assert found.json["query_concepts"] == ["Brief validation", "Project brief"]
    assert type(found.json["items"][0]["rank"]) is int


def test_apply_prints_the_exact_context_with_byte_offsets(cli):
    cli("memory", "capture", LESSON)
    arguments = ("memory", "apply", "--role", "Brief Reviewer", "--prompt", "é Validating briefs")
    reply = cli(*arguments, "--format", "json").json
    assert reply["matches"] == [
        {"term": "Validating briefs", "normalized_term": "Brief validation", "start": 3, "end": 20}
    ]
    assert cli("--format", "human", *arguments).out == reply["context"]
    assert LESSON in reply["context"]
    assert reply["injected_bytes"] == len(reply["context"].encode())
    assert reply["estimated_tokens"] == (reply["injected_bytes"] + 3) // 4


def test_text_comes_from_a_pipe_or_a_file_exactly(process, memory, tmp_path):
    (tmp_path / "note.md").write_bytes(b"\xef\xbb\xbffrom a file\r\n")
    environment = {**os.environ, "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert process("memory", "capture", stdin=LESSON.encode(), env=environment).code == 0
    assert process("memory", "capture", "--file", "note.md").code == 0
    file_memory, piped = memory.list()
    assert (file_memory.content, piped.content) == ("from a file\r\n", LESSON)
    assert process("memory", "show", piped.id, env=environment).out.endswith(LESSON)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("memory capture", 1, "blank"),
        ("memory capture --content a --file b", 2, "only once"),
        ("memory capture --file missing", 1, "Cannot read missing"),
        ("memory capture --file .", 1, "Cannot read ."),
        ("memory capture --file latin1", 1, "not UTF-8"),
        ("memory capture --file /dev/zero", 1, "over the limit"),
        ("memory capture --content a --role nope", 3, "no role 'nope'"),
        ("memory show nope", 1, "No memory"),
        ("memory retrieve", 2, "Missing argument"),
        ("memory retrieve a --limit -1", 2, "--limit"),
        ("memory retrieve a --rol b", 2, "no option --rol"),
        ("memory retrieve a --role defualt", 3, "Did you mean 'default'"),
        ("memory retreive a", 2, "memory retrieve`?"),
        ("memory list --since soon", 1, "no date"),
        ("memory export --output missing/out.json", 1, "Cannot write"),
        ("--config missing memory retrieve a", 1, "Cannot read"),
    ],
)
def test_failures_are_one_json_document_and_change_nothing(
    process, root, tmp_path, arguments, code, cause
):
    (tmp_path / "latin1").write_bytes(b"caf\xe9")
    result = process("--format", "json", *arguments.split())
    assert (result.code, result.json["status"]) == (code, "error")
    assert cause in result.json["error"]
    assert "Traceback" not in result.err
    assert not root.exists()


def test_a_capture_says_that_private_parts_were_removed(cli):
    reply = cli("memory", "capture", LESSON + "<private>x</private>")
    assert "<private> parts were removed" in reply.out


@pytest.mark.parametrize(
    ("role", "query", "reason"),
    [
        ("Brief Reviewer", ["--check"], "matched Brief validation"),
        ("Brief Reviewer", ["validate brief.md", "--explain"], "edge"),
        ("Brief Reviewer", ["volcanic", "eruption"], "names no concept"),
        ("Finance Reviewer", ["budget"], "no memory is under"),
    ],
)
def test_a_retrieval_explains_itself(cli, captured, role, query, reason):
    assert reason in cli("memory", "retrieve", "--role", role, *query).out


@pytest.mark.parametrize("format", ["text", "json"])
def test_stored_text_cannot_drive_the_terminal(cli, memory, tmp_path, format):
    attack = "\x1b]0;x\x07\x9b2J\rover"
    memory.import_from(
        write_rows(tmp_path / "r", [{"id": "a", "content": f"--check {attack}", "title": attack}])
    )
    role = ("--role", "Brief Reviewer")
    for arguments in (
        ("show", "a"),
        ("list",),
        ("export",),
        ("retrieve", "--check", *role),
        ("apply", "--prompt=--check", *role),
    ):
        out = cli("--format", format, "memory", *arguments).out
        assert "over" in out
        assert set(out).isdisjoint("\x1b\x07\x9b\r")


@pytest.mark.unmeasured
def test_the_retrieval_path_imports_nothing_heavy(memory, root):
    memory.init()
    memory.save("We use pnpm, never npm.")
    script = (
        "import sys; from terragraph.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, "--data", root, "memory", "retrieve", "is pnpm quick?"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    heavy = {
        "networkx",
        "numpy",
        "markdown_it",
        "wordfreq",
        "yaml",
        "tqdm",
        "pathlib",
    }
    assert "We use pnpm" in out
    assert heavy.isdisjoint(out.split())


def test_nothing_opens_a_socket(cli, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    for arguments in (
        "init",
        "memory capture pnpm",
        "memory retrieve pnpm",
        "memory export",
        "role check",
        "doctor",
    ):
        assert cli(*arguments.split()).code == 0


def test_long_work_shows_progress_on_a_terminal_only(tmp_path):
    # On this clock a second passes at each look, so any work is long.
    script = "import itertools, time; time.monotonic = itertools.count().__next__\n"
    script += "from terragraph.cli import entry; entry.run()"
    rows = write_rows(tmp_path / "rows", [{"content": "note"}])
    command = [sys.executable, "-c", script, "--data", "data", "memory", "import", rows]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    shutil.rmtree("data")
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(command, stdout=theirs, stderr=theirs, check=True)
    seen = b""
    while b"Imported" not in seen:
        seen += os.read(ours, 4096)
    assert b"Indexing" in seen


def test_role_commands_reply_in_json(cli):
    cli("memory", "capture", "pnpm deploys herons")
    for arguments in (
        "list",
        "show",
        "learn default",
        "promote default heron",
        "teach default Bird heron",
        "check",
        "graph",
        "graph default pnpm",
    ):
        assert json.loads(cli("role", *arguments.split(), "--format", "json").out)["status"] == "ok"
        assert cli("role", *arguments.replace("heron", "pnpm").split()).out
