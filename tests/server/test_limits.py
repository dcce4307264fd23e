"""No user can stall the server or fill it, and a full disk does not stop anyone forgetting."""

import errno
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from conftest import all_bytes
from servers import RULES, Team, serving
from sqlalchemy import text

import terragraph
from terragraph.model import events
from terragraph.model.events import new_event, timestamp, tombstone
from terragraph.server.service import appoint_admin
from terragraph.sync.connection import Connection

EDITS = {
    "titles": lambda n: (n + 2, {"title": f"Title {n}"}),
    "rival statuses": lambda n: (2, {"status": ("retired", "active")[n % 2]}),
}


def event(memory_id, counter=1, **fields):
    kind = "captured" if counter == 1 else "amended"
    return new_event(kind, memory_id, counter, timestamp(), "bo", fields=fields)


def filler(count, prefix="m"):
    return [[event(f"{prefix}{n}", content=f"Note {n}." + " heron" * 8_000)] for n in range(count)]


@pytest.fixture
def team(database_url, tmp_path):
    """Each owner may keep one megabyte."""
    with closing(Team(database_url, tmp_path, quota=1)) as team:
        team.add(ada="owner", bo="maintainer")
        yield team


@pytest.fixture
def small_team(tmp_path):
    with closing(Team(f"sqlite:///{tmp_path}/team.db", tmp_path)) as team:
        team.add(ada="owner", bo="maintainer")
        yield team


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_a_push_reads_each_edit_a_fixed_number_of_times(small_team, monkeypatch, edit):
    real, reads = events._apply, []
    monkeypatch.setattr(events, "_apply", lambda *given: reads.append(real(*given)))
    edits = [[event("m", counter, **fields)] for counter, fields in map(edit, range(300))]
    changes = [[event("m", content="A.")], *edits]
    assert not small_team.call("bo", "push", context=RULES, changes=changes)["refused"]
    assert 300 <= len(reads) < 10 * 300


def test_changes_that_share_a_memory_are_refused_together(small_team):
    changes = [
        [event("a", content="A.")],
        [event("b", content="B."), event("a", 2, title="Kept?")],
        [event("b", 2, item_type="Rumour")],
        [event("c", content="C.")],
    ]
    answer = small_team.call("bo", "push", context=RULES, changes=changes)
    assert answer["refused"].keys() == {"a", "b"}
    with small_team.memory("ada") as memory:
        assert [each.id for each in memory.list()] == ["c"]


def test_one_users_requests_leave_threads_for_the_others(small_team, monkeypatch):
    real, started, released = small_team.service.call, threading.Semaphore(0), threading.Event()

    def call(user, action, arguments):
        if user.handle == "bo":
            started.release()
            released.wait(60)
        return real(user, action, arguments)

    monkeypatch.setattr(small_team.service, "call", call)
    bo, ada = (Connection(small_team.url, small_team.tokens[who]) for who in ("bo", "ada"))
    with ThreadPoolExecutor(45) as pool:
        waiting = [pool.submit(bo.call, "me") for _ in range(45)]
        at_once = sum(started.acquire(timeout=seconds) for seconds in (30, 30, 0.5))
        answer = ada.call("me") if at_once == 2 else None
        released.set()
    assert answer["handle"] == "ada"
    assert all(each.result()["handle"] == "bo" for each in waiting)


def test_the_quota_stops_every_addition_until_something_is_forgotten(team):
    team.call("ada", "create_context", context="@ada/mine")
    assert not team.call("bo", "push", context=RULES, changes=filler(18))["refused"]
    answer = team.call("bo", "push", context=RULES, changes=filler(1, "extra"))
    assert "take +crew to 1.0" in answer["refused"]["extra0"]
    role = "# Heron\n" + "It wades. " * 5_000
    for action, arguments in {
        "create_context": {"context": "+crew/more"},
        "set_role": {"context": RULES, "markdown": role},
        "transfer": {"context": "@ada/mine", "to": "+crew"},
    }.items():
        with pytest.raises(terragraph.ConflictError, match="the quota is 1 MB"):
            team.call("ada", action, **arguments)
    with team.memory("ada") as memory:
        with pytest.raises(terragraph.ConflictError, match="quota"):
            memory.capture(role, context=RULES)
        memory.capture(role)
    mixed = [[tombstone("m0")], [tombstone("m1")], [tombstone("unsent")], *filler(1, "extra")]
    assert team.call("bo", "push", context=RULES, changes=mixed)["refused"].keys() == {"extra0"}
    assert not team.call("bo", "push", context=RULES, changes=filler(1, "extra"))["refused"]


