import pytest
from conftest import days_ago, ids, texts

import terragraph


def test_amending_changes_text_and_fields_but_not_verified(memory, add, monkeypatch):
    add(
        {
            "id": "a",
            "content": "Use npm.",
            "verified": "2020-01-01",
            "tags": ["x", "y"],
            "title": "T",
            "provenance": "old",
        }
    )
    monkeypatch.setenv("TERRAGRAPH_AUTHOR", "editor")
    amended = memory.amend(
        "a", "Use pnpm.", title="", tags=["z"], remove_tags=["x"], provenance="new"
    )
    assert (amended.content, amended.title, amended.verified) == ("Use pnpm.", None, "2020-01-01")
    assert amended.tags == ("y", "z", "provenance:new")
    assert amended == memory.show("a")
    first, second = memory.history("a")
    assert (first.memory.content, second.by, second.kind) == ("Use npm.", "editor", "amended")
    assert set(second.changed) == {"content", "title", "tags", "provenance"}
    with pytest.raises(terragraph.InvalidInputError, match="nothing to amend"):
        memory.amend("a")


def test_superseding_replaces_a_memory_in_retrieval(memory):
    old = memory.capture(
        "The port is 6001.", title="Port", item_type="Fact", tags=["net"], pinned=True
    )
    new = memory.supersede(old.id[:8], "The port is 7001.")
    assert (new.supersedes, new.title, new.item_type, new.tags, new.pinned) == (
        old.id,
        "Port",
        "Fact",
        ("net",),
        True,
    )
    assert ids(memory.retrieve("port")) == [new.id]
    assert ids(memory.retrieve("port", status="superseded")) == [old.id]
    with pytest.raises(terragraph.ConflictError, match=new.id):
        memory.supersede(old.id, "The port is 8001.")


def test_a_close_capture_names_the_command_that_supersedes(cli, memory):
    old = memory.capture("The staging port is 6001.")
    assert memory.save("The heron is grey.").similar is None
    note = cli("memory", "capture", "The staging port is 7001.").err
    assert cli(*note.partition("run: terragraph ")[2].split()).code == 0
    assert memory.show(old.id).status == "superseded"
    assert memory.count() == 3


def test_between_near_identical_memories_the_newer_ranks_first(memory):
    memory.capture("The port is 6001.")
    memory.capture("The port is now 7001 here.")
    memory.capture("A much longer and later remark that happens to mention some port in passing.")
    assert texts(memory.retrieve("port", limit=1)) == ["The port is now 7001 here."]
    assert texts(memory.retrieve("port", limit=1, offset=1)) == ["The port is 6001."]


def test_a_repeated_import_does_not_bring_back_or_undo(memory, add, tmp_path):
    rows = [{"content": f"fact {number}"} for number in range(3)]
    add(*rows)
    gone, changed, _ = memory.list()
    memory.forget(gone.id)
    memory.amend(changed.id, "corrected")
    assert (add(*rows).forgotten, memory.count()) == (1, 2)
    memory.export_to("all.json")
    with terragraph.open(tmp_path / "copy") as copy:
        copy.import_from("all.json")
        assert copy.import_from("added.jsonl").imported == 0


def test_an_unchecked_memory_is_marked_until_it_is_verified(cli, memory, add, root):
    add(
        {"id": "old", "content": "Use pnpm.", "created_at": days_ago(92)},
        {"id": "new", "content": "B", "created_at": days_ago(88)},
    )
    assert [each.id for each in memory.list() if each.unexamined] == ["old"]
    for arguments in (("show", "old"), ("list",), ("retrieve", "pnpm"), ("briefing",)):
        assert "UNEXAMINED" in cli("memory", *arguments).out
    assert not memory.verify("old").unexamined
    assert not memory.show("old").unexamined
    (root / "settings.toml").write_text("[memory]\nstale_after_days = 30")
    assert [each.id for each in memory.list() if each.unexamined] == ["new"]


def test_reinforcing_twice_in_a_day_counts_once(memory, days_pass):
    saved = memory.capture("text")
    assert (
        len(memory.reinforce(saved.id).reinforced)
        == len(memory.reinforce(saved.id).reinforced)
        == 1
    )
    days_pass(1)
    assert len(memory.reinforce(saved.id).reinforced) == 2
    assert len(memory.history(saved.id)) == 3
