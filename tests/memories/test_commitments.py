from datetime import date

import pytest
from conftest import days_ago

import terragraph
from terragraph.model import dates


@pytest.fixture
def a_wednesday(monkeypatch):
    monkeypatch.setattr(dates, "today", lambda: date(2027, 3, 10))


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("friday", "2027-03-12"),
        ("Friday at 5pm", "2027-03-12"),
        ("by Mon", "2027-03-15"),
        ("wednesday", "2027-03-10"),
        ("next wednesday", "2027-03-17"),
        ("tomorrow", "2027-03-11"),
        ("in 2 weeks", "2027-03-24"),
        ("2027-04-03", "2027-04-03"),
        ("2027/4/3", "2027-04-03"),
        ("2027-04-03T17:00:00Z", "2027-04-03"),
        ("3rd April", "2027-04-03"),
        ("March 5", "2028-03-05"),
        ("Saturday, April 3, 2027", "2027-04-03"),
        ("25/12/2027", "2027-12-25"),
        ("12/25/2027", "2027-12-25"),
    ],
)
def test_a_due_date_as_people_write_it(memory, a_wednesday, text, day):
    saved = memory.capture("Send the report.", due=text)
    assert (saved.due, saved.item_type, saved.status) == (day, "Commitment", "open")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03/04/2027", "2027-03-04 or 2027-04-03"),
        ("3/4", "could be"),
        ("25/12/27", "could be"),
        ("next friday", "2027-03-12 or 2027-03-19"),
        ("Friday 3 April 2027", "is a Saturday"),
        ("March", "not one day"),
        ("2027", "not one day"),
        ("2027-02-30", "not one day"),
        ("soon", "not one day"),
    ],
)
def test_an_ambiguous_date_is_refused(memory, a_wednesday, text, cause):
    with pytest.raises(terragraph.InvalidInputError, match=cause):
        memory.capture("Send the report.", item_type="commitment", due=text)


@pytest.fixture
def listed(cli, add):
    """Saves one of each state, and lists their ids by the command."""
    old = {"item_type": "Commitment", "created_at": days_ago(20)}
    add(
        {"id": "late", "content": "A", "item_type": "Commitment", "due": "2020-01-01"},
        {"id": "quiet", "content": "B", **old, "item_type": "Blocker"},
        {"id": "soon", "content": "C", "item_type": "Commitment", "due": "2999-01-01"},
        {"id": "waits", "content": "D", **old, "status": "waiting", "due": "2020-01-02"},
        {"id": "planned", "content": "E", **old, "status": "Scheduled"},
        {"id": "note", "content": "F"},
    )

    def ids_with(*flags):
        return [
            each["id"]
            for each in cli("memory", "commitments", *flags, "--format", "json").json["items"]
        ]

    return ids_with


def test_only_open_ones_are_listed_and_raise_alerts(listed):
    assert listed() == ["late", "soon", "quiet"]
    assert listed("--overdue") == listed("--overdue", "--all") == ["late"]
    assert listed("--stale", "--all") == ["quiet"]


def test_a_resolved_one_leaves_the_list_and_keeps_its_note(cli, memory, listed):
    assert cli("memory", "resolve", "late", "--note", "Sent.").code == 0
    assert (listed(), listed("--all")[-1], memory.show("late").resolution) == (
        ["soon", "quiet"],
        "late",
        "Sent.",
    )


def test_the_briefing_has_open_ones_but_not_those_that_wait(memory, listed):
    assert "(id waits)" not in memory.briefing().text
    assert "(id quiet)" in memory.briefing().text


def test_a_plain_note_cannot_be_resolved(cli, listed):
    assert "only commitments" in cli("memory", "resolve", "note").err


def test_the_same_commitment_for_another_day_is_a_second_one(memory):
    for day in ("2031-01-05", "2031-02-05", "2031-01-05"):
        memory.capture("Send the report.", due=day)
    assert [each.memory.due for each in memory.commitments()] == ["2031-01-05", "2031-02-05"]
