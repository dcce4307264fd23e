"""Who erased what, and who changed access."""

import pytest
from conftest import write_rows
from servers import RULES

from terragraph import AccessError, ConflictError
from terragraph.server.service import appoint_admin


def log(crew, who="ada", **arguments):
    return [each.sentence for each in crew.call(who, "audit_log", **arguments)]


@pytest.mark.parametrize("way", ["a replica", "the server"])
def test_a_deletion_names_who_did_it_and_keeps_none_of_the_text(crew, way):
    with crew.memory("ada") as memory:
        saved = memory.capture("A xylocarp.", title="Xylocarp", tags=["xylocarp"], context=RULES)
    if way == "a replica":
        crew.laptop("bo").forget(saved.id)
    else:
        with crew.memory("bo") as memory:
            memory.forget(saved.id)
    entry = crew.call("ada", "audit_log")[0]
    assert (entry.action, entry.sentence) == ("forget", f"@bo deleted 1 memory from {RULES}.")
    assert entry.memories == ((saved.id, "ada", saved.created_at),)
    assert "xylocarp" not in repr(crew.dump()).casefold()
    assert crew.call("root", "audit_log")[0] == entry._replace(memories=())


def test_a_move_is_recorded_without_its_destination(crew):
    with crew.memory("bo") as memory:
        memory.move(memory.capture("A heron.", context=RULES).id, "@me/notes")
    assert log(crew)[0] == f"@bo moved 1 memory out of {RULES}."


def test_every_memory_of_a_large_deletion_is_listed(crew, tmp_path):
    rows = [{"id": f"m{n}", "content": f"Rule {n}."} for n in range(130)]
    with crew.memory("bo") as memory:
        memory.import_from(write_rows(tmp_path / "rows", rows), context=RULES)
        memory.forget_all([row["id"] for row in rows])
    listed = [each.id for entry in crew.call("ada", "audit_log") for each in entry.memories]
    assert sorted(listed) == sorted(row["id"] for row in rows)


def test_each_change_of_a_teams_access_is_recorded_in_order(crew):
    earlier = log(crew)
    crew.call("ada", "set_member", team="crew", handle="bo", rank="admin")
    crew.call("bo", "share", context="@me/notes", team="crew")
    crew.call("ada", "remove_member", team="crew", handle="bo")
    crew.call("root", "set_user", handle="cy", disabled=True)
    crew.call("ada", "set_role", context=RULES, markdown="# Heron\nsynonyms:: wader")
    crew.call("ada", "transfer", context="@me/notes", to="+crew")
    crew.call("root", "delete_context", context=RULES)
    assert log(crew)[: -len(earlier)][::-1] == [
        "@ada changed the rank of @bo in +crew from maintainer to admin.",
        "@bo shared @bo/notes with +crew.",
        "@ada removed @bo from +crew.",
        "@ada stopped sharing @bo/notes with +crew.",
        "@root disabled @cy.",
        f"@ada changed the role of {RULES}.",
        "@ada transferred @ada/notes to +crew.",
        f"@root deleted {RULES}.",
    ]


def test_a_refused_change_and_one_that_changes_nothing_leave_no_entry(crew):
    before = log(crew, "root")
    with pytest.raises(ConflictError):
        crew.call("root", "set_user", handle="root", disabled=True)
    crew.call("ada", "set_member", team="crew", handle="cy", rank="member")
    crew.call("root", "set_user", handle="cy", admin=False)
    assert log(crew, "root") == before


def test_what_users_do_in_private_is_not_recorded_but_an_administrators_part_is(crew):
    before = log(crew, "root")
    crew.call("cy", "create_context", context="@me/diary")
    with crew.memory("cy") as memory:
        memory.forget(memory.capture("Mine.", context="@me/diary").id)
        memory.roles.teach("@cy/diary", "Heron", ["wader"])
    crew.call("root", "transfer", context="@cy/diary", to="@me")
    assert log(crew, "root") == ["@root transferred @cy/diary to @root.", *before]


def test_managers_read_only_their_own_teams_entries(crew):
    crew.call("root", "create_team", team="side", owner="cy")
    crew.call("root", "share", context=RULES, team="side")
    crew.call("ada", "remove_member", team="crew", handle="bo")
    crew.call("root", "create_token", handle="cy")
    assert log(crew, "cy") == [
        f"@root shared {RULES} with +side.",
        "@root created the team +side, owned by @cy.",
    ]
    with pytest.raises(AccessError):
        log(crew, "cy", team="crew")


def test_a_new_team_does_not_inherit_the_log_of_its_namesake(crew):
    crew.call("root", "create_team", team="side", owner="cy")
    crew.call("root", "share", context=RULES, team="side")
    crew.call("cy", "delete_team", team="side")
    crew.call("root", "create_team", team="side", owner="bo")
    assert log(crew, "bo") == ["@root created the team +side, owned by @bo."]
    assert log(crew)[0] == f"@cy stopped sharing {RULES} with +side."
    assert "@cy deleted the team +side." in log(crew, "root")


def test_an_appointment_made_in_the_database_is_recorded(crew, database_url):
    appoint_admin(database_url, "cy")
    assert log(crew, "root")[1] == "The operator appointed @cy as server administrator."


def test_the_library_reads_more_entries_than_the_server_gives_at_once(crew, monkeypatch):
    everything = crew.call("ada", "audit_log")
    monkeypatch.setattr("terragraph.server.audit.MAX_ENTRIES", 2)
    server = crew.laptop("ada").server
    assert list(server.audit_log("+crew")) == everything
    assert list(server.audit_log(limit=3)) == everything[:3]
