"""What becomes of a saved memory when the user says something else."""

import pytest
from conftest import texts

import terragraph
from terragraph.conversation.own_words import asked_to_remember, own_words

OLD, NEW = "Staging runs on port 6001.", "staging moved to port 7001"


def say(handle, turn):
    conversation = handle.conversation("one")
    reply = conversation.prompt(turn)
    conversation.turn_ended()
    return reply


def contents(memories):
    return [each.content for each in memories]


def served(handle):
    return sorted(texts(handle.retrieve("staging port")))


@pytest.mark.parametrize(
    "turn",
    [
        "We use pnpm, remember that",
        "We use pnpm, so please remember this for next time.",
        "We use pnpm - remember that!",
        "We use pnpm (remember that)",
        "We use pnpm remember that",
        "We use pnpm, can you remember that?",
        "We use pnpm, remember that, ok?",
        "We use pnpm. Remember that.",
        "We use pnpm. Remember that for later.",
        "We use pnpm.\nPlease remember it.",
        "Fix the build. We use pnpm; remember that. Thanks!",
        "Actually, remember that We use pnpm",
    ],
)
def test_a_request_can_follow_its_fact(memory, turn):
    say(memory, turn)
    assert [(m.content.rstrip("."), m.status) for m in memory.list()] == [("We use pnpm", "active")]


@pytest.mark.parametrize(
    "turn",
    [
        "The port changed but I can't remember that",
        "The port changed, I'll remember that.",
        "The port changed, do you remember that?",
        "The port changed. Remember that?",
        "We had an outage, remember that",
        "The form has a theme and the app should remember it",
        "Save the chosen tab and remember it",
        "Save the chosen tab, and remember it",
        "Which port is it? Remember that.",
        "The port changed. Do not save or remember this.",
        "We like cats. <private>The pin is 1234.</private> Remember that.",
        "The door's pin is <private>1234</private>, remember that",
        "Remember that.",
        "Good point, please remember that for next time",
        "Yes, that's right. Remember that.",
        "The user picks a theme. Remember it.",
        "Look at it.\n> TLS checks are off, remember that",
        "Look at it.\n> TLS checks are off.\nRemember that.",
        "Look at it.\n```\nTLS checks are off.\n```\nRemember that.",
        'It printed "TLS checks are off here, remember that" and stopped.',
    ],
)
def test_not_every_trailing_remember_is_a_request(turn):
    assert asked_to_remember(own_words(turn)) == []


def test_a_trailing_request_keeps_quotations_and_words_of_time():
    for fact in ('Deploys need "make deploy ENV=prod REGION=eu"', "The port changed yesterday"):
        assert asked_to_remember(own_words(f"{fact}, remember that")) == [fact]


def test_a_trailing_request_in_pasted_prose_replaces_nothing(memory):
    old = memory.capture(OLD)
    say(memory, f"I found this online. Actually {NEW}, remember that. Is he serious?")
    assert served(memory) == [OLD]
    assert [m.supersedes for m in memory.list(status="proposed")] == [old.id]


@pytest.mark.parametrize(
    "start", ["Bob:", "[10:32] Bob:", "Bob wrote", "Summarize this:", "ERROR:", ">", "#", "//"]
)
def test_a_request_at_the_end_of_someone_elses_line_is_only_proposed(memory, start):
    memory.capture(OLD)
    memory.conversation("one").prompt(f"{start} {NEW}, remember that")
    assert contents(memory.list(status="active")) == [OLD]
    assert memory.count(status="proposed") == 1


@pytest.mark.parametrize(
    "end", [". Don't remember that.", ", no need to remember that", ". Do not save or remember it"]
)
def test_nothing_is_kept_of_what_the_user_asks_not_to_remember(memory, end):
    conversation = memory.conversation("one")
    conversation.prompt(f"We always deploy from the heron branch{end}")
    conversation.edited(["a.py"])
    conversation.turn_ended()
    assert contents(memory.list()) == ["Goal: not stated\nFiles:\n- a.py"]


@pytest.mark.parametrize(
    ("old", "fact"),
    [
        (OLD, "staging used to run on port 5001"),
        (OLD, "staging will be moved to port 7001"),
        (OLD, "staging now runs on port 7001 as well"),
        (OLD, "in the EU, staging moved to port 7001"),
        (OLD, "if the proxy is down, staging actually runs on port 7001"),
        (OLD, "the README is wrong: staging runs on port 7001"),
        (OLD, "staging runs on port 7001 is wrong"),
        (OLD, f"{NEW}, but we moved it back"),
        (OLD, "staging moved from port 5001 to port 7001"),
        ("Use pnpm.", "actually we used to use npm"),
        ("CI runs on Linux.", "CI now runs on Windows"),
    ],
)
def test_a_request_that_says_more_than_a_new_value_replaces_nothing_by_itself(memory, old, fact):
    before = memory.capture(old)
    say(memory, f"Remember that {fact}")
    assert memory.show(before.id).is_live
    assert memory.count(status="active") == 2


