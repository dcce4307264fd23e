"""The server as operators run it: behind real proxies, on an old SQLite, and through an outage."""

import os
import re
import shutil
import signal
import socket
import sqlite3
import ssl
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx2
import pytest
from postgres import free_port
from servers import RULES, Team
from sqlalchemy import Engine, event, make_url

import terragraph
from terragraph.server import postgres
from terragraph.server.database import Database
from terragraph.sync.connection import Connection

MANUAL = Path(__file__).parents[2] / "docs" / "server.md"


def program(name):
    """Debian keeps them off an ordinary user's PATH."""
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


@contextmanager
def listening(port, *command):
    with subprocess.Popen(command) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield process
        finally:
            process.terminate()


@pytest.fixture
def pooled(postgres_url, tmp_path):
    """A team whose database is behind PgBouncer in transaction mode, and PgBouncer's process."""
    url, port = make_url(postgres_url), free_port()
    # PgBouncer refuses to run as root.
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "users").write_text(f'"{url.username}" "{url.password}"')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        address = url.set(port=port).render_as_string(hide_password=False)
        with (
            listening(port, program("pgbouncer"), "--quiet", *user, f"{folder}/ini") as process,
            closing(Team(address, tmp_path)) as team,
        ):
            team.add(ada="owner", bo="maintainer")
            yield team, process


def test_every_call_succeeds_behind_pgbouncer(pooled):
    team, _ = pooled

    def work(number):
        who = ("ada", "bo")[number % 2]
        if number % 10:
            return Connection(team.url, team.tokens[who]).call("pull", context=RULES)
        with team.memory(who) as memory:
            return memory.capture(f"Note {number}.", context=RULES)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(120)))
    assert len(team.call("ada", "pull", context=RULES)["events"]) == 12


def test_a_frozen_database_fails_health_and_requests_until_it_thaws(pooled, monkeypatch):
    team, pooler = pooled
    monkeypatch.setattr(postgres, "PING_SECONDS", 0.5)
    ada, http = Connection(team.url, team.tokens["ada"]), team.http(timeout=20)
    assert http.get("/health").status_code == 200
    pooler.send_signal(signal.SIGSTOP)
    try:
        with ThreadPoolExecutor() as pool:
            call = pool.submit(ada.call, "me")
            assert http.get("/health").status_code == 503
            assert "database does not answer" in str(call.exception())
    finally:
        pooler.send_signal(signal.SIGCONT)
    assert http.get("/health").status_code == 200
    assert ada.call("me")["handle"] == "ada"


def test_a_locked_sqlite_file_fails_health(tmp_path, monkeypatch):
    monkeypatch.setattr("terragraph.web.app._HEALTH_SECONDS", 0.2)
    with (
        closing(Team(f"sqlite:///{tmp_path}/db", tmp_path)) as team,
        closing(sqlite3.connect(tmp_path / "db")) as other,
    ):
        other.execute("BEGIN EXCLUSIVE")
        assert team.http().get("/health").status_code == 503


def test_no_statement_needs_sqlite_3_35(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 27, 0))
    statements = []

    def note(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    with closing(Team(f"sqlite:///{tmp_path}/db", tmp_path)) as team:
        team.add(ada="owner")
        with team.memory("ada") as memory:
            memory.forget(memory.capture("A heron.", context=RULES).id)
    event.remove(Engine, "before_cursor_execute", note)
    assert any("INSERT INTO events" in each for each in statements)
    assert not [each for each in statements if re.search("RETURNING|DROP COLUMN", each)]


def test_a_sqlite_that_is_too_old_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(terragraph.ServerError, match=r"needs SQLite 3\.27 .* has 3\.26\.0"):
        Database(f"sqlite:///{tmp_path}/db")
    assert not (tmp_path / "db").exists()


@pytest.fixture
def proxied(tmp_path, monkeypatch):
    """A team behind the manual's nginx recipe, in which only the addresses and paths differ."""
    nginx, port, name = program("nginx"), free_port(), tmp_path / "site"
    subprocess.run(
        [
            *(program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"),
            *("-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"),
            *("-keyout", f"{name}.key", "-out", f"{name}.pem"),
        ],
        check=True,
        capture_output=True,
    )
    monkeypatch.setenv("SSL_CERT_FILE", f"{name}.pem")
    monkeypatch.setenv("no_proxy", "localhost")
    with closing(Team(f"sqlite:///{tmp_path}/db", tmp_path, f"https://localhost:{port}")) as team:
        recipe = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
        for usual, here in {
            "/etc/ssl/memory.example.com": str(name),
            "memory.example.com": "localhost",
            "listen 443": f"listen 127.0.0.1:{port}",
            "http://127.0.0.1:8377": team.url,
        }.items():
            assert usual in recipe
            recipe = recipe.replace(usual, here)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
        (config := tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
            + ("user root;" if os.geteuid() == 0 else "")
            + f"http {{ access_log off; {folders} {recipe} }}"
        )
        with listening(port, nginx, "-e", "stderr", "-c", config):
            yield team


def test_the_manuals_nginx_recipe_serves_replicas_the_page_and_agents(proxied, tmp_path):
    url, token = proxied.public_url, proxied.tokens["root"]
    laptop = terragraph.open(tmp_path / "laptop")
    laptop.server.login(url, token)
    laptop.server.use("@root/notes")
    laptop.capture("Herons nest here.", context="@root/notes")
    trust = ssl.create_default_context(cafile=tmp_path / "site.pem")
    with httpx2.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http:
        assert http.get("/health").text == "ok"
        signed = http.post("/sign-in", data={"token": token}, headers={"Origin": url})
        assert "Secure" in signed.headers["set-cookie"]
        assert "Herons nest here." in http.get(signed.headers["location"]).text
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        call = {"name": "recall", "arguments": {"query": "herons"}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert "Herons nest here." in http.post("/mcp", json=body, headers=headers).text
        # Over the one megabyte that nginx takes by default.
        assert http.post("/api/me", content="{}" + " " * 2_000_000, headers=headers).is_success
        assert http.get("/review/").headers.get("location", url).startswith(url)
        with proxied.offline(), pytest.raises(terragraph.ServerError, match="502"):
            laptop.server.sync()
