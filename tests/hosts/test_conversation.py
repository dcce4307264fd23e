"""Whole conversations in each real host. What counts is what the model received."""

import re

import pytest
from hosts.model import SUMMARY
from hosts.users import ClaudeCode, Codex, Copilot, Gemini, OpenCode, write

# The briefing lists the start of each memory, so each has its own word at its very end.
FILLER = (
    "This was agreed at length by everybody who was in the room on that rainy afternoon, and was "
    "then put on paper under the name"
)
CHORES = "Please get on with the chores."


def save(user, text, word, *options):
    user.terragraph("memory", "capture", f"{text} {FILLER} {word}.", *options)


def first_with(word, turn):
    """The number of the first move that the model chose with this word in view."""
    return next((at for at, request in enumerate(turn.requests) if word in request), None)


def test_a_conversation_is_briefed_recalls_and_resumes(user):
    save(user, "Sign every release.", "ALDER", "--pin")
    save(user, "We use pnpm, never npm.", "BIRCH")
    first = user.says("Tell me a joke about cats. Remember that our mascot is a heron.")
    assert first.requests[0].count("ALDER") == 1
    assert "BIRCH" not in first.requests[0]
    assert "our mascot is a heron." in user.memories()

    # The briefing's command works in the host's shell, whose PATH has no terragraph.
    command = re.search(r"`([^`]+) memory show ID`", first.requests[0])[1]
    save(user, "Greet every visitor.", "CEDAR", "--pin")
    second = user.says(
        "Which package manager do we use?",
        user.shell(f"{command} memory list > listed"),
        resume=True,
    )
    assert "joke about cats" in second.requests[0]
    assert "CEDAR" in second.requests[0]
    assert second.requests[0].count("BIRCH") == 1
    assert "Greet every visitor" in (user.project / "listed").read_text()
    assert "never called" not in user.terragraph("doctor")


def test_rules_arrive_with_the_work_and_the_work_is_noted(user):
    save(user, "Each migration is reversible.", "DOGWOOD", "--path", "db/*.sql")
    save(user, "Each page has a title.", "ELM", "--path", "*.html")
    save(user, "Never push to main.", "FIGWORT")

    def fail():
        save(user, "ENOSPC means that the cache is full.", "GINKGO")
        return user.shell("echo 'write failed: ENOSPC' >&2; exit 3")

    turn = user.says(
        CHORES,
        user.shell("git status && ls"),
        user.read("db/old.sql"),
        user.create("résumé.html"),
        user.shell("git add résumé.html && git commit -qm 'Add a page' && git push origin main"),
        fail,
        *user.plan("Sweep the floor", "Water the plants"),
    )
    arrivals = [first_with(word, turn) for word in ("DOGWOOD", "ELM", "FIGWORT", "GINKGO")]
    assert arrivals == [2, 3, 4, 5]
    assert turn.requests[1].count("<terragraph-memory") == turn.requests[0].count(
        "<terragraph-memory"
    )
    assert [turn.requests[-1].count(word) for word in ("DOGWOOD", "ELM", "FIGWORT")] == [1, 1, 1]
    (commit,) = user.memories("--type", "WorkflowEvent")
    assert commit.endswith("Add a page\nFiles: résumé.html")
    (note,) = user.memories("--type", "Session")
    assert "- résumé.html" in note
    assert "Water the plants" in note
    assert "Sweep the floor" not in note


def test_a_failed_commit_does_not_claim_the_users_own(user):
    def commit_first():
        user.run("git", "commit", "--allow-empty", "-m", "By the user")
        return user.shell("git commit -m Nothing; true")

    assert len(user.says(CHORES, commit_first, user.shell("git commit -m Again")).requests) == 3
    assert user.memories("--type", "WorkflowEvent") == []


def test_a_guard_keeps_a_command_from_running_and_a_plain_rule_does_not(user):
    save(user, "Never tag a release yourself.", "HAZEL", "--guard", "git tag")
    save(user, "Never stash.", "IRONWOOD")
    turn = user.says(CHORES, user.shell("git stash; touch stashed"), user.shell("git tag v1"))
    assert (user.project / "stashed").exists()
    assert user.run("git", "tag") == ""
    assert first_with("guards this command", turn) == 2
    # Where the host cannot ask, the model does, and the user's answer counts.
    user.says("Yes.", user.shell("git tag v1"), resume=True)
    assert user.run("git", "tag") == ("" if isinstance(user, ClaudeCode | Copilot) else "v1\n")


def test_the_tools_share_the_hooks_store_and_only_reading_needs_no_approval(user):
    save(user, "Invoices are numbered by year.", "JUNIPER")
    asking = user.says(
        CHORES,
        *user.find_tools(),
        user.tool("recall", query="invoice numbers"),
        user.tool("retire", id=user.terragraph("memory", "list").split()[0]),
        approving=False,
    )
    assert "JUNIPER" in asking.requests[-1]
    assert bool(user.memories("--status", "retired")) == isinstance(user, OpenCode)
    user.says(CHORES, *user.find_tools(), user.tool("remember", content="The van is red."))
    assert "The van is red." in user.memories()


@pytest.mark.parametrize("user", [ClaudeCode, Codex, Copilot, OpenCode], indirect=True)
def test_a_subagent_gets_the_pinned_rules_and_its_task_is_not_the_users_words(user):
    save(user, "Sign every release.", "KAURI", "--pin")
    task = "Count the pears. Remember that our pears are green."
    turn = user.says(CHORES, *user.delegate(task), task=task)
    assert turn.subagent_requests[0].count("KAURI") == 1
    assert not any("pears" in each for each in user.memories())


@pytest.mark.parametrize("user", [ClaudeCode, Codex, Copilot, OpenCode], indirect=True)
def test_the_pinned_rules_return_after_a_compaction(user):
    save(user, "Sign every release.", "LARCH", "--pin")
    user.says(CHORES, user.create("a.txt"))
    turn = user.compacts()
    before, summary, after = turn.requests[-1].partition(SUMMARY)
    assert summary
    # Copilot puts the text from a start before the whole history.
    assert "This conversation so far" in (before + after if isinstance(user, Copilot) else after)
    assert "LARCH" in turn.requests[-1]
    assert "- a.txt" in turn.requests[-1]


def test_a_rule_that_the_host_loads_itself_arrives_once(user):
    name = {ClaudeCode: "CLAUDE.md", Gemini: "GEMINI.md"}.get(type(user), "AGENTS.md")
    write(user.project / name, f"- We use pnpm, never npm. {FILLER} MAPLE.\n")
    user.terragraph("memory", "import", name)
    assert user.says("Which package manager do we use?").requests[0].count("MAPLE") == 1


def test_in_a_subfolder_memory_works_or_the_user_was_told_and_both_scopes_double_nothing(user):
    save(user, "Sign every release.", "NUTMEG", "--pin")
    below = user.project / "db"
    is_warned = "Started in a subfolder" in user.terragraph("doctor", folder=below)
    assert ("NUTMEG" in user.says(CHORES, folder=below).requests[0]) != is_warned
    user.terragraph("install", user.name, "--user")
    for folder in (below, user.project):
        assert user.says(CHORES, folder=folder).requests[0].count("NUTMEG") == 1


def test_copilot_also_runs_claude_codes_hooks_and_doubles_nothing(new_user):
    user = new_user(Copilot)
    save(user, "Sign every release.", "OAK", "--pin")
    for host in ("claude-code", "copilot"):
        user.terragraph("install", host)
        user.approve()
        assert user.says(CHORES).requests[0].count("OAK") == 1
