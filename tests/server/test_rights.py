"""Every route, action and MCP tool, as every kind of user."""

import re
from inspect import getmembers, isfunction
from typing import NamedTuple
from urllib.parse import quote

import pytest
from conftest import write_rows
from servers import RULES

from terragraph.model.events import new_event, timestamp
from terragraph.server.service import READS, WRITES
from terragraph.web.api import TeamTools

# `guest` is in a team with which the context is shared. `root` administers the server.
STRANGERS = {"nobody", "revoked", "disabled"}
OWNERS = {"owner"}
MANAGERS = OWNERS | {"admin"}
WRITERS = MANAGERS | {"maintainer"}
CREW = WRITERS | {"member"}
READERS = CREW | {"guest"}
ROOT = {"root"}
USERS = READERS | ROOT | {"outsider"}


class Names(NamedTuple):
    context: str
    memory: str
    proposal: str
    promise: str
    word: str


REAL = Names(RULES, "m-fact", "m-proposal", "m-promise", "quokka")
# As with "quokka", the table of `english` lacks the word, so only a leak could tell them apart.
MADE_UP = Names("+crew/nulls", "m-void", "m-nonesuch", "m-phantom", "zorbat")
TEAMS_SECRETS = ("quokka", "rottnest", "crew/rules", "setonix", "m-fact", "m-gone")
# A server administrator is shown the names of teams' contexts, and nothing in them.
CONTENTS = tuple(each for each in TEAMS_SECRETS if each != "crew/rules")
OWNERS_SECRETS = ("zebrafinch", "owner/diary")


def change(names):
    return [[new_event("amended", names.memory, 2, timestamp(), "x", fields={"title": "New"})]]


def actions(n):
    """Who may, and with what arguments."""
    context = {"context": n.context}
    return {
        "me": (USERS, {}),
        "contexts": (USERS, {}),
        "teams": (USERS, {}),
        "unheard_of": (USERS, {"cursors": {"0123": ""}}),
        "pull": (READERS, context),
        "role": (READERS, context),
        "push": (WRITERS, {**context, "changes": change(n)}),
        "offers": (USERS, {}),
        "audit_log": (MANAGERS | ROOT, {}),
        "audit_log of a team": (MANAGERS | ROOT, {"team": "crew"}),
        "users": (ROOT, {}),
        "tokens": (ROOT, {"handle": "spare"}),
        "tokens own": (USERS, {}),
        "create_user": (ROOT, {"handle": "new"}),
        "set_user": (ROOT, {"handle": "spare", "admin": "true"}),
        "create_token": (ROOT, {"handle": "spare"}),
        "create_token own": (USERS, {"label": "laptop"}),
        "revoke_token": (ROOT, {"id": "0000aaaa"}),
        "create_team": (ROOT, {"team": "new"}),
        "set_member": (MANAGERS | ROOT, {"team": "crew", "handle": "spare", "rank": "admin"}),
        "set_member owner": (OWNERS | ROOT, {"team": "crew", "handle": "spare", "rank": "owner"}),
        "remove_member": (MANAGERS | ROOT, {"team": "crew", "handle": "spare"}),
        "delete_team": (OWNERS | ROOT, {"team": "others"}),
        "create_context": (MANAGERS | ROOT, {"context": "+crew/new"}),
        "create_context own": (USERS, {"context": "@me/new"}),
        "create_context another's": (ROOT, {"context": "@spare/new"}),
        # The team's admin administers the context, but does not manage the other team.
        "share": (OWNERS | ROOT, {**context, "team": "others"}),
        "transfer": (OWNERS | ROOT, {**context, "to": "+others"}),
        "unshare": (MANAGERS | ROOT, {**context, "team": "guests"}),
        "offer": (OWNERS, {**context, "team": "others"}),
        "offer own": (CREW, {"context": "@me/notes", "team": "crew", "transfer": "true"}),
        "accept_offer": (MANAGERS | ROOT, {"context": "@member/notes", "team": "crew"}),
        "decline_offer": (
            MANAGERS | ROOT | {"member"},
            {"context": "@member/notes", "team": "crew"},
        ),
        "delete_context": (MANAGERS | ROOT, context),
        "set_role": (WRITERS, {**context, "markdown": "# Fern\nsynonyms:: frond"}),
        "teach": (WRITERS, {**context, "markdown": "# Fern\nsynonyms:: frond"}),
    }


