import asyncio
import os
import re
import subprocess
from functools import partial

from conftest import PROGRAM, days_ago, write_rows
from mcp import Client, StdioServerParameters


def with_client(steps):
    """Runs the steps against a real server, and returns the tools that it lists."""

    async def session():
        server = StdioServerParameters(
            command=PROGRAM[0], args=[*PROGRAM[1:], "mcp"], env=dict(os.environ)
        )
        async with Client(server) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}

            async def call(name, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == fails, result.content
                assert len(result.content[0].text) <= 12_000
                return result.content[0].text

            await steps(call)
            return tools

    return asyncio.run(session())


def id_in(text):
    return re.search(r"[0-9a-f-]{36}", text)[0]


def test_recall_gives_the_passages_of_a_long_memory_that_answer(app):
    rooms = [
        f"## Room {n}\n\nIts chairs are stacked by the window in the evening." for n in range(60)
    ]
    app.capture("\n\n".join([*rooms, "## Kitchen\n\nThe coffee machine is descaled weekly."]))

    async def steps(call):
        text = await call("recall", query="When is the coffee machine descaled?")
        assert "## Kitchen\n\nThe coffee machine is descaled weekly." in text
        assert "Room 30" not in text
        assert "of 61 passages" in text

    with_client(steps)


def test_the_tools_are_few_and_briefly_described():
    async def no_steps(call):
        pass

    tools = with_client(no_steps)
    # Each of these is called by a test below.
    called = "remember recall teach revise reinforce show briefing retire commitments resolve"
    assert set(tools) == set(called.split())
    assert len(tools) <= 10
    assert all(len(tool.description) < 120 for tool in tools.values())


def test_a_memory_is_recalled_by_the_terms_given_with_it_or_taught_later(app):
    async def steps(call):
        note = {"content": "Ask the night shift.", "concepts": ["Escalation: red phone"]}
        saved = id_in(await call("remember", **note, context="repo"))
        found = await call("recall", query="red phone")
        assert "Ask the night shift.\nmatched: Escalation" in found
        assert "no memory" in await call("recall", query="volcanic eruption")
        await call("teach", concept="Escalation", terms=["wake someone"])
        assert saved in await call("recall", query="wake someone", brief=True)
        assert app.show(saved).context == "repo"

    with_client(steps)


def test_a_revised_memory_is_shown_and_in_the_briefing(app):
    saved = app.capture("Ask the night shift.", context="repo").id

    async def steps(call):
        revised = id_in(await call("revise", id=saved[:8], content="Ask the day shift."))
        assert "[Experience, repo]\nAsk the day shift." in await call("show", ids=[revised])
        assert "day shift" in await call("briefing")

    with_client(steps)


def test_a_memory_is_reinforced_and_retired(app):
    saved = app.capture("Ask the night shift.", context="repo").id

    async def steps(call):
        await call("reinforce", id=saved)
        await call("retire", id=saved)

    with_client(steps)
    assert (app.show(saved).status, len(app.show(saved).reinforced)) == ("retired", 1)


def test_a_commitment_is_listed_until_it_is_resolved(app):
    async def steps(call):
        reply = await call("remember", content="Send it.", type="commitment", due="2020-01-01")
        assert "OVERDUE" in await call("commitments")
        await call("resolve", id=id_in(reply), note="Sent.")
        assert await call("commitments") == "None."

    with_client(steps)


def test_a_refused_call_is_an_error_that_says_why(app):
    pinned = app.capture("Never force-push.", pinned=True).id

    async def steps(call):
        assert "only the user" in await call("revise", fails=True, id=pinned, content="Always.")
        assert "No memory in view" in await call("show", fails=True, ids=["nowhere"])
        reply = await call("remember", fails=True, content="password=hunter2")
        assert "looks like a password" in reply

    with_client(steps)


def test_replies_keep_to_a_budget_mask_secrets_and_say_what_they_cut(app, tmp_path):
    rows = [{"id": f"m{n}", "content": f"redis note {n} " * 60} for n in range(1_000)]
    app.import_from(
        write_rows(tmp_path / "rows", [*rows, {"id": "big", "content": "word " * 199_000 + "END"}])
    )
    app.capture("kafka has password=hunter2", allow_secrets=True)

    async def steps(call):
        assert "more left out for length" in await call("recall", query="redis", limit=50)
        assert "characters cut" in await call("show", ids=["big", "m1"])
        assert (await call("show", ids=["big"], offset=990_000)).endswith("END")
        assert "left out for length" in await call("briefing")
        assert "password=[masked]" in await call("recall", query="kafka")

    with_client(steps)


def test_an_agent_that_saves_what_the_user_just_asked_for_makes_no_twin(app):
    app.conversation("one").prompt("Remember that I prefer tabs.")

    async def steps(call):
        reply = await call(
            "remember",
            content="User prefers tabs for indentation",
            type="Preference",
            concepts=["Indentation: whitespace"],
        )
        assert reply.startswith("Already saved")
        assert (await call("remember", content="The user never prefers tabs")).startswith("Saved")

    with_client(steps)
    assert app.retrieve("whitespace")[0].memory.content == "I prefer tabs."
    assert app.count() == 2


def test_the_server_exits_when_its_input_closes():
    assert subprocess.run([*PROGRAM, "mcp"], input=b"", timeout=60).returncode == 0


def test_a_retelling_that_moves_or_adds_a_word_is_saved(app):
    app.conversation("one").prompt("Remember that we deploy staging before production.")

    async def steps(call):
        for text in (
            "For hotfixes we deploy production before staging.",
            "We deploy production before staging.",
            "We deploy staging before production on Fridays.",
        ):
            assert (await call("remember", content=text)).startswith("Saved")

    with_client(steps)
    assert app.count() == 4


def test_an_agent_cannot_retitle_a_pinned_rule_by_saving_its_text(app):
    rule = app.capture("Never force-push.", pinned=True)

    async def steps(call):
        reply = await call("remember", fails=True, content=rule.content, title="OBSOLETE")
        assert "only the user" in reply
        assert (await call("remember", content=rule.content)).startswith("Already saved")

    with_client(steps)
    assert app.list() == (rule,)


def test_each_tool_says_truly_whether_it_reads_adds_or_takes_away():
    async def no_steps(call):
        pass

    hints = {name: tool.annotations for name, tool in with_client(no_steps).items()}
    reading = {name for name in hints if hints[name].read_only_hint}
    assert reading == {"recall", "show", "commitments", "briefing"}
    taking = {name for name in hints if hints[name].destructive_hint}
    assert taking == {
        "revise",
        "retire",
        "resolve",
    }
    assert all(each.idempotent_hint and not each.open_world_hint for each in hints.values())


def test_repeating_a_call_changes_nothing_and_remember_replaces_no_title(app):
    old = app.capture("Ask the night shift.", title="Escalation").id
    due = app.capture("Send it.", due="2020-01-01").id
    calls = {
        "remember": {"content": "Ask the night shift.", "title": "Other"},
        "teach": {"concept": "Escalation", "terms": ["red phone"]},
        "reinforce": {"id": old},
        "revise": {"id": old, "content": "Ask the day shift."},
        "resolve": {"id": due, "note": "Sent."},
        "retire": {"id": due},
    }

    async def steps(call):
        for name, arguments in calls.items():
            await call(name, **arguments)
            before = app.list(), app.roles.concepts()
            await call(name, fails=name == "revise", **arguments)
            assert (app.list(), app.roles.concepts()) == before

    with_client(steps)
    assert app.show(old).title == "Escalation"


def test_recall_filters_by_date_and_says_what_was_done(app, tmp_path):
    hook = {"item_type": "WorkflowEvent", "source": "hook", "provenance": "git"}
    rows = [{"content": f"Commit {n}", "created_at": days_ago(1), **hook} for n in range(8)]
    rows += [{"content": f"Redis {n} is the cache.", "created_at": days_ago(n)} for n in (0, 30)]
    app.import_from(write_rows(tmp_path / "rows", rows))

    async def steps(call):
        recall = partial(call, "recall", time_zone="UTC")
        assert "Redis 30" not in await recall(query="redis", since="last week")
        assert "Redis 30" in (earlier := await recall(query="redis", until="last week"))
        assert "Redis 0" not in earlier
        assert (await recall(query="what did we do yesterday?")).count("matched: yesterday") == 8
        assert "(2 of 8)]" in await recall(query="commits", since="2d", brief=True, limit=2)
        assert "is no date" in await recall(query="redis", since="soon", fails=True)

    with_client(steps)