def test_a_replica_keeps_what_the_quota_refused(tmp_path):
    address = f"sqlite:///{tmp_path}/team.db"
    token, long = appoint_admin(address, "ada").secret, "Herons wade. " * 4_000
    with serving("--database", address, "--quota", 1, data=tmp_path / "server") as (_, url):
        Connection(url, token).call("push", context="@ada/notes", changes=filler(18))
        memory = terragraph.open(tmp_path / "laptop")
        memory.server.login(url, token)
        memory.server.use("@ada/notes")
        memory.capture(long, context="@ada/notes")
        assert any("the quota is 1 MB" in each for each in memory.warnings())
        memory.forget("m0")
        memory.server.sync(retry=True)
        assert long in [each.content for each in memory.list()]
        assert memory.server.sync().refused == ()


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """A folder, and a call that leaves it no free byte. Only root can mount one that is real."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=60m", "tmpfs", folder]
    is_real = not subprocess.run(mount, capture_output=True).returncode
    usage = shutil.disk_usage

    def pretended(path):
        return usage(path)._replace(free=0) if (folder / "junk").exists() else usage(path)

    def fill():
        with open(folder / "junk", "ab", buffering=0) as junk, suppress(OSError):
            while is_real:
                junk.write(bytes(1 << 20))

    if not is_real:
        monkeypatch.setattr(shutil, "disk_usage", pretended)
    yield folder, fill
    if is_real:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk_fails_health_and_saving_but_not_forgetting(disk, database_url, tmp_path):
    folder, fill = disk
    with closing(Team(database_url.replace(str(tmp_path), str(folder)), folder)) as team:
        team.folder = tmp_path
        team.add(ada="owner")
        ada, page = team.laptop("ada"), team.http(headers={"Origin": team.url})
        first, second = (ada.capture(t, context=RULES).id for t in ("A xylocarp.", "A quokka."))
        with team.memory("ada") as memory:
            assert memory.retrieve("xylocarp")
        assert page.get("/health").status_code == 200
        fill()
        assert (reply := page.get("/health")).status_code == 503
        assert "disk is full" in reply.text
        waiting = ada.capture("Saved later.", context=RULES).id
        ada.forget(first)
        with pytest.raises(terragraph.ServerError, match="disk is full"):
            ada.server.sync()
        fill()
        assert page.post("/sign-in", data={"token": team.tokens["ada"]}).status_code == 303
        with team.memory("ada") as memory:
            with pytest.raises(terragraph.ServerError, match="disk is full"):
                memory.capture("No room.")
            memory.forget(second)
            assert memory.list() == ()
        assert page.get("/health").status_code == 503
        os.remove(folder / "junk")
        assert not any(word in all_bytes(folder).lower() for word in (b"xylocarp", b"quokka"))
        assert page.get("/health").status_code == 200
        ada.server.sync()
        with team.memory("ada") as memory:
            assert [each.id for each in memory.list()] == [waiting]


def test_a_mirror_with_no_room_for_a_copy_is_fetched_afresh(small_team, monkeypatch, tmp_path):
    def erase(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with small_team.memory("ada") as memory:
        gone, kept = (memory.capture(t, context=RULES).id for t in ("A xylocarp.", "A heron."))
    usage = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    monkeypatch.setattr("terragraph.store.log.EventLog.erase", erase)
    with small_team.memory("ada") as memory:
        memory.forget(gone)
        assert [each.id for each in memory.list()] == [kept]
    assert b"xylocarp" not in all_bytes(tmp_path).lower()


def test_health_fails_once_postgresql_has_refused_a_write_for_want_of_room(postgres_url, tmp_path):
    refusal = text("DO $$ BEGIN RAISE disk_full; END $$")
    with closing(Team(postgres_url, tmp_path)) as team:
        with pytest.raises(terragraph.ServerError), team.service.database.transaction() as opened:
            opened.execute(refusal)
        assert team.http().get("/health").status_code == 503


def test_a_change_too_large_for_the_room_left_says_so(small_team):
    def fill(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 1")
        connection.exec_driver_sql("CREATE TABLE junk AS SELECT zeroblob(1000000)")

    with (
        pytest.raises(terragraph.ServerError, match="disk is too full"),
        small_team.service.database.transaction(writes=True) as connection,
    ):
        fill(connection)


def test_health_fails_while_postgresql_is_read_only(postgres_url, tmp_path):
    name = postgres_url.rpartition("/")[2]
    with closing(Team(postgres_url, tmp_path)) as team:
        assert team.http().get("/health").status_code == 200
        with team.service.database.transaction() as opened:
            opened.execute(text(f"ALTER DATABASE {name} SET default_transaction_read_only = on"))
        team.service.database.engine.dispose()
        assert team.http().get("/health").status_code == 503
