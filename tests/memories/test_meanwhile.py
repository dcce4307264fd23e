"""Calls that meet what has changed meanwhile, and changes to several memories at once."""

import pytest
from conftest import write_rows

import terragraph


def test_a_change_that_lands_after_the_version_was_read_is_still_noticed(memory, root, process):
    saved = memory.capture("One.")
    with memory.as_seen(saved.id, saved.updated_at) as seen:
        assert process("memory", "amend", saved.id, "--title", "Theirs").code == 0
        with pytest.raises(terragraph.ConflictError, match="changed the title"):
            memory.amend(saved.id, title="Mine")
        memory.amend(saved.id, title="Theirs", importance="Low")
        memory.amend(saved.id, importance="High")
    assert seen.title is None
    assert memory.amend(saved.id, title="Mine").importance == "High"


def test_an_unknown_version_is_refused(memory):
    saved = memory.capture("One.")
    with pytest.raises(terragraph.ConflictError), memory.as_seen(saved.id, "2020-01-01"):
        memory.amend(saved.id, "Two.")


@pytest.fixture
def crowded(app, tmp_path):
    """The project has room for none of its disabled pins beyond the first sixteen."""
    rows = [{"content": f"{n:02} {'x' * 247}", "pinned": True, "enabled": False} for n in range(20)]
    app.import_from(write_rows(tmp_path / "pins", rows))
    return [each.id for each in app.list()]


def test_a_refusal_in_one_context_changes_no_other(app, crowded):
    other = app.capture("Off.", context="global", enabled=False).id
    with pytest.raises(terragraph.ConflictError, match="5,000"):
        app.amend_all([other, *crowded], enabled=True)
    assert app.count(enabled=True) == 0
    assert len(app.amend_all([other, other, *crowded[:16]], enabled=True)) == 17
    assert app.count(enabled=True) == 17
    with pytest.raises(terragraph.InvalidInputError, match="nothing to amend"):
        app.amend_all(crowded)


def test_pins_that_do_not_all_fit_are_not_moved(app, crowded):
    app.amend_all(crowded[:16], enabled=True)
    app.capture("Taken.", context="global", pinned=True)
    with pytest.raises(terragraph.ConflictError, match="of global"):
        app.move_all(crowded[:16], "global")
    assert app.count(context="global") == 1


def test_an_old_address_shows_the_memory_after_each_move_but_erases_nothing(app):
    addresses = [app.capture("Wanderer.").address]
    for context in ("repo", "project", "global", "project"):
        moved = app.move(addresses[-1], context).memory
        assert {app.show(each).address for each in addresses} == {moved.address}
        addresses.append(moved.address)
    with pytest.raises(terragraph.MemoryNotFoundError, match=r"moved out of project\.$"):
        app.forget(addresses[0])


def test_an_address_does_not_lead_to_another_memory_of_the_same_id(two_ports):
    two_ports.forget("project:port")
    for address in ("project:port", "repo:port"):
        with pytest.raises(terragraph.MemoryNotFoundError):
            two_ports.show(address)


def test_a_dated_goal_is_open_until_resolved_and_again_with_a_new_date(memory):
    goal = memory.capture("Reach the summit.", item_type="Goal", due="2020-01-01")
    assert "Goal, OVERDUE" in memory.briefing().text
    assert memory.resolve(goal.id).is_live
    assert memory.commitments() == ()
    assert "Reach the summit" in memory.briefing().text
    assert [(e.status, e.overdue) for e in memory.commitments(all=True)] == [("resolved", False)]
    memory.amend(goal.id, due="2999-01-01")
    assert [each.status for each in memory.commitments()] == ["open"]


def test_a_silence_names_what_is_withheld_within_the_filters(memory, cli):
    memory.capture("We use pnpm.", enabled=False, item_type="Fact")
    assert "not served: 1 disabled" in cli("memory", "retrieve", "pnpm").out
    assert "no memory is under" in memory.retrieve("pnpm", item_type="Goal").explanation


def test_a_weak_match_that_is_disabled_is_not_called_no_memory(memory):
    memory.capture("The heron was seen at the far end of the long pond.", enabled=False)
    memory.capture("We use pnpm.")
    query = "how long does the quarterly tax filing take"
    assert memory.withheld(query) == ()
    assert "not served: 1 disabled" in memory.retrieve(query).explanation


def test_an_export_reaches_a_named_team_without_what_was_forgotten_since(app, tmp_path):
    app.capture("Kept.")
    gone = app.capture("Erased.")
    app.export_to(tmp_path / "all.json")
    app.forget(gone.id)
    report = app.import_from(tmp_path / "all.json", context="repo")
    assert (report.imported, report.forgotten) == (1, 1)
    assert [each.content for each in app.list(context="repo")] == ["Kept."]
