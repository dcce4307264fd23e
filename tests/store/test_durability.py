"""Real processes that write at once, are killed, and meet disks that refuse."""

import ctypes
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from conftest import PROGRAM, PROJECT, all_bytes, ids, write_rows
from hypothesis import given
from hypothesis import strategies as st

import terragraph
from terragraph.model.events import fold, new_event
from terragraph.store.log import line_of, parse_line

ROLE = "Brief Reviewer"
WRITER = """
import sys, terragraph
memory = terragraph.open(sys.argv[1])
for number in range(100):
    print(memory.capture(f"Validate brief {sys.argv[2]} number {number}").id)
"""
READER = """
import os, sys, terragraph
seen = 0
while not os.path.exists("done"):
    with terragraph.open(sys.argv[1]) as memory:
        found = len(memory.retrieve("--check", "Brief Reviewer", 2000))
        memory.retrieve("validate number")
    assert found >= seen
    seen = found
"""


def test_sixteen_writers_and_some_readers_lose_nothing(memory, root):
    def start(script, name):
        command = [sys.executable, "-c", script, root, str(name)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    memory.init()
    readers = [start(READER, number) for number in range(2)]
    writers = [start(WRITER, number) for number in range(16)]
    outputs = [writer.communicate() for writer in writers]
    open("done", "w").close()
    assert [err for _, err in outputs + [reader.communicate() for reader in readers] if err] == []
    acknowledged = {line for out, _ in outputs for line in out.split()}
    assert len(acknowledged) == 1600
    assert set(ids(memory.retrieve("--check", ROLE, 2000))) == acknowledged


def work_until_killed(root, job, number, report):
    with terragraph.open(root) as memory:
        for step in range(10_000):
            name = f"{number}-{step}"
            if job == "capture":
                name = memory.capture(f"Validate brief {name}").id
            elif job == "import":
                rows = ({"id": f"{name}:{n}", "content": "Use --check. " * 20} for n in range(40))
                memory.import_from(write_rows(root.parent / "rows.jsonl", rows))
                name += ":0"
            else:
                shutil.rmtree(root / "cache")
                memory.list(limit=1)
                continue
            os.write(report, f"{name}\n".encode())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", range(10))
def test_writers_killed_at_random_moments_lose_nothing(root, seed):
    """Ten stores, twenty kills each. Forking puts each kill in the work, not in start-up."""
    chance = random.Random(seed)
    with terragraph.open(root) as memory:
        acknowledged = {memory.save("Validate brief first", role=ROLE).memory.id}
    for number in range(20):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                work_until_killed(
                    root, ("capture", "import", "rebuild")[number % 3], number, writing
                )
            finally:
                os._exit(1)
        os.close(writing)
        time.sleep(chance.uniform(0.002, 0.08))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        with open(reading) as pipe, terragraph.open(root) as memory:
            acknowledged.update(pipe.read().split())
            stored = {each.id for each in memory.list()}
            assert stored >= acknowledged
            assert memory.warnings() == ()
            assert set(ids(memory.retrieve("--check", ROLE, 100_000))) == stored
        batches = {name.partition(":")[0] for name in stored if ":" in name}
        assert sum(":" in name for name in stored) == 40 * len(batches)


def limit_file_size(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def obey_permissions():
    """Root can write anywhere, unless it gives up the capability to."""
    if os.geteuid() == 0:
        drop_capability, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_capability, override_permissions) == 0


@pytest.mark.unmeasured
def test_a_full_disk_gives_an_error_and_no_false_success(process, memory, log_file, tmp_path):
    memory.capture("Validate brief")
    before = log_file.read_bytes()
    rows = write_rows(tmp_path / "rows", [{"content": "x" * 500}])
    for arguments in (("capture", "y" * 500), ("import", rows)):
        result = process("memory", *arguments, preexec_fn=limit_file_size(len(before) + 100))
        assert (result.code, result.out) == (1, "")
        assert "free space" in result.err
        assert log_file.read_bytes() == before
        assert os.listdir(log_file.parent) == [log_file.name]


@pytest.mark.unmeasured
def test_a_write_that_reached_the_log_succeeds_even_if_the_index_has_no_room(process, memory):
    memory.capture("first")
    assert (
        process("memory", "capture", "Validate brief", preexec_fn=limit_file_size(2000)).code == 0
    )
    found = process(
        "memory", "retrieve", "--check", "--role", ROLE, preexec_fn=limit_file_size(2000)
    )
    assert "Validate brief" in found.out
    assert memory.count() == 2


@pytest.mark.parametrize("cache", ["current", "stale", "missing"])
def test_a_read_only_store_refuses_writes_and_can_be_searched(process, memory, root, cache):
    memory.init()
    memory.save("Validate brief")
    if cache == "missing":
        shutil.rmtree(root / "cache")
    for path in (*root.rglob("*"), root):
        if cache == "stale" or path.suffix != ".jsonl":
            path.chmod(0o500)
    before = all_bytes(root)
    refused = process("memory", "capture", "more", preexec_fn=obey_permissions)
    assert refused.code == 1
    assert "Permission denied" in refused.err
    for role in (ROLE, "default"):
        found = process(
            "memory", "retrieve", "validate brief", "--role", role, preexec_fn=obey_permissions
        )
        assert "Validate brief\n" in found.out
    assert all_bytes(root) == before


def test_changes_to_the_log_from_outside_are_noticed(memory, log_file):
    memory.capture("one")
    backup = log_file.read_bytes()
    memory.capture("two")
    times = log_file.stat()
    time.sleep(0.02)
    log_file.write_bytes(log_file.read_bytes().replace(b'"one"', b'"uno"'))
    os.utime(log_file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert [each.content for each in memory.list()] == ["two", "uno"]
    log_file.with_name("other.jsonl").write_bytes(
        b"\xef\xbb\xbf" + backup.replace(b"\n", b"\r\n\r\n")
    )
    log_file.write_bytes(backup)
    assert [each.content for each in memory.list()] == ["one"]
    assert memory.warnings() == ()
    shutil.rmtree(log_file.parent)
    assert memory.list() == ()


def test_a_torn_last_line_is_no_event_but_a_whole_one_is(memory, log_file):
    memory.capture("one")
    log_file.write_bytes(log_file.read_bytes().rstrip())
    memory.capture("two")
    log_file.write_bytes(log_file.read_bytes() + b'{"v":1,"id":"cut')
    assert (memory.count(), memory.warnings()) == (2, ())
    memory.capture("three")
    assert (memory.count(), memory.doctor().findings) == (3, ())


def test_a_damaged_line_is_reported_kept_and_set_aside_on_repair(cli, memory, root, log_file):
    for content in ("one", "two", "three"):
        memory.capture(content)
    lines = log_file.read_bytes().splitlines(keepends=True)
    unknown = line_of(new_event("from-the-future", memory.list()[0].id, 5, "2030", "x", fields=7))
    log_file.write_bytes(lines[0] + lines[1][:40] + b"\xff\n" + lines[2] + unknown)
    listed = cli("memory", "list")
    assert "three" in listed.out
    assert "Line 2 of" in listed.err
    report = cli("doctor")
    assert report.code == 1
    assert "cli-agent.jsonl, line 2" in report.out
    assert cli("doctor", "--repair").code == cli("doctor").code == 0
    assert log_file.read_bytes() == lines[0] + lines[2] + unknown
    assert (root / "damaged.txt").read_bytes() == lines[1][:40] + b"\xff\n"


@pytest.mark.parametrize(
    ("changes", "is_damage"),
    [
        (b'"kind":"x","fields":{},"remove":5', False),
        (b'"x":' + b"[" * 261 + b"]" * 261, True),
        (b'"n":18446744073709551615', True),
    ],
    ids=["unknown kind", "nesting", "counter"],
)
def test_no_line_makes_the_store_unusable(memory, log_file, changes, is_damage):
    memory.capture("redis")
    line = log_file.read_bytes()
    log_file.write_bytes(line + line[:-2] + b',"id":"second",' + changes + b"}\n")
    assert memory.capture("redis", tags=["a"]).tags == ("a",)
    assert "redis" in memory.export()
    assert bool(memory.warnings()) == is_damage


def test_a_log_that_is_a_link_stays_one(memory, add, log_file, tmp_path):
    memory.capture("one")
    log_file.symlink_to(log_file.rename(tmp_path / "synced.jsonl"))
    add({"content": "two"})
    assert log_file.is_symlink()
    assert memory.count() == 2
    (tmp_path / "synced.jsonl").unlink()
    with pytest.raises(terragraph.StorageError, match="links to nothing"):
        memory.count()


def test_a_stalled_export_keeps_nobody_waiting(process, add, root):
    add(*({"content": f"note {number}"} for number in range(1_000)))
    os.mkfifo("pipe")
    command = [*PROGRAM, "--data", root, "memory", "export", "-o", "pipe"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL), open("pipe", "rb", 0) as pipe:
        pipe.read(1)
        assert process("memory", "capture", "more", timeout=60).code == 0
        pipe.read()


def test_doctor_names_a_broken_role(cli, make_role):
    make_role(files={"bad.md": b"\xff"})
    report = cli("doctor")
    assert report.code == 1
    assert "bad.md is not UTF-8" in report.out


def test_a_store_of_a_newer_format_is_refused_untouched(cli, memory, log_file):
    memory.capture("one")
    log_file.write_bytes(newer := log_file.read_bytes() + b'{"v": 2, "shape": "new"}\n')
    for arguments in ("memory list", "memory capture more", "doctor --repair"):
        result = cli(*arguments.split())
        assert result.code == 1
        assert "Upgrade terragraph" in result.out + result.err
    assert log_file.read_bytes() == newer


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 1) | st.text("ab", max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["tags", "content", "status", "x"]), inner)
    ),
    max_leaves=4,
)


