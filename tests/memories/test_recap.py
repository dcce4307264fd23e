"""Recall by time."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from conftest import commit_all, ids, write

import terragraph
from terragraph.memories.time_questions import time_question
from terragraph.model.events import timestamp

WEDNESDAY = date(2027, 3, 31)
YESTERDAY, LAST_WEEK = "2027-03-30", "2027-03-22 to 2027-03-28"
QUESTIONS = {
    "What did we do yesterday?": YESTERDAY,
    "what’d we do yesterday": YESTERDAY,
    "Good morning! Can you remind me what we were working on yesterday afternoon?": YESTERDAY,
    "Yesterday, what did I get done?": YESTERDAY,
    "hey, where did we leave off on Friday": "2027-03-26",
    "What have I been working on this week?": "2027-03-29 to 2027-04-04",
    "What did you change in the billing code last week?": LAST_WEEK,
    "what changed since Monday?": "2027-03-29 to 2027-03-31",
    "What happened between Monday and Tuesday?": "2027-03-29 to 2027-03-30",
    "what did we ship from Monday to Friday": "2027-03-22 to 2027-03-26",
    "What did we do yesterday and today?": "2027-03-30 to 2027-03-31",
    "What were we doing two weeks ago?": "2027-03-15 to 2027-03-21",
    "Which files did we touch on 5 March?": "2027-03-05",
    "Summarize yesterday's work for the standup.": YESTERDAY,
    "show me the commits from last week": LAST_WEEK,
    "Give me a quick recap of last week.": LAST_WEEK,
    "Continue from where we left off yesterday.": YESTERDAY,
    "Write my standup: did I commit anything yesterday?": YESTERDAY,
    "What did we do yesterday? Then deploy it.": YESTERDAY,
    "What did we do on Tuesday last week?": "2027-03-23",
    "What did we ship in 2026?": "2026-01-01 to 2026-12-31",
}
MENTIONS = [
    "yesterday",
    "The build broke yesterday. Fix it.",
    "Use the approach we talked about yesterday.",
    "Can we ship on Friday?",
    "What should we do today?",
    "What do we do on Friday?",
    "Tell me what we do on Friday.",
    "What did we change so the job runs on Monday?",
    "What did we do about the Friday deploy freeze?",
    "What did we do with today's date parsing?",
    'Add a test for the query "what did we do yesterday?"',
    "Why did the job fail last night?",
    "Show last week's signups in the chart.",
    "What is the date of last Monday in Python?",
    "What did we do with May?",
    "Work on Friday.",
    "Commit today",
    "The changes from yesterday broke the login.",
    "What did we do on 31 February?",
    "What did we do?",
    "What changed in React 2024?",
]


@pytest.mark.parametrize("text", QUESTIONS)
def test_a_question_about_past_work_gives_its_days(text):
    assert str(time_question(text, WEDNESDAY, is_prompt=True).period) == QUESTIONS[text]


@pytest.mark.parametrize("text", MENTIONS)
def test_a_mention_of_a_day_is_no_such_question(text):
    assert time_question(text, WEDNESDAY, is_prompt=True) is None


def at(days_back, hour=12, zone=None):
    day = datetime.now(zone).date() - timedelta(days_back)
    return datetime.combine(day, time(hour), zone).astimezone(zone).isoformat()


def note(name, text, moment):
    kind = {"item_type": "Session", "source": "hook"}
    return {"id": name, "content": f"Goal: {text}", "created_at": moment, **kind}


def commit(name, text, moment):
    kind = {"item_type": "WorkflowEvent", "source": "hook", "provenance": "git"}
    return {"id": name, "content": f"Commit 1a2b3c4: {text}", "created_at": moment, **kind}


@pytest.fixture
def worked(add, memory):
    add(
        note("note", "Speed up the invoices", at(1, 0)),
        commit("kafka", "Upgrade Kafka", at(1, 10)),
        commit("late", "Cache the totals", at(1, 23)),
        commit("before", "Rename the columns", at(2, 23)),
        commit("today", "Mend the login", at(0, 0)),
        {"id": "chosen", "content": "Use pnpm.", "item_type": "Decision", "created_at": at(1)},
        {"id": "rule", "content": "Never deploy to staging by hand.", "created_at": at(30)},
    )
    return memory


def test_the_days_notes_come_first_and_then_their_commits(worked):
    answer = worked.retrieve("What did we do yesterday?", explain=True)
    assert ids(answer) == ["note", "late", "kafka"]
    assert (answer[1].rests_on, answer[1].evidence[0].concepts) == ("time", (at(1)[:10],))
    assert answer[1].matched_concepts[1].endswith(f"{at(1)[:10]} 23:00 (2 of 3)")
    assert ids(worked.retrieve("yesterday", limit=1, offset=1)) == ["late"]
    assert worked.retrieve("yesterday", offset=9).reason == "past_end"


def test_a_subject_goes_first_and_decisions_come_when_asked_for(worked):
    assert ids(worked.retrieve("What did we do on Kafka yesterday?")) == ["kafka", "note", "late"]
    assert ids(worked.retrieve("What did we decide yesterday?"))[0] == "chosen"


def test_filters_narrow_the_answer_or_give_its_days(worked):
    ask = worked.retrieve
    assert ids(ask("what did we do yesterday", item_type="session")) == ["note"]
    assert ids(ask("what did we do in the last 5 days", until="2 days ago")) == ["before"]
    assert ids(ask("what did we do?", since="today")) == ["today"]
    assert ask("what did we do yesterday", since="today").reason == "nothing_then"
    assert ids(ask("staging", since="last week")) == []
    assert ids(ask("staging", until="last week")) == ["rule"]


def test_days_with_nothing_are_named_in_the_reason(worked, cli):
    reply = cli("memory", "retrieve", "what did we do 9 days ago?").out
    assert f"No session note or commit was saved for 9 days ago ({at(9)[:10]})." in reply
    assert 'done "yesterday"' in cli("memory", "retrieve", "yesterday", "--explain").out


@pytest.mark.parametrize("name", ["Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu"])
def test_days_are_those_of_the_named_time_zone(add, memory, name):
    hours = {"before": (2, 23), "early": (1, 0), "late": (1, 23), "after": (0, 0)}
    add(*(commit(key, key, at(*hours[key], ZoneInfo(name))) for key in hours))
    assert ids(memory.retrieve("yesterday", time_zone=name)) == ["late", "early"]
    assert memory.count(since="yesterday", until="1 day ago", time_zone=name) == 2


@pytest.mark.parametrize(
    "filters",
    [{"since": "today", "until": "yesterday"}, {"time_zone": "Mars"}, {"time_zone": "../x"}],
)
def test_bad_days_and_zones_are_refused(memory, filters):
    with pytest.raises(terragraph.InvalidInputError, match=r"is after|not known"):
        memory.list(**filters)


def test_a_prompt_that_asks_gets_the_days_and_keeps_its_rules(worked):
    conversation = worked.conversation("one")
    given = conversation.prompt("What did we do yesterday? Then deploy to staging.")
    for part in ("invoices", "Upgrade Kafka", "Cache the totals", "by hand", 'matched="yesterday'):
        assert part in given.text
    assert "Mend the login" not in given.text
    assert "recalled 4 memories (yesterday" in given.notice
    assert conversation.prompt("What did we do yesterday?").text == ""


@pytest.mark.parametrize(
    "prompt",
    [*MENTIONS[:3], "Translate this:\n```\nWhat did we do yesterday?\n```"],
)
def test_a_prompt_that_mentions_a_day_gets_nothing_by_time(worked, prompt):
    assert all(hit.rests_on != "time" for hit in worked.apply(prompt).hits)


def test_a_busy_day_leaves_room_for_the_rules(worked, add):
    add(*(commit(f"c{n}", f"Step {n} " + "and more " * 50, at(1)) for n in range(60)))
    applied = worked.apply("What did we do yesterday? Then deploy to staging.", budget=2_000)
    assert {"note", "rule"} <= {*ids(applied.hits)}
    assert "(1 of 63)" in applied.text


def test_what_the_hooks_saved_is_given_back_the_next_day(app, tmp_path, days_pass):
    first = app.conversation("first")
    first.prompt("Make the invoice export faster.")
    commit_all(write(tmp_path / "app", {"export.py": "pass\n"}))
    first.command_ended("git commit -m Change")
    first.end()
    days_pass(1)
    given = app.conversation("second").prompt("what did we do yesterday?").text
    assert "Goal: Make the invoice export faster." in given
    assert "Files: export.py" in given


def test_a_conversation_counts_on_each_day_that_it_changed_something(app, monkeypatch):
    for days_back in (3, 1):
        moment = timestamp(datetime.fromisoformat(at(days_back, zone=ZoneInfo("UTC"))))
        for module in ("model.events", "memories.save"):
            monkeypatch.setattr(f"terragraph.{module}.timestamp", lambda moment=moment: moment)
        app.conversation("long").edited([f"file{days_back}.py"])
        app.conversation("long").turn_ended()
    found = [app.retrieve(f"what did we do {n} days ago", time_zone="UTC") for n in (3, 2, 1, 0)]
    assert list(map(len, found)) == [1, 0, 1, 0]
