"""The plugin, the extension, and what only one host does."""

import shlex
import time

import pytest
from hosts.model import Call
from hosts.users import PROGRAMS, PROJECT, TERRAGRAPH, ClaudeCode, Gemini


def with_terragraph_on_path(user):
    (folder := user.home / "bin").mkdir()
    (folder / "terragraph").symlink_to(TERRAGRAPH)
    user.environment["PATH"] += f":{folder}"
    user.terragraph("memory", "capture", "Sign every release as ALDER.", "--pin")
    user.approve()
    return user


def assert_works_alone_and_beside_install(user, tool_mark):
    for _ in range(2):
        turn = user.says("Remember that our van is red.", *user.find_tools())
        assert turn.requests[0].count("ALDER") == 1
        assert turn.requests[0].count("asked to remember is already saved") == 1
        assert turn.requests[-1].count(tool_mark) == 1
        user.terragraph("install", user.name)


def test_the_claude_code_plugin(new_user):
    user, claude = with_terragraph_on_path(new_user(ClaudeCode)), PROGRAMS / "claude"
    for folder in (PROJECT, PROJECT / "plugins" / "claude-code"):
        user.run(claude, "plugin", "validate", "--strict", folder)
    user.run(claude, "plugin", "marketplace", "add", PROJECT)
    user.run(claude, "plugin", "install", "terragraph@terragraph")
    assert_works_alone_and_beside_install(user, "Record that a memory proved useful")


def test_the_gemini_extension(new_user):
    user, folder = with_terragraph_on_path(new_user(Gemini)), PROJECT / "plugins" / "gemini"
    user.run(PROGRAMS / "gemini", "extensions", "validate", folder)
    user.run(PROGRAMS / "gemini", "extensions", "link", "--consent", folder)
    assert_works_alone_and_beside_install(user, "Record that a memory proved useful")


@pytest.mark.parametrize("user", [ClaudeCode], indirect=True)
def test_a_finished_tasks_notice_is_no_prompt(user):
    user.terragraph("memory", "capture", "Count the pears with the abacus.")
    task = {"description": "Count the pears with the abacus", "prompt": "Go."}
    helper = Call("Agent", {**task, "subagent_type": "general-purpose", "run_in_background": True})
    turn = user.says("Please get on with the chores.", helper)
    assert "<task-notification>" in turn.requests[-1]
    assert "prompt" not in user.terragraph("hook", "log")


@pytest.mark.parametrize("user", [Gemini], indirect=True)
def test_gemini_on_a_terminal_is_briefed_again_after_clear_and_compress(user):
    def tmux(*words):
        return user.run("tmux", "-S", user.home / "tmux", *words)

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, tmux("capture-pane", "-p")
            time.sleep(0.2)

    def enter(line, then_shown):
        user.model.expect(line, [then_shown])
        tmux("send-keys", "-l", line)
        wait_until(lambda: line in tmux("capture-pane", "-p"))
        # A key right after others is taken for pasted text.
        time.sleep(1)
        tmux("send-keys", "Enter")
        wait_until(lambda: then_shown in tmux("capture-pane", "-p"))
        time.sleep(3)
        return "".join(user.model.received).rpartition(line)[2]

    user.terragraph("memory", "capture", "Sign every release as ALDER.", "--pin")
    tmux("new-session", "-d", "-x", "160", "-y", "60", shlex.quote(str(PROGRAMS / "gemini")))
    try:
        wait_until(lambda: "Type your message" in tmux("capture-pane", "-p"))
        assert "ALDER" in enter("Tell me about cats.", "First answer")
        assert "ALDER" not in enter("Tell me about dogs.", "Second answer")
        enter("/compress", "ompress")
        assert "ALDER" in enter("Tell me about owls.", "Third answer")
        enter("/clear", "Type your message")
        assert "ALDER" in enter("Tell me about bats.", "Fourth answer")
    finally:
        tmux("kill-server")
