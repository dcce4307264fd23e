import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from conftest import all_bytes
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from servers import RULES, Team, serving
from sqlalchemy import text

import terragraph
from terragraph.model.events import new_event, timestamp
from terragraph.server import journal, schema
from terragraph.server.database import Database
from terragraph.server.service import Service, appoint_admin
from terragraph.sync.connection import Connection


def captured(memory_id, **fields):
    return new_event(
        "captured", memory_id, 1, timestamp(), "bo", fields={"content": "A.", **fields}
    )


def test_the_migrations_give_the_schema(database_url):
    database = Database(database_url)
    with database.transaction(writes=True) as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    database.close()


def test_a_later_database_is_left_alone(database_url):
    database = Database(database_url)
    with database.transaction(writes=True) as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    database.close()
    with pytest.raises(terragraph.NewerFormatError):
        Database(database_url)


def test_the_server_applies_the_local_rules_to_whatever_a_client_sends(crew):
    refused = {
        "blank": captured("blank", content=" "),
        "looks like": captured("secret", content="password=hunter2"),
        "pinned memory can have": captured("long", content="x" * 300, pinned=True),
        "is no item type": captured("type", item_type="Rumour"),
        "Only commitments": captured("status", status="open"),
        "no field": captured("field", created_by="ada"),
        "no ISO 8601": {**captured("time"), "at": "noon"},
        "does not have": {**captured("orphan"), "kind": "amended"},
        "kind of change": {**captured("kind"), "kind": "blessed"},
    }
    forged = captured("forged", content="Public.<private>xylocarp</private>")
    forged |= {"by": "ada", "n": 2**50, "at": "2999-01-01T00:00:00Z", "extra": "xylocarp"}
    changes = [[event] for event in (*refused.values(), forged)]
    answer = crew.call("bo", "push", context=RULES, changes=changes)
    assert all(cause in answer["refused"][event["memory"]] for cause, event in refused.items())
    with crew.memory("ada") as memory:
        (kept,) = memory.list()
        assert (kept.content, kept.created_by) == ("Public.", "bo")
        assert kept.created_at < "2999"
        assert memory.amend("forged", "Corrected.").updated_by == "ada"
    assert "xylocarp" not in repr(crew.dump())


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("me", b"{"),
        ("me", b"[]"),
        ("me", b"\xff"),
        ("me", b'{"caller": 1}'),
        ("pull", b'{"context": 7}'),
        ("pull", b'{"context": "+crew/\\u0000"}'),
        ("push", b'{"context": "+crew/rules", "changes": [[{"v": 1}]]}'),
        ("push", b'{"context": "+crew/rules", "changes": [[{"v": 2}]]}'),
        ("create_token", b'{"label": "a\\u0000"}'),
        ("set_role", b'{"context": "+crew/rules", "markdown": "# A", "kind": "id"}'),
    ],
)
def test_a_malformed_request_gets_a_clear_error(tmp_path, action, body):
    server = Team(f"sqlite:///{tmp_path}/db", tmp_path)
    server.add(ada="owner")
    headers = {"Authorization": f"Bearer {server.tokens['ada']}"}
    reply = server.http().post(f"/api/{action}", content=body, headers=headers)
    server.stop()
    assert (reply.status_code, reply.json()["error_type"]) == (400, "InvalidInputError")


@pytest.fixture
def page(crew):
    with crew.http(headers={"Origin": crew.url}) as client:
        yield client


def sign_in(page, token, **fields):
    return page.post("/sign-in", data={"token": token, **fields})


def test_a_wrong_token_does_not_sign_in(page):
    assert sign_in(page, "wrong").status_code == 401


def test_signing_in_stays_on_the_site_and_hides_the_cookie_from_scripts(crew, page):
    signed = sign_in(page, crew.tokens["cy"], back="//example.invalid")
    assert signed.headers["location"] == "/"
    assert "HttpOnly" in signed.headers["set-cookie"]


def test_secrets_are_stored_hashed(crew, page):
    sign_in(page, crew.tokens["cy"])
    (session,) = page.cookies.values()
    stored = repr(crew.dump())
    assert session not in stored
    assert not any(token in stored for token in crew.tokens.values())


def test_a_cookie_opens_the_page_but_not_the_api(crew, page):
    sign_in(page, crew.tokens["cy"])
    assert page.get("/").status_code == 200
    assert page.post("/api/me").status_code == 401


def test_signing_out_ends_the_session_on_the_server(crew, page):
    sign_in(page, crew.tokens["cy"])
    (session,) = page.cookies.values()
    page.post("/sign-out")
    with pytest.raises(terragraph.LoginError):
        crew.service.user_of_session(session)


def test_a_session_ends_with_its_token(crew, page):
    sign_in(page, crew.tokens["cy"])
    assert page.get("/").status_code == 200
    crew.call("cy", "revoke_token", id=crew.call("cy", "tokens")[0].id)
    assert page.get("/").status_code == 401


def test_behind_tls_only_the_named_host_and_origin_are_served(tmp_path):
    public = "https://memory.example.invalid"
    server = Team(f"sqlite:///{tmp_path}/db", tmp_path, public)

    def sign_in_at(host, origin):
        headers = {"Host": host, "Origin": origin}
        return server.http().post(
            "/sign-in", data={"token": server.tokens["root"]}, headers=headers
        )

    right = sign_in_at("memory.example.invalid", public)
    wrong = [
        sign_in_at("other.example.invalid", public),
        sign_in_at("memory.example.invalid", "http://memory.example.invalid"),
        sign_in_at("memory.example.invalid", "null"),
    ]
    server.stop()
    assert right.headers["set-cookie"].startswith("__Host-")
    assert "Secure" in right.headers["set-cookie"]
    assert [reply.status_code for reply in wrong] == [403] * 3