@given(
    st.dictionaries(
        st.sampled_from(["v", "id", "kind", "n", "at", "fields", "remove", "replaces"]),
        JSON,
        max_size=2,
    )
)
def test_any_line_is_a_usable_event_or_has_a_reason(changes):
    first = new_event("captured", "m", 1, "2026", "x", fields={"content": "a"})
    event = parse_line(line_of({**first, "id": "second", "kind": "amended", **changes}))
    assert isinstance(event, str) or isinstance(fold([first, event]).searchable_text, str)


def test_a_store_of_format_1_still_opens_whole(root):
    shutil.copytree(PROJECT / "tests" / "stores" / "format-1", root)
    with terragraph.open(root) as memory:
        expected = map(json.loads, (root / "expected.jsonl").read_text("utf-8").splitlines())
        exported = map(json.loads, memory.export("jsonl").splitlines())
        # A later release may add keys.
        assert all(old.items() <= new.items() for old, new in zip(expected, exported, strict=True))
        assert memory.retrieve("egret", "birds")[0].memory.title == "Herons"
        assert memory.doctor().findings == ()


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("inside_a_line", [0, 9])
def test_a_log_that_was_cut_short_is_noticed_and_mended(
    memory, root, log_file, inside_a_line, has_index
):
    for number in range(5):
        memory.capture(f"note {number}")
    memory.close()
    if not has_index:
        (root / "cache" / "index.sqlite").unlink()
    os.truncate(log_file, len(b"".join(log_file.read_bytes().splitlines(True)[:3])) + inside_a_line)
    memory.capture("a later note")
    assert "has lost some of what was saved" in memory.warnings()[0]
    assert not memory.doctor().is_healthy
    assert memory.doctor(repair=True).is_healthy
    assert (memory.count(), memory.warnings()) == (6 if has_index else 4, ())
