"""What is saved from a conversation without being asked: its note, and proposals."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from terragraph.conversation.corrections import Outcome, corrected, settle, without_lead_in
from terragraph.conversation.own_words import (
    asked_to_remember,
    declines_to_keep,
    requests_first,
    sentences_of,
)
from terragraph.conversation.proposals import ASKED, propose
from terragraph.conversation.session_note import SessionNote
from terragraph.conversation.state import Conversations, State
from terragraph.graph.index import reading
from terragraph.memories.changes import apply_fields, cleaner_for, commit
from terragraph.memories.find import show
from terragraph.memories.save import Capture, capture, capture_event
from terragraph.memories.texts import with_decisions
from terragraph.model.errors import MemoryNotFoundError
from terragraph.model.events import AUTOMATIC, fold
from terragraph.model.memory import Fields, Memory
from terragraph.model.text import snippet
from terragraph.store.git import GitError, git_output
from terragraph.store.settings import OFF_VARIABLE
from terragraph.workspace.workspace import Workspace, operation

_MIN_GOAL_WORDS = 4
_GOAL_WIDTH = 200


class _Found(NamedTuple):
    said: str
    item_type: str
    corrects: Memory | None = None


class Notes:
    """Each step can be repeated, since a hook that runs out of time is run again detached."""

    def __init__(self, workspace: Workspace, states: Conversations, key: str) -> None:
        self._workspace = workspace
        self._key = key
        self._states = states
        self._switches = workspace.settings().capture

    def remember(self, facts: list[str]) -> list[Memory]:
        fields: Fields = {"provenance": ASKED}
        saved = [
            capture(self._workspace, Capture(fact, fields, None, None, (), False)).memory
            for fact in map(without_lead_in, facts)
        ]
        with self._states.changing(self._key) as state:
            state.decisions += [each.id for each in saved if each.id not in state.decisions]
        return saved

    def settle(self, facts: list[str], saved: list[Memory]) -> list[Outcome]:
        """After `remember`: what became of the older memories that the facts contradict."""
        pairs = zip(saved, facts, strict=True)
        return list(filter(None, (settle(self._workspace, *pair, saved) for pair in pairs)))

    def propose(self, facts: list[str]) -> int:
        """For a request that may be a line of pasted text. Returns the number of new proposals."""
        return self._propose(self._worth_proposing((fact, "Experience") for fact in facts))

    def record_changed_files(self, worktree: str) -> None:
        """Those that a shell command changed, of which no edit tool has told."""
        started = self._states.read(self._key).started
        listed = b""
        with suppress(GitError):
            which = "--modified", "--others", "--exclude-standard"
            listed = git_output(worktree, "ls-files", "-z", *which)
        changed = []
        for name in filter(None, listed.decode(errors="replace").split("\0")):
            with suppress(OSError):
                if os.path.getmtime(os.path.join(worktree, name)) >= started:
                    changed.append(name)
        with self._states.changing(self._key) as state:
            state.files = list(dict.fromkeys(state.files + changed))

    def catch_up(self) -> int:
        """Deal with the turns so far, and update the note. Returns the number of new proposals."""
        if any(map(declines_to_keep, self._states.read(self._key).turns)):
            with self._states.changing(self._key) as state:
                state.turns = [turn for turn in state.turns if not declines_to_keep(turn)]
        turns = self._states.read(self._key).turns if self._switches.extraction else []
        by_command = self._switches.extraction and self._switches.extractor
        found = self._worth_proposing(each for turn in turns for each in _statements_in(turn))
        # The command is shown no memories, so corrections are not left to it.
        count = self._propose([each for each in found if each.corrects or not by_command])
        with self._states.changing(self._key) as state:
            state.goal = state.goal or _goal_in(state.turns, [each.said for each in found])
            # Taking them under the lock gives each turn to one run of the command.
            taken = [turn for turn in state.turns if by_command or turn in turns or not turns]
            state.turns = [turn for turn in state.turns if turn not in taken]
        self._update_note(is_due=count > 0)
        if by_command and taken:
            from terragraph.conversation.extractor import statements_by_command

            # The command may be an agent with these very hooks.
            environment = {**os.environ, OFF_VARIABLE: "1"}
            said = statements_by_command(self._switches.extractor, taken, environment)
            asked = [fact for turn in taken for fact in asked_to_remember(turn)]
            unasked = (each for each in said if not any(fact in each[0] for fact in asked))
            count += self._propose(self._worth_proposing(unasked))
            self._update_note(is_due=count > 0)
        return count

    def _worth_proposing(self, statements: Iterable[tuple[str, str | None]]) -> list[_Found]:
        """A statement with no type is worth it only if it corrects a memory."""
        found = []
        for said, item_type in statements:
            if old := corrected(self._workspace, said, is_lasting=item_type is not None):
                found.append(_Found(said, old.memory.item_type, old.memory))
            elif item_type:
                found.append(_Found(said, item_type))
        return found

    def _propose(self, found: list[_Found]) -> int:
        session = self._key if self._switches.sessions else None
        worded = ((without_lead_in(said) if old else said, kind, old) for said, kind, old in found)
        ids = (propose(self._workspace, text, kind, session, old) for text, kind, old in worded)
        if new := list(filter(None, ids)):
            with self._states.changing(self._key) as state:
                state.decisions += new
        return len(new)

    def _update_note(self, *, is_due: bool) -> None:
        state = self._states.read(self._key)
        # A conversation that changed, planned and proposed nothing leaves no note.
        if self._switches.sessions and (is_due or state.has_plan or state.files or state.commits):
            _write_note(self._workspace, self._key, state)
            with self._states.changing(self._key) as state:
                # From here on the note holds them, and forgetting it leaves no copy.
                state.goal, state.open_points = "", None

    def text(self) -> str:
        """The note, with each live decision's words in place of its id."""
        try:
            note = show(self._workspace, self._key)
        except MemoryNotFoundError:
            return ""
        with reading(self._workspace.upkeep.run()) as indexes:
            return with_decisions(indexes, note).content


def _statements_in(turn: str) -> list[tuple[str, str | None]]:
    # The prompt hook uses this module too, and has no need of the fitted weights.
    from terragraph.conversation.extraction import statements_in

    return statements_in(turn)


def _goal_in(turns: list[str], statements: list[str]) -> str:
    for turn in turns:
        rest = " ".join(
            each
            for each in sentences_of(requests_first(turn))
            if each not in statements and not asked_to_remember(each)
        )
        if len(rest.split()) >= _MIN_GOAL_WORDS:
            return snippet(rest, _GOAL_WIDTH)
    return ""


@operation
def _write_note(workspace: Workspace, key: str, state: State) -> None:
    with workspace.writing(workspace.context_for_writing(None)) as index:
        history = index.records.events_of(key)
        old = fold(history, index.context.name)
        # Once the user has forgotten or changed the note, it is no longer the hooks' to write.
        if history and (not old or old.edited):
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
            apply_fields(workspace, index, old, history, fields, by=AUTOMATIC)
        else:
            fields |= {"item_type": "Session", "source": "hook"}
            commit(workspace, index, ([], capture_event(index.context, fields, key)))
