"""Starting and stopping `terragraph serve`."""

import signal
import socket

import httpx2
import pytest
from servers import serving


def test_ctrl_c_stops_a_page_cleanly(memory, root, capfd):
    memory.capture("We use pnpm.")
    with serving(data=root) as (process, link):
        assert "We use pnpm." in httpx2.get(link, follow_redirects=True, trust_env=False).text
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    assert capfd.readouterr().err == ""


def test_a_team_server_stops_cleanly_when_it_is_terminated(root, capfd):
    with serving("--database", "team.db", data=root) as (process, url):
        assert httpx2.get(f"{url}/health", trust_env=False).text == "ok"
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM
    assert capfd.readouterr().err == ""


def test_a_port_that_is_taken_is_reported_and_no_other_is_used(process):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        reply = process("serve", "--port", str(port), timeout=60)
    assert (reply.code, reply.out) == (1, "")
    assert f"Cannot listen on 127.0.0.1, port {port}" in reply.err


def test_ones_own_page_takes_no_host(process):
    reply = process("serve", "--port", "0", "--host", "127.0.0.1", timeout=60)
    assert reply.code == 2
    assert "need --database" in reply.err


@pytest.mark.parametrize("address", ["sqlite://", ":memory:", "mysql:///team", "://"])
def test_a_database_that_is_unknown_or_would_keep_nothing_is_refused(cli, address):
    reply = cli("user", "appoint", "ada", "--database", address)
    assert (reply.code, reply.out) == (1, "")
    assert "must be sqlite:///FILE or postgresql://" in reply.err


def test_a_file_that_is_no_database_is_left_as_it_is(cli, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("My only copy.\n" * 100)
    reply = cli("user", "appoint", "ada", "--database", notes)
    assert reply.code == 1
    assert "Cannot use the database" in reply.err
    assert notes.read_text() == "My only copy.\n" * 100
