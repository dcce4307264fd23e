"""Refused changes, the account, and replies that do not come from a team server."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from servers import RULES

import terragraph


@pytest.fixture
def database_url(tmp_path):
    """These are about the client, so one kind of database is enough."""
    return f"sqlite:///{tmp_path}/team.db"


@pytest.fixture
def demoted(crew):
    """A laptop whose user lost the right to write while two changes were unsent."""
    bo = crew.laptop("bo")
    saved = bo.capture("Sent.", context=RULES)
    with crew.offline():
        bo.capture("Unsent.", context=RULES)
        bo.amend(saved.id, title="Retitled")
    crew.call("ada", "set_member", team="crew", handle="bo", rank="member")
    bo.server.sync()
    return bo


def test_showing_refused_changes_needs_no_server_and_keeps_them(crew, demoted, run):
    with crew.offline():
        reply = run("--data", demoted.data_folder, "sync", "--refused")
    assert reply.code == 0
    assert "Unsent." in reply.out
    assert "(title: Retitled)" in reply.out
    assert len(demoted.server.refused()) == 2


def test_discarding_deletes_the_refused_changes(demoted, run):
    assert run("--data", demoted.data_folder, "sync", "--discard").out == "Discarded 2 changes.\n"
    assert run("--data", demoted.data_folder, "sync", "--refused").out == "None is kept.\n"


def test_asking_to_both_retry_and_discard_discards_nothing(demoted, run):
    assert run("--data", demoted.data_folder, "sync", "--retry", "--discard").code == 2
    assert len(demoted.server.refused()) == 2


def test_a_context_is_not_deleted_without_confirmation(crew, run):
    ada = crew.laptop("ada")
    assert run("--data", ada.data_folder, "context", "delete", RULES).code == 2
    assert RULES in [each.name for each in ada.server.contexts()]


def test_whoami_names_the_user_and_the_server_but_not_the_token(crew, run):
    folder = crew.laptop("bo").data_folder
    assert run("--data", folder, "whoami").out == f"@bo at {crew.url}\n"
    assert crew.tokens["bo"] not in run("--data", folder, "--json", "whoami").out


def test_whoami_says_when_nobody_is_logged_in(cli):
    assert cli("whoami").out == "You are logged in to no server.\n"


def test_a_tag_that_is_removed_on_one_laptop_goes_from_the_others(crew):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    saved = ada.capture("We use pnpm.", context=RULES, tags=["old", "kept"])
    ada.amend(saved.id, remove_tags=["old"])
    bo.server.sync()
    assert bo.show(saved.id).tags == ("kept",)


def test_a_move_that_the_server_refuses_leaves_the_memory_where_it_was(crew, monkeypatch):
    bo, real_call = crew.laptop("bo"), crew.service.call
    mine = bo.capture("Mine.", context="isolated")

    def demote_just_before_the_push(user, action, arguments):
        if action == "push":
            crew.call("ada", "set_member", team="crew", handle="bo", rank="member")
        return real_call(user, action, arguments)

    monkeypatch.setattr(crew.service, "call", demote_just_before_the_push)
    with pytest.raises(terragraph.ConflictError, match="it was not moved"):
        bo.move(mine.id, RULES)
    assert [(each.content, each.context) for each in bo.list()] == [("Mine.", "isolated")]


def test_crossed_edits_are_pointed_out_in_the_history(crew, run):
    ada, bo = crew.laptop("ada"), crew.laptop("bo")
    saved = ada.capture("We use npm.", context=RULES)
    bo.server.sync()
    with crew.offline():
        ada.amend(saved.id, "We use pnpm.")
        bo.amend(saved.id, "We use yarn.")
    ada.server.sync()
    bo.server.sync()
    shown = run("--data", bo.data_folder, "memory", "history", saved.id).out
    assert "We use pnpm." in shown
    assert "We use yarn." in shown
    assert "Two edits of the text crossed" in shown


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (200, b"<html>Welcome</html>", "not as a terragraph team server"),
        (200, b'{"other": 1}', "not as a terragraph team server"),
        (413, b"", "too large"),
        (502, b"<html>Bad gateway</html>", "Try again later"),
    ],
)
def test_logging_in_to_something_else_is_explained_and_not_kept(cli, memory, status, body, advice):
    class Other(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.handle_request, daemon=True).start()
        reply = cli("login", f"http://127.0.0.1:{other.server_port}", "--token", "any")
    assert reply.code == 1
    assert advice in reply.err
    assert memory.server.current() is None


def test_more_than_one_reply_can_hold_arrives_whole(crew):
    ada = crew.laptop("ada")
    long_texts = {f"{number}{'.' * 900_000}" for number in range(6)}
    with crew.offline():
        for text in long_texts:
            ada.capture(text, context=RULES)
    ada.server.sync()
    assert {each.content for each in crew.laptop("cy").list()} == long_texts


def test_a_damaged_login_is_reported_with_the_way_out(crew, run):
    folder = crew.laptop("bo").data_folder
    Path(folder, "server", "account.json").write_text("{")
    reply = run("--data", folder, "sync")
    assert reply.code == 1
    assert "account.json is damaged. Delete it, and log in again." in reply.err
