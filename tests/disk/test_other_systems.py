"""What Windows and macOS do differently. Elsewhere their rules are imitated."""

import errno
import io
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import all_bytes, texts, write_rows

import terragraph
from terragraph.cli.main import main
from terragraph.disk import files, windows
from terragraph.disk.cache import Cache, CacheResetError

SECRET = "The zanzibarite script is scripts/zanzibarite.sh."


def is_open(path):
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if os.readlink(descriptor) == os.path.realpath(path):
                return True
    return False


@pytest.fixture
def on_windows(monkeypatch):
    """No open file can be deleted or replaced."""
    monkeypatch.setattr(windows, "_IN_USE_WAIT_SECONDS", 2)
    if files.IS_WINDOWS:
        return
    if not os.path.isdir("/proc/self/fd"):
        pytest.skip("there is no list of open files")

    def refusing(change):
        def changed(*paths, **options):
            if is_open(paths[-1]):
                raise PermissionError(errno.EACCES, "Sharing violation", paths[-1])
            change(*paths, **options)

        return changed

    monkeypatch.setattr(files, "IS_WINDOWS", True)
    monkeypatch.setattr(os, "remove", refusing(os.remove))
    monkeypatch.setattr(os, "replace", refusing(os.replace))


@pytest.fixture
def server(on_windows, root):
    """A handle that stays open, as the MCP server's does, and has used all its caches."""
    with terragraph.open(root) as handle:
        handle.capture("We use pnpm.")
        handle.capture(SECRET)
        handle.conversation("one").start()
        assert texts(handle.retrieve("zanzibarite")) == [SECRET]
        yield handle


def test_a_memory_is_erased_while_another_handle_is_open(server, memory, root):
    memory.forget(server.list()[0].id)
    assert b"zanzibarit" not in all_bytes(root).lower()
    assert server.retrieve("zanzibarite") == []
    assert texts(server.retrieve("package manager")) == ["We use pnpm."]


def test_an_open_handle_follows_caches_that_were_built_again(server, memory, root):
    for path in (root / "cache").iterdir():
        os.remove(path)
    memory.capture("Redis is the cache.")
    assert texts(server.retrieve("pnpm")) == ["We use pnpm."]
    assert texts(server.retrieve("redis")) == ["Redis is the cache."]


def test_a_cache_that_cannot_be_opened_is_built_again_on_disk(server, root):
    (index := root / "cache" / "index.sqlite").write_bytes(b"damaged!" * 1_024)
    assert server.count() == 2
    assert b"We use pnpm." in index.read_bytes()


def test_a_cache_that_fails_while_it_is_read_is_deleted(on_windows, tmp_path):
    cache = Cache(str(tmp_path / "a"), "CREATE TABLE t (x)")
    cache.write_many("INSERT INTO t VALUES (?)", zip(range(3)))
    with pytest.raises(CacheResetError):
        for (value,) in cache.stream("SELECT x FROM t"):
            cache.unsealed(value)
    assert not (tmp_path / "a").exists()


def test_a_new_file_is_not_taken_for_the_one_that_was_let_go(on_windows, tmp_path):
    ours, theirs = (Cache(str(tmp_path / "a"), "CREATE TABLE t (x)") for _ in range(2))
    ours.rows("INSERT INTO t VALUES (1)")
    files.let_go_of_files()
    assert (ours.rows("SELECT x FROM t"), ours.epoch) == ([(1,)], 0)
    files.let_go_of_files()
    theirs.discard()
    theirs.rows("INSERT INTO t VALUES (2)")
    with pytest.raises(CacheResetError):
        ours.rows("SELECT x FROM t")


