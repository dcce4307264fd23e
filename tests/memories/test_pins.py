import pytest
from conftest import commit_all, git, write_rows

import terragraph


def pin(memory, count, name="r", **fields):
    return [
        memory.save(f"{name}{n:02}".ljust(250, "."), pinned=True, **fields) for n in range(count)
    ]


def test_the_pinned_budget_warns_as_it_fills_and_refuses_going_over(cli, memory, add):
    receipts = pin(memory, 16, role="default")
    warned = [any("nearly fill" in warning for warning in each.warnings) for each in receipts]
    assert warned == [False] * 12 + [True] * 4
    assert "4,000 of 4,000" in cli("memory", "pinned").out
    spare = memory.capture("spare", pinned=True, enabled=False)
    for attempt in (
        lambda: memory.capture("more", pinned=True),
        lambda: memory.amend(spare.id, enabled=True),
        lambda: memory.amend(receipts[0].memory.id, title="T"),
        lambda: add({"content": "imported", "pinned": True}),
    ):
        with pytest.raises(terragraph.ConflictError, match="budget is 4,000"):
            attempt()
    memory.supersede(receipts[0].memory.id, "x" * 245)
    assert memory.amend(spare.id, enabled=True).is_live


def test_a_merge_that_goes_over_the_budget_is_reported(app):
    for branch in ("one", "two"):
        git(".", "checkout", "-q", "-b", branch, "main")
        pin(app, 9, branch, context="repo")
        commit_all(".")
    git(".", "merge", "-q", "--no-edit", "one")
    assert "over their budget" in app.warnings()[0]
    assert app.status().defects[0].kind == "budget"
    assert not app.amend(app.list()[0].id, enabled=False).enabled


def test_an_agent_cannot_touch_what_is_pinned_by_any_call(app, tmp_path):
    rule, note, agent = (
        app.capture("Never force-push.", pinned=True),
        app.capture("A note."),
        app.as_agent(),
    )
    before = app.export("jsonl")
    for attempt in (
        lambda: agent.capture(rule.content, paths=["nowhere"]),
        lambda: agent.capture("Always force-push.", pinned=True),
        lambda: agent.amend(rule.id, enabled=False),
        lambda: agent.amend(rule.id, pinned=False),
        lambda: agent.amend(note.id, pinned=True),
        lambda: agent.supersede(rule.id, "Always."),
        lambda: agent.supersede(note.id, rule.content),
        lambda: agent.move(rule.id, "global"),
        lambda: agent.forget(note.id),
        lambda: agent.import_from(
            write_rows(tmp_path / "rows", [{"content": "A", "pinned": True}])
        ),
    ):
        with pytest.raises(terragraph.AccessError, match="only the user"):
            attempt()
    assert app.export("jsonl") == before
    assert agent.reinforce(rule.id).reinforced


def test_a_review_that_stops_at_the_budget_says_what_it_accepted(cli, memory):
    pin(memory, 16)
    plain = memory.capture("Plain.", status="proposed")
    pinned = memory.capture("Pinned.", status="proposed", pinned=True)
    reply = cli("memory", "review", "--accept", plain.id, "--accept", pinned.id)
    assert reply.code == 1
    assert f"Accepted {plain.id}." in reply.err
    assert "budget is 4,000" in reply.err