def test_a_user_cannot_name_the_servers_own_files_as_a_role(crew, make_role, root):
    with crew.memory("ada") as memory, pytest.raises(terragraph.RoleNotFoundError):
        memory.retrieve("heron", role=root / "roles" / make_role(heron="bird"))


def test_a_team_keeps_an_owner(crew):
    with pytest.raises(terragraph.ConflictError, match="needs an owner"):
        crew.call("ada", "remove_member", team="crew", handle="@me")


def test_a_team_that_has_contexts_cannot_be_deleted(crew):
    with pytest.raises(terragraph.ConflictError, match="still has contexts"):
        crew.call("ada", "delete_team", team="crew")


def test_the_server_keeps_an_administrator(crew):
    with pytest.raises(terragraph.ConflictError, match="needs an administrator"):
        crew.call("root", "set_user", handle="root", admin=False)


def test_a_member_can_leave_a_team(crew):
    crew.call("cy", "remove_member", team="+crew", handle="@me")
    assert [each.name for each in crew.call("cy", "contexts")] == ["@cy/notes"]


def test_an_existing_user_can_be_appointed_administrator(crew, database_url):
    assert crew.service.user_of_token(appoint_admin(database_url, "cy").secret).is_admin


def test_an_agent_needs_only_the_address_and_a_token_whichever_process_answers(crew, database_url):
    other = Team(database_url, crew.folder / "other machine")

    async def call(server, who, name, **arguments):
        headers = {"Authorization": f"Bearer {crew.tokens[who]}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool(name, arguments)).content[0].text

    async def steps():
        note = {"content": "Ask the xylocarp desk.", "concepts": ["Escalation: red phone"]}
        await call(crew, "bo", "remember", **note, context=RULES)
        await call(crew, "bo", "teach", concept="Escalation", terms=["wake someone"], context=RULES)
        for query in ("red phone", "wake someone", "xylocarp desk"):
            assert "Ask the xylocarp desk." in await call(other, "cy", "recall", query=query)
        assert "(@cy/notes)" in await call(other, "cy", "remember", content="A.", context="project")
        handles = ["ada", "bo", "cy"] * 3
        lists = await asyncio.gather(*(call(crew, each, "contexts") for each in handles))
        assert all(f"@{who}/notes" in listed for who, listed in zip(handles, lists, strict=True))

    try:
        with ThreadPoolExecutor() as pool:
            pool.submit(asyncio.run, steps()).result()
    finally:
        other.stop()
    with crew.memory("ada") as memory:
        memory.forget(memory.list()[0].id)
    other.service.machine.tend()
    other.service.close()
    assert b"xylocarp" not in all_bytes(other.folder).lower()


def test_a_later_event_is_never_visible_before_an_earlier_one(crew):
    key, database = crew.call("ada", "contexts")[0].id, crew.service.database

    def append(memory_id):
        with database.transaction(writes=True) as connection:
            journal.append(connection, key, [captured(memory_id)])

    with database.transaction(writes=True) as slow:
        journal.append(slow, key, [captured("first")])
        (quick := threading.Thread(target=append, args=["second"])).start()
        quick.join(0.3)
        assert crew.call("cy", "pull", context=RULES)["events"] == []
    quick.join()
    pulled = crew.call("cy", "pull", context=RULES)["events"]
    assert [event["memory"] for event in pulled] == ["first", "second"]


def test_twenty_clients_converge_and_lose_nothing_while_one_of_two_servers_is_killed(
    postgres_url, tmp_path
):
    root = appoint_admin(postgres_url, "root").secret
    with ExitStack() as stack:

        def start(name, *more):
            return stack.enter_context(
                serving("--database", postgres_url, *more, data=tmp_path / name)
            )

        (doomed, doomed_url), (_, steady_url) = start("one"), start("two")
        admin = Connection(steady_url, root)
        admin.call("create_team", team="crew")
        admin.call("create_context", context=RULES)
        clients = []
        for number in range(20):
            token = admin.call("create_user", handle=f"u{number}")["secret"]
            admin.call("set_member", team="crew", handle=f"u{number}", rank="maintainer")
            clients.append(terragraph.open(tmp_path / f"u{number}"))
            clients[-1].server.login((doomed_url, steady_url)[number % 2], token)
            clients[-1].server.use(RULES)
        common = clients[0].capture("Everyone tags this.", context=RULES).id
        for client in clients:
            client.server.sync()
        kept, outages = [], []

        def work(number):
            client = clients[number]
            for turn in range(4):
                kept.append(client.capture(f"Note {turn} of u{number}.", context=RULES).id)
                client.amend(common, tags=[f"u{number}-{turn}"])
                if turn == 1 and number % 5 == 0:
                    client.forget(client.capture(f"Slip of u{number}.", context=RULES).id)
                try:
                    client.server.sync()
                except terragraph.ServerError:
                    outages.append(number)

        with ThreadPoolExecutor(20) as pool:
            working = [pool.submit(work, number) for number in range(20)]
            while len(kept) < 30 and not all(each.done() for each in working):
                time.sleep(0.01)
            doomed.kill()
        assert [each.result() for each in working] == [None] * 20
        start("one", "--port", doomed_url.rpartition(":")[2])
        for client in clients * 2:
            assert client.server.sync().refused == ()
    assert outages
    assert all(number % 2 == 0 for number in outages)
    service = Service(postgres_url, str(tmp_path / "fresh"))
    with service.memory(service.user_of_token(root)) as memory:
        truth = sorted(memory.list())
        assert len(memory.show(common).tags) == 80
    service.close()
    assert {each.id for each in truth} == {common, *kept}
    assert len(kept) == 80
    assert all(sorted(client.list()) == truth for client in clients)
