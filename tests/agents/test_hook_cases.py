"""Events of the hosts that a plain conversation does not bring."""

import json
import os
import subprocess
import sys

import pytest

# A busy test machine must not make the hook give up.
PATIENT = """
import sys, terragraph.agents.hook as hook
hook.DEADLINE_SECONDS = 60
hook.Hook(sys.argv[1:]).run()
"""


def fire(name, host="claude-code", **event):
    request = json.dumps(
        {"hook_event_name": name, "session_id": "one", "cwd": os.getcwd(), **event}
    )
    command = [sys.executable, "-c", PATIENT, "hook", "--host", host]
    done = subprocess.run(command, input=request, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_only_the_unfinished_points_of_a_to_do_list_reach_the_sessions_note(app):
    conversation = app.conversation("one")
    conversation.prompt("Tidy the build scripts.")
    conversation.edited(["Makefile"])
    todos = [
        {"content": "Rename the targets", "status": "completed"},
        {"content": "Update the guide", "status": "pending"},
    ]
    fire("PostToolUse", tool_name="TodoWrite", tool_input={"todos": todos})
    conversation.end()
    (note,) = app.list(item_type="Session")
    assert "Update the guide" in note.content
    assert "Rename the targets" not in note.content


@pytest.mark.parametrize("error", ["ECONNREFUSED redis", {"message": "ECONNREFUSED redis"}])
def test_an_error_in_a_tools_response_recalls_what_is_known_about_it(app, error):
    app.capture("ECONNREFUSED from redis means its container is down.")
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "make test"}}
    reply = fire("AfterTool", "gemini", **call, tool_response={"error": error})
    assert "container is down" in reply
