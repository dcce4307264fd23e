"""Requests that a server must refuse, leaving its database as it was."""

import shutil

import pytest
from servers import RULES

from terragraph import ConflictError, InvalidInputError, UnknownNameError

MEMBERSHIP = {"team": "crew", "handle": "cy"}


@pytest.mark.parametrize(
    ("who", "action", "arguments", "error", "reason"),
    [
        ("root", "create_user", {"handle": "bo"}, ConflictError, "already a user"),
        ("root", "create_user", {"handle": "me"}, InvalidInputError, "whoever says it"),
        ("root", "create_team", {"team": "crew"}, ConflictError, "already a team"),
        ("ada", "create_context", {"context": RULES}, ConflictError, "already a context"),
        ("ada", "set_member", {**MEMBERSHIP, "rank": "boss"}, InvalidInputError, "is no rank"),
        ("ada", "unshare", {"context": RULES, "team": "crew"}, UnknownNameError, "not shared"),
        ("ada", "from_a_later_release", {}, UnknownNameError, "Upgrade it"),
    ],
)
def test_a_mistaken_request_changes_nothing(crew, who, action, arguments, error, reason):
    before = crew.dump()
    with pytest.raises(error, match=reason):
        crew.call(who, action, **arguments)
    assert crew.dump() == before


def test_a_transfer_does_not_replace_the_teams_context_of_that_name(crew):
    crew.call("ada", "create_context", context="@me/rules")
    before = crew.dump()
    with pytest.raises(ConflictError, match="already a context"):
        crew.call("ada", "transfer", context="@me/rules", to="+crew")
    assert crew.dump() == before


def test_an_edit_of_a_role_does_not_overwrite_one_made_meanwhile(crew):
    seen = {"context": RULES, "version": crew.call("ada", "role", context=RULES)["version"]}
    crew.call("bo", "set_role", **seen, markdown="# Heron\nsynonyms:: wader")
    before = crew.dump()
    with pytest.raises(ConflictError, match="changed this role meanwhile"):
        crew.call("ada", "set_role", **seen, markdown="# Stork\nsynonyms:: wader")
    assert crew.dump() == before


def test_a_fault_of_the_servers_disk_names_its_path_only_to_the_operator(crew, tmp_path, caplog):
    (mirrors,) = (tmp_path / "server").glob("mirrors/*/contexts")
    shutil.rmtree(mirrors)
    mirrors.write_text("in the way")
    with crew.http(headers={"Origin": crew.url}) as http:
        reply = http.post("/sign-in", data={"token": crew.tokens["cy"]}, follow_redirects=True)
    assert reply.status_code == 503
    assert str(tmp_path) not in reply.text
    assert str(tmp_path) in caplog.text


def test_mirrors_that_are_deleted_under_a_running_server_are_made_again(crew, tmp_path):
    crew.laptop("ada").capture("Herons nest here.", context=RULES)
    shutil.rmtree(tmp_path / "server" / "mirrors")
    with crew.http(headers={"Origin": crew.url}) as http:
        for who in ("ada", "cy"):
            reply = http.post("/sign-in", data={"token": crew.tokens[who]}, follow_redirects=True)
            assert "Herons nest here." in reply.text


def test_each_of_many_changes_sent_together_is_judged_on_those_before_it(crew):
    ada = crew.laptop("ada")
    with crew.offline():
        saved = ada.capture("Ship it.", context=RULES).id
        ada.amend(saved, item_type="Commitment")
        ada.amend(saved, status="waiting")
        ada.amend(saved, item_type="Fact")
    assert ada.server.sync().refused == ()
    arrived = crew.laptop("cy").show(saved)
    assert (arrived.item_type, arrived.status) == ("Fact", "active")
