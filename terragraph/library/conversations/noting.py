"""What is saved from a conversation without being asked: commits, its note, and proposals."""

import os
import time
from contextlib import suppress

from terragraph.library import finding
from terragraph.library.conversations import proposals
from terragraph.library.saving import Capture, Fields, capture, capture_event
from terragraph.library.workspace import Workspace, operation
from terragraph.library.writing import apply_fields, cleaner_for, commit, writing
from terragraph.lifecycle.extraction import durable_statements, statements_by_command
from terragraph.lifecycle.own_words import asked_to_remember, sentences_of
from terragraph.lifecycle.session_note import SessionNote
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.events import fold
from terragraph.model.memory import Memory
from terragraph.model.text import snippet
from terragraph.store.conversations import Conversations, State
from terragraph.store.git import git_output
from terragraph.store.settings import OFF_VARIABLE

_MAX_COMMITS_AT_ONCE = 5
_COMMIT_AGE_SECONDS = 600
_MAX_MESSAGE_CHARACTERS = 600
_MAX_FILES_OF_A_COMMIT = 15
_MIN_GOAL_WORDS = 4
_GOAL_WIDTH = 200


class Notes:
    """Each step can be repeated, since a hook that runs out of time is run again detached."""

    def __init__(self, workspace: Workspace, key: str) -> None:
        self._workspace = workspace
        self._key = key
        self._states = Conversations(workspace.place.home)
        self._switches = workspace.settings().capture

    def remember(self, facts: list[str]) -> list[Memory]:
        fields: Fields = {"provenance": proposals.ASKED}
        saved = [self._capture(fact, fields) for fact in facts]
        with self._states.changing(self._key) as state:
            state.decisions += [each.id for each in saved if each.id not in state.decisions]
        return saved

    def record_commits(self, worktree: str) -> None:
        """Git says what was committed. The command's text cannot: it may have failed."""
        state = self._states.read(self._key)
        since = f"--since={int(time.time()) - _COMMIT_AGE_SECONDS}"
        layout = ("--format=%x00%h%x00%ct%x00%B%x00", "--name-only", "--no-show-signature")
        log = git_output(worktree, "log", f"-{_MAX_COMMITS_AT_ONCE}", since, *layout)
        parts = log.decode(errors="replace").split("\0")[1:]
        commits = list(zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True))
        summaries = []
        for at, (short, moment, message, names) in reversed(list(enumerate(commits))):
            if at and int(moment) <= state.started:
                continue
            message = cleaner_for("hook").text("content", message).strip()[:_MAX_MESSAGE_CHARACTERS]
            summary = f"{short} {message}".partition("\n")[0]
            if summary not in state.commits and self._switches.commits:
                files = ", ".join(filter(None, names.split("\n")[: _MAX_FILES_OF_A_COMMIT + 2]))
                fields: Fields = {
                    "source": "hook",
                    "item_type": "WorkflowEvent",
                    "provenance": "git",
                }
                self._capture(f"Commit {short}: {message}\nFiles: {files or 'none'}", fields)
            summaries.append(summary)
        with self._states.changing(self._key) as state:
            state.commits += [summary for summary in summaries if summary not in state.commits]

    def record_changed_files(self, worktree: str) -> None:
        """Those that a shell command changed, of which no edit tool has told."""
        started = self._states.read(self._key).started
        listed = git_output(
            worktree, "ls-files", "-z", "--modified", "--others", "--exclude-standard"
        )
        changed = []
        for name in filter(None, listed.decode(errors="replace").split("\0")):
            with suppress(OSError):
                changed += [name] * (os.path.getmtime(os.path.join(worktree, name)) >= started)
        with self._states.changing(self._key) as state:
            state.files = list(dict.fromkeys(state.files + changed))

    def catch_up(self) -> int:
        """Deal with the turns so far, and update the note. Returns the number of new proposals."""
        turns = self._states.read(self._key).turns if self._switches.extraction else []
        by_rules = [each for turn in turns for each in durable_statements(turn)]
        by_command = self._switches.extraction and self._switches.extractor
        count = self._propose([] if by_command else by_rules)
        with self._states.changing(self._key) as state:
            state.goal = state.goal or _goal_in(state.turns, [text for text, _ in by_rules])
            # Taking them under the lock gives each turn to one run of the command.
            taken = [turn for turn in state.turns if by_command or turn in turns or not turns]
            state.turns = [turn for turn in state.turns if turn not in taken]
        self._update_note(is_due=count > 0)
        if by_command and taken:
            # The command may be an agent with these very hooks.
            environment = {**os.environ, OFF_VARIABLE: "1"}
            count = self._propose(
                statements_by_command(self._switches.extractor, taken, environment)
            )
            self._update_note(is_due=count > 0)
        return count

    def _propose(self, statements: list[tuple[str, str]]) -> int:
        session = self._key if self._switches.sessions else None
        wanted = (each for each in statements if not asked_to_remember(each[0]))
        if new := [
            i for each in wanted if (i := proposals.propose(self._workspace, *each, session))
        ]:
            with self._states.changing(self._key) as state:
                state.decisions += new
        return len(new)

    def _update_note(self, *, is_due: bool) -> None:
        state = self._states.read(self._key)
        # A conversation that changed and proposed nothing leaves no note.
        if self._switches.sessions and (is_due or state.files or state.commits):
            _write_note(self._workspace, self._key, state)
            with self._states.changing(self._key) as state:
                # From here on the note holds them, and forgetting it leaves no copy.
                state.goal, state.open_points = "", None

    def text(self) -> str:
        """The note, with each live decision's words in place of its id."""
        try:
            text = finding.show(self._workspace, self._key).content
        except MemoryNotFoundError:
            return ""
        for memory_id in self._states.read(self._key).decisions:
            words = ""
            with suppress(MemoryNotFoundError):
                decision = finding.show(self._workspace, memory_id)
                words = f"- {snippet(decision.content, 200)}\n" if decision.is_live else ""
            text = f"{text}\n".replace(f"- {memory_id}\n", words).rstrip("\n")
        return text

    def _capture(self, content: str, fields: Fields) -> Memory:
        return capture(self._workspace, Capture(content, fields, None, None, (), False)).memory


def _goal_in(turns: list[str], statements: list[str]) -> str:
    for turn in turns:
        rest = " ".join(
            s for s in sentences_of(turn) if s not in statements and not asked_to_remember(s)
        )
        if len(rest.split()) >= _MIN_GOAL_WORDS:
            return snippet(rest, _GOAL_WIDTH)
    return ""


@operation
def _write_note(workspace: Workspace, key: str, state: State) -> None:
    with writing(workspace, workspace.place.context_for_writing(None)) as index:
        history = index.records.events_of(key)
        old = fold(history, index.context.name)
        if history and not old:
            return
        details = old.details if old else {}
        points = details.get("open_points", []) if state.open_points is None else state.open_points
        note = SessionNote(
            details.get("goal") or state.goal, state.decisions, state.files, state.commits, points
        )
        fields = cleaner_for("hook").clean(
            {"content": note.text(), "details": {"goal": note.goal, "open_points": points}}
        )
        if old:
            apply_fields(index, old, history, fields)
        else:
            commit(
                index,
                (
                    [],
                    capture_event(
                        index.context, {**fields, "item_type": "Session", "source": "hook"}, key
                    ),
                ),
            )