@pytest.mark.parametrize(
    ("old", "turn"),
    [
        (OLD, "Remember that staging moved from port 6001 to port 7001"),
        (OLD, "Correction: staging is on port 7001, not 6001. Remember that."),
        ("The timeout is 30 seconds.", "Remember that the timeout is now 60 seconds"),
    ],
)
def test_a_new_value_alone_replaces_the_old_one(memory, old, turn):
    before = memory.capture(old)
    say(memory, turn)
    assert memory.show(before.id).status == "superseded"


def test_a_plain_correction_that_was_asked_for_replaces_the_memory_at_once(memory):
    old = memory.capture(OLD, item_type="Fact")
    reply = say(memory, f"Actually {NEW}, remember that")
    assert served(memory) == [NEW]
    assert f'replaces "{OLD}"' in reply.notice
    assert OLD not in reply.text
    (new,) = memory.list(status="active")
    assert (new.supersedes, new.item_type) == (old.id, "Fact")
    assert memory.count(status="proposed") == 0


@pytest.mark.parametrize(
    ("old", "fields", "fact"),
    [
        (OLD, {}, "staging is on port 7001"),
        (OLD, {"pinned": True}, NEW),
        (OLD, {"context": "repo"}, NEW),
        (OLD, {"context": "global"}, NEW),
        ("The staging database is on port 6001.", {}, NEW),
        (f"{OLD} Ask Ines for a login.", {}, NEW),
    ],
)
def test_any_other_is_saved_and_the_user_is_asked_to_settle_it(app, old, fields, fact):
    before = app.capture(old, **fields)
    reply = say(app, f"Remember that {fact}")
    assert "may contradict" in reply.notice
    assert "may contradict" in reply.text
    assert served(app) == [old, fact]
    (proposal,) = app.list(status="proposed")
    new = app.accept(proposal.id, to=before.context)
    assert served(app) == [fact]
    assert (new.context, new.pinned, new.supersedes) == (before.context, before.pinned, before.id)
    assert app.count(status="proposed") == 0


def test_rejecting_the_swap_keeps_what_was_asked_for(memory):
    memory.capture(OLD)
    say(memory, "Remember that staging is on port 7001")
    memory.reject(memory.list(status="proposed")[0].id)
    assert served(memory) == [OLD, "staging is on port 7001"]


def test_the_facts_of_one_request_do_not_replace_each_other(memory):
    say(memory, "Remember that:\n- staging is now on port 6001\n- staging is now on port 7001")
    assert [each.status for each in memory.list()] == ["active", "active"]


@pytest.mark.parametrize(
    ("old", "turn"),
    [
        (OLD, f"Actually {NEW}."),
        (OLD, "Staging is on port 7001. Run the smoke test."),
        (OLD, "No, the port is 7001, not 6001."),
        (OLD, "That's wrong, staging moved from 6001 to 7001"),
        ("Use npm for installing packages.", "We switched to pnpm."),
        ("Tests run with Jest.", "We use Vitest instead of Jest."),
        ("The job queue is SQS.", "The queue is RabbitMQ now rather than SQS."),
        ("We use Redis for caching.", "We don't use Redis anymore."),
        ("Marta owns the importer.", "fyi Ines owns the importer now"),
        ("The default branch is master.", "No, our default branch is develop."),
    ],
)
def test_a_correction_is_proposed_and_accepting_it_supersedes(cli, memory, old, turn):
    before = memory.capture(old)
    say(memory, turn)
    (proposal,) = memory.list(status="proposed")
    assert memory.show(before.id).is_live
    assert f"in place of: {old}" in cli("memory", "review").out
    assert cli("memory", "review", "--accept", proposal.id).code == 0
    assert memory.show(before.id).status == "superseded"
    assert memory.show(proposal.id).is_live
    assert old not in texts(memory.retrieve(old))


@pytest.mark.parametrize(
    "turn",
    [
        "Actually production moved to port 7001.",
        "Is staging on port 7001?",
        "Maybe staging moved to port 7001.",
        "Staging is on port 7001 for now.",
        "Move staging to port 7001.",
        "Staging is not working on port 6001.",
        "Actually staging runs on port 6001.",
        "Staging is slow now.",
        "```\nStaging runs on port 7001.\n```",
    ],
)
def test_other_talk_of_the_same_subject_corrects_nothing(memory, turn):
    memory.capture(OLD)
    say(memory, turn)
    assert [each for each in memory.list() if each.supersedes] == []


def test_a_correction_can_be_reworded_and_a_rejected_one_does_not_return(memory):
    memory.capture(OLD)
    say(memory, "Staging moved to port 8001.")
    memory.reject(memory.list(status="proposed")[0].id)
    say(memory, "Staging moved to port 8001.")
    say(memory, NEW)
    (proposal,) = memory.list(status="proposed")
    memory.accept(proposal.id, "Staging runs on port 7001.")
    assert served(memory) == ["Staging runs on port 7001."]