def pages(n):
    memory, form = {"id": n.memory}, {"content": "New", "enabled": "on", "item_type": "Fact"}
    form |= {"status": "active", "importance": "Low"}
    return {
        "GET /": (USERS, {}),
        "GET / searching": (USERS, {"search": n.word}),
        "GET / filtering": (READERS, {"context": n.context}),
        "GET /memory": (READERS, memory),
        "GET /memory prefix": (READERS, {"id": n.memory[:5]}),
        "GET /new": (USERS, {}),
        "GET /edit": (WRITERS, memory),
        "GET /move": (WRITERS, {**memory, "to": "@me/notes"}),
        "GET /teach": (USERS, {"q": n.word, "word": "0", "concept": n.word}),
        "GET /taught": (USERS, {}),
        "POST /unteach": (WRITERS, {"role": n.context, "concept": "Setonix", "terms": n.word}),
        "GET /ask": (USERS, {"q": n.word, "weak": "on"}),
        "GET /ask role": (READERS, {"q": "fern", "role": n.context}),
        "GET /graph": (USERS, {}),
        "GET /graph concept": (USERS, {"concept": n.word}),
        "GET /review": (USERS, {}),
        "GET /commitments": (USERS, {}),
        "GET /files": (USERS, {}),
        "GET /export": (USERS, {}),
        "GET /export one": (READERS, {"context": n.context}),
        "GET /contexts": (USERS, {}),
        "GET /role": (READERS, {"context": n.context}),
        "GET /teams": (USERS, {}),
        "GET /account": (USERS, {}),
        "GET /users": (ROOT, {}),
        "GET /audit": (MANAGERS | ROOT, {}),
        "GET /audit of a team": (MANAGERS | ROOT, {"team": "crew"}),
        "POST /new": (WRITERS, {**form, "context": n.context}),
        "POST /new own": (USERS, form),
        "POST /edit": (WRITERS, {**form, **memory}),
        "POST /switch": (WRITERS, {**memory, "set": "favourite=on"}),
        "POST /verify": (WRITERS, memory),
        "POST /move": (WRITERS, {**memory, "to": "@me/notes"}),
        "POST /delete": (WRITERS, memory),
        "POST /many": (WRITERS, {**memory, "do": "disable"}),
        "POST /many deleting": (WRITERS, {**memory, "do": "delete"}),
        "POST /teach": (WRITERS, {"role": n.context, "concept": "Fern", "terms": "frond"}),
        "POST /teach shared role": (set(), {"role": "default", "concept": "A", "terms": "frond"}),
        "POST /accept": (WRITERS, {"id": n.proposal}),
        "POST /reject": (WRITERS, {"id": n.proposal}),
        "POST /retire": (WRITERS, memory),
        "POST /supersede": (WRITERS, {**memory, "by": n.promise}),
        # Someone who may only read keeps that answer in their own notes.
        "POST /keep": (READERS, {**memory, "other": n.promise}),
        "POST /resolve": (WRITERS, {"id": n.promise}),
        "POST /import": (WRITERS, {"context": n.context}),
    }


def tools(n):
    return {
        "contexts": (USERS, {}),
        "briefing": (USERS, {}),
        "commitments": (USERS, {"all": True}),
        "recall": (USERS, {"query": n.word}),
        "show": (READERS, {"ids": [n.memory]}),
        "remember": (WRITERS, {"content": "New", "context": n.context}),
        "remember own": (USERS, {"content": "New", "concepts": ["Fern: frond"]}),
        "revise": (WRITERS, {"id": n.memory, "content": "New"}),
        "retire": (WRITERS, {"id": n.memory}),
        "reinforce": (WRITERS, {"id": n.memory}),
        "resolve": (WRITERS, {"id": n.promise}),
        "teach": (WRITERS, {"concept": "Fern", "terms": ["frond"], "context": n.context}),
        "teach own": (USERS, {"concept": "Fern", "terms": ["frond"]}),
    }


def forms(n):
    return {name: case for name, case in actions(n).items() if name.split()[0] in WRITES}


