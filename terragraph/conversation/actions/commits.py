"""Save the commits that an agent's command has made, and no others.

A command's exit status cannot tell: `git commit && git push` fails after it has committed, and
`git commit; true` succeeds when it has not. So git's own record of HEAD is read.
"""

import re
import time

from terragraph.conversation.actions.reflog import Mark, states_its_message
from terragraph.conversation.state import Conversations
from terragraph.disk.files import file_name_for
from terragraph.memories.changes import cleaner_for, commit
from terragraph.memories.save import capture_event, live_twin
from terragraph.model.events import derived_id, is_forgotten
from terragraph.store.git import git_output
from terragraph.workspace.workspace import Workspace, operation

_MAX_AT_ONCE, _MAX_GUESSED = 100, 5
_RECENT_SECONDS = 600
_MAX_MESSAGE_CHARACTERS = 600
_MAX_FILES = 15
_LAYOUT = ("--format=%x01%h%x01%ct%x01%B%x01", "--name-only", "-z", "--no-show-signature")
_REPORTED = r"(?m)^\[.{1,300} ([0-9a-f]{7,64})\] "


def record_commits(
    workspace: Workspace, states: Conversations, key: str, command: str, error: str | None
) -> None:
    """After a command. It can be repeated.

    The user may have committed while it waited for approval, which is one way for it to fail.
    """
    by_subject = error is not None and states_its_message(command)
    marks = states.read(key).marks.get(file_name_for(command))
    made = [Mark(*mark).commits(by_subject=by_subject) for mark in marks or ()]
    names = [name for each in made for name in each or ()] + re.findall(_REPORTED, error or "")
    # With no record from before the command, the latest commits are taken for its own.
    if names or (error is None and (marks is None or None in made)):
        _record(workspace, states, key, names)


def record_late_commits(workspace: Workspace, states: Conversations, key: str) -> None:
    """A host may report the end of a slow command too early, or never."""
    state = states.read(key)
    marks = (Mark(*mark) for each in state.marks.values() for mark in each)
    noted = tuple(each.partition(" ")[0] for each in state.commits)
    made = (name for mark in marks for name in mark.commits(by_subject=True) or ())
    if names := [name for name in made if not name.startswith(noted)]:
        _record(workspace, states, key, names)


def _record(workspace: Workspace, states: Conversations, key: str, names: list[str]) -> None:
    assert workspace.location.repository
    worktree, state = workspace.location.repository.worktree, states.read(key)
    which = ["--no-walk=unsorted", *names[::-1][:_MAX_AT_ONCE]]
    if not names:
        which = [f"-{_MAX_GUESSED}", f"--since={int(time.time()) - _RECENT_SECONDS}", "HEAD"]
    log = git_output(worktree, "log", *_LAYOUT, "--ignore-missing", *which, "--")
    parts = log.decode(errors="replace").split("\1")[1:]
    commits = list(zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=False))
    noted, summaries = {each.partition(" ")[0] for each in state.commits}, []
    for at, (short, moment, message, files) in reversed(list(enumerate(commits))):
        if short in noted or (at and not names and int(moment) <= state.started):
            continue
        message = cleaner_for("hook").text("content", message).strip()[:_MAX_MESSAGE_CHARACTERS]
        listed = [name for each in files.split("\0") if (name := each.strip("\n"))]
        text = f"Commit {short}: {message}\nFiles: {', '.join(listed[:_MAX_FILES]) or 'none'}"
        memory_id = derived_id("commit", f"{short[:7]} {moment}")
        if not workspace.settings().capture.commits or _save(workspace, memory_id, text):
            summaries.append(f"{short} {message}".partition("\n")[0])
    with states.changing(key) as state:
        state.commits += [summary for summary in summaries if summary not in state.commits]


@operation
def _save(workspace: Workspace, memory_id: str, text: str) -> bool:
    """False if the user has forgotten this commit, which then stays out of notes too."""
    fields = {"content": text, "source": "hook", "item_type": "WorkflowEvent", "provenance": "git"}
    fields = cleaner_for("hook").clean(fields)
    with workspace.writing(workspace.context_for_writing(None)) as index:
        if history := index.records.events_of(memory_id):
            return not is_forgotten(history)
        if not live_twin(index, fields):
            commit(workspace, index, ([], capture_event(index.context, fields, memory_id)))
    return True