def test_a_cache_stays_open_while_it_is_read(on_windows, tmp_path):
    cache = Cache(str(tmp_path / "a"), "CREATE TABLE t (x)")
    with cache.writing():
        cache.write_many("INSERT INTO t VALUES (?)", zip(range(3)))
        files.let_go_of_files()
    rows = cache.stream("SELECT x FROM t")
    next(rows)
    files.let_go_of_files()
    assert list(rows) == [(1,), (2,)]
    files.let_go_of_files()
    os.remove(tmp_path / "a")


def test_a_call_that_waits_for_the_lock_keeps_no_file_from_its_holder(server, root, log_file):
    # A change that the index lacks makes the server wait.
    log_file.write_bytes(log_file.read_bytes() + b"\n")
    waiting = threading.Thread(target=server.count)
    with files.locked(str(root / "write.lock")):
        waiting.start()
        time.sleep(0.2)
        files.remove_file(str(root / "cache" / "index.sqlite"))
    waiting.join()
    assert server.count() == 2


def test_an_import_waits_for_a_reader_of_the_log(server, memory, log_file, tmp_path):
    with log_file.open("rb") as reader:
        threading.Timer(0.5, reader.close).start()
        memory.import_from(write_rows(tmp_path / "rows", [{"content": "Redis is the cache."}]))
    assert server.count() == 3


def test_a_log_that_stays_open_gives_a_clear_error_and_is_unchanged(server, log_file, tmp_path):
    before, rows = log_file.read_bytes(), write_rows(tmp_path / "rows", [{"content": "Redis."}])
    with log_file.open("rb"), pytest.raises(terragraph.StorageError, match="keeps a file open"):
        server.import_from(rows)
    assert list(log_file.parent.iterdir()) == [log_file]
    assert log_file.read_bytes() == before


def test_an_index_that_another_program_keeps_open_is_wiped_in_place(server, root):
    with (root / "cache" / "index.sqlite").open("rb"):
        server.forget(server.list()[0].id)
    assert b"zanzibarit" not in all_bytes(root).lower()


def test_lost_events_are_put_back(server, log_file):
    log_file.write_bytes(log_file.read_bytes().splitlines(keepends=True)[0])
    server.doctor(repair=True)
    assert (server.count(), server.warnings()) == (2, ())


def test_output_to_the_null_device_succeeds(on_windows, root, monkeypatch):
    class Null(io.TextIOWrapper):
        def isatty(self):
            return True

    with open(os.devnull, "wb") as device:
        monkeypatch.setattr(sys, "stdout", Null(device))
        assert main(["--data", str(root), "memory", "list"]) == 0


def test_a_hook_whose_input_is_the_null_device_exits_0(root):
    command = [sys.executable, "-m", "terragraph", "--data", root, "hook", "--host", "codex"]
    assert subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def test_a_concept_gets_no_file_that_windows_takes_for_a_device(memory):
    assert Path(memory.roles.teach("default", "Aux", ["helper"]).file).stem == "concept-aux"


@pytest.fixture
def full_syncs(monkeypatch):
    """On macOS, with a list of the files that were synced in full, and of `failures` to come."""
    fcntl = pytest.importorskip("fcntl")
    synced, failures = [], []

    def control(descriptor, request):
        assert request == fcntl.F_FULLFSYNC
        if failures:
            raise OSError(failures[0], os.strerror(failures[0]))
        synced.append(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    return synced, failures


def test_on_macos_a_write_is_synced_in_full(memory, add, log_file, full_syncs):
    synced, _ = full_syncs
    for write in (lambda: memory.capture("One."), lambda: add({"content": "Two."})):
        synced.clear()
        write()
        assert {log_file.stat().st_ino, log_file.parent.stat().st_ino} <= {*synced}


def test_on_macos_only_a_disk_that_cannot_sync_in_full_is_excused(memory, full_syncs):
    _, failures = full_syncs
    failures[:] = [errno.ENOTSUP]
    memory.capture("One.")
    failures[:] = [errno.EIO]
    with pytest.raises(terragraph.StorageError):
        memory.capture("Two.")
    assert memory.count() == 1