class World:
    def __init__(self, server):
        self.server, self.http = server, server.http()
        server.add(owner="owner", admin="admin", maintainer="maintainer", member="member")
        server.add(guest=None, outsider=None, revoked="admin", disabled="admin", spare="member")
        for team, owner in (("guests", "spare"), ("others", "owner")):
            server.call("root", "create_team", team=team, owner=owner)
        server.call("root", "set_member", team="guests", handle="guest")
        server.call("root", "share", context=RULES, team="guests")
        server.call("owner", "create_context", context="@me/diary")
        server.call("member", "offer", context="@me/notes", team="crew")
        rows = [
            {"id": "m-fact", "content": "The quokka lives on Rottnest.", "pinned": False},
            {"id": "m-gone", "content": "No quokka lives here."},
            {"id": "m-proposal", "content": "Rottnest again.", "status": "proposed"},
            {"id": "m-promise", "content": "Count each quokka.", "item_type": "Commitment"},
        ]
        with server.memory("owner") as memory:
            memory.import_from(write_rows(server.folder / "rows", rows), context=RULES)
            memory.forget("m-gone")
            memory.roles.teach(RULES, "Setonix", ["quokka"])
            memory.capture("My zebrafinch met a fern.", context="@me/diary", pinned=True)
        self.sessions = {who: server.service.start_session(t) for who, t in server.tokens.items()}
        server.call("root", "revoke_token", id=server.call("revoked", "tokens")[0].id)
        server.call("root", "set_user", handle="disabled", disabled=True)
        dump = server.dump()
        tokens, sessions = (
            next(dump[t] for t in dump if t.name == n) for n in ("tokens", "sessions")
        )
        spare = next(row for row in tokens if row["handle"] == "spare")
        sessions.remove(next(row for row in sessions if row["token_id"] == spare["id"]))
        spare["id"] = "0000aaaa"
        server.restore(dump)
        self.start = server.dump()

    def _bearer(self, who):
        return {} if who == "nobody" else {"Authorization": f"Bearer {self.server.tokens[who]}"}

    def actions(self, who, name, arguments):
        reply = self.http.post(f"/api/{name}", json=arguments, headers=self._bearer(who))
        is_done = reply.is_success and not (name == "push" and reply.json()["result"]["refused"])
        return is_done, reply

    def pages(self, who, route, values):
        method, path = route.split()
        headers = {"Origin": self.server.url}
        if who != "nobody":
            headers["Cookie"] = f"terragraph-{self.server.port}={self.sessions[who]}"
        body = {"params": values} if method == "GET" else {"data": values}
        body |= (
            {"files": {"file": ("CLAUDE.md", b"- Water the ferns daily.")}}
            if path == "/import"
            else {}
        )
        self.http.cookies.clear()
        reply = self.http.request(method, path, headers=headers, **body)
        return reply.status_code < 400, reply

    def forms(self, who, name, arguments):
        is_done, reply = self.pages(who, f"POST /do/{name}", arguments)
        if not (asked := re.search(r'name="agreed" value="(\w+)"', reply.text)):
            return is_done, reply
        assert self.server.dump() == self.start
        is_done, answer = self.pages(who, f"POST /do/{name}", {**arguments, "agreed": asked[1]})
        assert answer.status_code == 303
        return is_done, reply

    def tools(self, who, name, arguments):
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        reply = self.http.post(
            "/mcp",
            json={**call, "params": {"name": name, "arguments": arguments}},
            headers={**self._bearer(who), "Accept": "application/json, text/event-stream"},
        )
        return reply.is_success and not reply.json()["result"]["isError"], reply


def without(names, text):
    for name in (*names, names.memory[:5]):
        quoted = quote(name, safe="")
        text = re.sub("|".join(map(re.escape, (name, quoted, quote(quoted)))), "NAME", text)
    return text


@pytest.mark.parametrize("table", [actions, pages, forms, tools])
def test_each_user_can_do_just_what_their_rights_allow_and_learns_nothing_else(server, table):
    world = World(server)
    ask = getattr(world, table.__name__)
    for case, (allowed, arguments) in table(REAL).items():
        name = " ".join(case.split()[: 2 if table is pages else 1])
        for who in sorted(USERS | STRANGERS):
            is_done, reply = ask(who, name, arguments)
            assert is_done == (who in allowed), (case, who, reply.text)
            assert reply.status_code < 500
            assert (reply.status_code == 401) == (who in STRANGERS)
            hidden = OWNERS_SECRETS * (who != "owner")
            hidden += CONTENTS if who in ROOT else TEAMS_SECRETS * (who not in READERS)
            told = f"{reply.text} {reply.headers}".casefold()
            assert [s for s in hidden if s in told and s not in str(arguments)] == [], (case, who)
            made_up = table(MADE_UP)[case][1]
            is_by_name = who == "root" and is_done and allowed != USERS
            if who not in READERS and not is_by_name and made_up != arguments:
                other = ask(who, name, made_up)[1]
                assert other.status_code == reply.status_code, (case, who)
                assert without(MADE_UP, other.text) == without(REAL, reply.text), (case, who)
            is_write = name.startswith("POST") or table is forms or name in (*WRITES, "push")
            is_write |= table is tools and name in (
                "remember",
                "revise",
                "retire",
                "reinforce",
                "resolve",
            )
            assert (server.dump() != world.start) == (is_done and is_write), (case, who)
            if is_done and is_write:
                server.restore(world.start)


def test_readers_do_see_what_the_others_must_not(server):
    world = World(server)
    for ask, name, arguments in (
        (world.pages, "GET /ask", {"q": "quokka"}),
        (world.pages, "GET /graph", {}),
        (world.tools, "recall", {"query": "quokka"}),
        (world.actions, "pull", {"context": RULES}),
    ):
        assert "Rottnest" in ask("guest", name, arguments)[1].text
    assert "zebrafinch" in world.tools("owner", "briefing", {})[1].text


def test_the_tables_leave_nothing_out(server):
    assert {case.split()[0] for case in actions(REAL)} == {*READS, *WRITES, "push"}
    public = {name for name, _ in getmembers(TeamTools, isfunction) if name[0] != "_"}
    assert {case.split()[0] for case in tools(REAL)} == public
    routes = {
        f"{method} {route.path}"
        for route in server.app.routes
        for method in set(getattr(route, "methods", ["GET"])) - {"HEAD"}
    }
    tabled = {"POST /api/{action}", "POST /do/{action}", "POST /mcp"}
    open_to_all = {"GET /static", "GET /health", "GET /sign-in", "POST /sign-in", "POST /sign-out"}
    assert routes == {" ".join(case.split()[:2]) for case in pages(REAL)} | tabled | open_to_all
    assert server.http().get("/health").text == "ok"