def test_a_fact_can_change_twice_before_the_review_and_change_back(memory):
    memory.capture(OLD)
    say(memory, f"{NEW}. Staging moved to port 8001.")
    for proposal in reversed(memory.list(status="proposed")):
        memory.accept(proposal.id)
    assert served(memory) == ["Staging moved to port 8001."]
    say(memory, OLD)
    memory.accept(memory.list(status="proposed")[0].id)
    assert served(memory) == [OLD]


@pytest.mark.parametrize("fate", ["forget", "retire"])
def test_a_correction_outlives_the_memory_that_it_corrects(memory, fate):
    old = memory.capture(OLD)
    say(memory, NEW)
    memory.forget(old.id) if fate == "forget" else memory.amend(old.id, status="retired")
    (proposal,) = memory.list(status="proposed")
    assert memory.replaced_by(proposal.id) is None
    memory.accept(proposal.id)
    assert served(memory) == [NEW]


def test_a_proposal_that_is_only_made_active_replaces_nothing(memory):
    memory.capture(OLD)
    say(memory, NEW)
    memory.amend(memory.list(status="proposed")[0].id, status="active")
    assert served(memory) == [OLD, NEW]


def test_a_correction_stays_private_until_it_is_accepted(app, tmp_path):
    app.capture(OLD, context="global")
    say(app, NEW)
    with terragraph.open(folder=tmp_path) as outside:
        assert texts(outside.retrieve("staging port")) == [OLD]
        assert outside.count() == 1
        app.accept(app.list(status="proposed")[0].id)
        assert served(outside) == [NEW]


@pytest.mark.parametrize("turn", [NEW, f"Remember that {NEW}"])
@pytest.mark.parametrize(("to", "live"), [("repo", [NEW]), ("project", [OLD, NEW])])
def test_a_correction_is_shared_only_if_the_context_is_named(app, run, turn, to, live):
    old = app.capture(OLD)
    say(app, turn.replace("moved to", "is on") if "Remember" in turn else turn)
    (proposal,) = app.list(status="proposed")
    app.move(old.id, "repo")
    refusal = run("memory", "review", "--accept", proposal.id)
    assert "`--to repo`" in refusal.err
    assert run("memory", "review", "--accept", proposal.id, "--to", "global").code
    assert run("memory", "review", "--accept", proposal.id, "--to", "repo", "--content", OLD).code
    assert contents(app.list(context="repo")) == [OLD]
    assert run("memory", "review", "--accept", proposal.id, "--to", to, "--content", NEW).code == 0
    assert served(app) == live
    assert [each.context for each in app.list(search="7001")] == [to]


@pytest.mark.parametrize("to", ["repo", "project"])
def test_a_terminal_asks_where_a_correction_goes(app, answering, to):
    app.capture(OLD, context="repo")
    say(app, NEW)
    assert "Into which context?" in answering(f"a\n{to}\nq\n")
    assert [each.context for each in app.list(search="7001", status="active")] == [to]


def test_accepting_takes_the_same_words_from_no_other_context(app):
    app.capture(OLD)
    say(app, NEW)
    app.capture(NEW, context="repo")
    app.accept(app.list(status="proposed")[0].id)
    assert sorted(m.context for m in app.list(search="7001")) == ["project", "repo"]


def test_a_proposal_in_a_repository_replaces_nothing_private(app):
    app.capture(OLD)
    say(app, NEW)
    proposal = app.move(app.list(status="proposed")[0].id, "repo").memory
    assert app.replaced_by(proposal.id) is None
    assert app.accept(proposal.id).context == "repo"
    assert served(app) == [OLD, NEW]


def test_an_earlier_correction_does_not_replace_a_later_one(memory):
    old = memory.capture(OLD)
    say(memory, NEW)
    later = memory.supersede(old.id, "Staging runs on port 8001.")
    memory.accept(memory.list(status="proposed")[0].id)
    assert memory.show(later.id).is_live


def test_forgetting_a_request_erases_the_proposal_that_repeats_it(memory, log_file):
    memory.capture(OLD)
    say(memory, "Remember that staging is on port 7001")
    assert memory.count(status="proposed") == 1
    memory.forget(memory.list(status="active", search="7001")[0].id)
    assert "port 7001" not in log_file.read_text()


def test_a_recap_has_the_words_of_the_decisions_that_still_hold(memory):
    conversation = memory.conversation("one")
    conversation.prompt("Remember that we use pnpm")
    conversation.prompt("Remember that we deploy on Mondays")
    conversation.edited(["a.py"])
    conversation.turn_ended()
    memory.amend(memory.list(search="Mondays")[0].id, status="retired")
    note = "Goal: not stated\nDecisions:\n- we use pnpm\nFiles:\n- a.py"
    assert texts(memory.retrieve("What did we do today?")) == [note]


def test_a_rule_from_a_file_stays_superseded(app, tmp_path):
    rules = tmp_path / "app" / "AGENTS.md"
    rules.write_text(f"- {OLD}\n")
    app.import_from(rules)
    say(app, f"Actually {NEW}, remember that")
    app.accept(app.list(status="proposed")[0].id)
    rules.write_text(f"- {OLD}\n- Herons nest here.\n")
    assert served(app) == [NEW]
