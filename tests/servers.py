"""Real servers on loopback, over real databases, and real browsers."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx2
import postgres
import psycopg
import pytest
import uvicorn
from sqlalchemy import delete, insert, select

import terragraph
from terragraph.server import schema
from terragraph.server.service import Service, appoint_admin
from terragraph.web.app import build_app

RULES = "+crew/rules"


@pytest.fixture(scope="session")
def postgres_server():
    if url := os.environ.get(postgres.VARIABLE):
        yield url
    elif postgres.programs():
        with postgres.cluster() as url:
            yield url
    else:
        pytest.skip("PostgreSQL is not installed")


@pytest.fixture
def postgres_url(postgres_server):
    name = f"test_{os.urandom(6).hex()}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    is_sqlite = request.param == "sqlite"
    return f"sqlite:///{tmp_path}/team.db" if is_sqlite else request.getfixturevalue("postgres_url")


class Team:
    """A server in a thread, with `root` as its administrator."""

    def __init__(self, database_url, folder, public_url=None, quota=None):
        self.folder, self.public_url, self.port = folder, public_url, 0
        self.tokens = {"root": appoint_admin(database_url, "root").secret}
        self.service = Service(database_url, str(folder / "server"), quota)
        self.start()

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.app = build_app(self.service, self.port, self.public_url)
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_config=None, ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def close(self):
        self.stop()
        self.service.close()

    @contextmanager
    def offline(self):
        self.stop()
        yield
        self.start()

    def call(self, who, action, **arguments):
        return self.service.call(self.service.user_of_token(self.tokens[who]), action, arguments)

    def add(self, **ranks):
        """Users, each with their rank in `+crew`, or None."""
        for handle, rank in ranks.items():
            self.tokens[handle] = self.call("root", "create_user", handle=handle).secret
            if rank == "owner":
                self.call("root", "create_team", team="crew", owner=handle)
                self.call(handle, "create_context", context=RULES)
            elif rank:
                self.call("root", "set_member", team="crew", handle=handle, rank=rank)

    def memory(self, who):
        """The server's own view for a user, as the page and MCP have it."""
        return self.service.memory(self.service.user_of_token(self.tokens[who]))

    def laptop(self, who, *contexts, name=None):
        memory = terragraph.open(self.folder / (name or who))
        memory.init()
        memory.server.login(self.url, self.tokens[who])
        for context in contexts or [RULES]:
            memory.server.use(context)
        return memory

    def http(self, **options):
        return httpx2.Client(base_url=self.url, trust_env=False, verify=False, **options)

    def dump(self):
        with self.service.database.transaction() as connection:
            return {
                table: [row._asdict() for row in connection.execute(ordered)]
                for table in schema.metadata.sorted_tables
                for ordered in [select(table).order_by(*table.primary_key)]
            }

    def restore(self, dump):
        with self.service.database.transaction(writes=True) as connection:
            for table in reversed(dump):
                connection.execute(delete(table))
            for table in filter(dump.get, dump):
                connection.execute(insert(table), dump[table])


@pytest.fixture
def server(database_url, tmp_path):
    team = Team(database_url, tmp_path)
    yield team
    team.close()


@pytest.fixture
def crew(server):
    server.add(ada="owner", bo="maintainer", cy="member")
    return server


@contextmanager
def serving(*arguments, data=None):
    """`terragraph serve` as a process, and the link that it prints."""
    root = ["--data", data] if data else []
    command = [
        sys.executable,
        "-m",
        "terragraph",
        *root,
        "--format",
        "json-compact",
        "serve",
        *map(str, arguments),
    ]
    port = [] if "--port" in command else ["--port", "0"]
    with subprocess.Popen([*command, *port], stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
