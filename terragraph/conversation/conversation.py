"""Memory for one conversation with a coding agent, whatever the host."""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from terragraph.checks.cautions import catch_up
from terragraph.checks.findings import FOR_START, PATIENT
from terragraph.conversation.delivery import Delivery, Injection, joined
from terragraph.conversation.injection import (
    Audience,
    enclosed,
    head_and_tail,
    query_of,
)
from terragraph.conversation.own_words import (
    asked_to_remember,
    asks_for_memory_again,
    asks_for_no_memory,
    is_plainly_own,
    own_words,
)
from terragraph.conversation.state import Conversations
from terragraph.disk.files import file_name_for, storage_error
from terragraph.model.errors import TerragraphError
from terragraph.model.fields import FieldCleaner, is_blank
from terragraph.model.memory import Memory
from terragraph.model.text import counted, snippet, visible
from terragraph.store.settings import OFF_VARIABLE
from terragraph.workspace.workspace import Workspace

if TYPE_CHECKING:
    from terragraph.conversation.autosave import Notes

PINNED_EVERY_PROMPTS = 25
_MAX_ERROR_CHARACTERS = 2_000
_MAX_TURNS_WAITING = 50
_MAX_FILES = 500
_MAX_SWITCH_CHARACTERS = 500
_MAX_NOTICE_CHARACTERS = 1_000
_MAX_MARKED_COMMANDS = 5


class Conversation:
    """Call a method for each thing that happens. Nothing is given to the agent twice.

    `budget` is the most bytes that the host takes at once. `is_loaded` says whether the host reads
    a file of rules by itself. With `catching_up`, a call repeats one that was cut short: it saves
    what is due, and counts nothing as given.
    """

    def __init__(
        self,
        workspace: Workspace,
        conversation_id: str,
        budget: int,
        is_loaded: Callable[[str], bool] | None,
        catching_up: bool,
    ) -> None:
        self._workspace = workspace.for_agent()
        self._states = Conversations(workspace.location.home)
        self._switch_key = self._states.key_of(conversation_id)
        # An agent can change folder, and what it did in one project must not be noted in another.
        checkout = workspace.location.checkout
        folder = workspace.location.folder if isinstance(checkout, str) else checkout.common_folder
        self._key = self._states.key_of(f"{conversation_id} in {folder}")
        self._budget = budget
        audience = Audience(budget, is_loaded=is_loaded)
        self._delivery = Delivery(self._workspace, self._states, self._key, audience, catching_up)
        self._catching_up = catching_up
        self._is_checked = True

    @property
    def is_off(self) -> bool:
        """Whether the user has turned memory off, in words or with TERRAGRAPH_OFF."""
        return _is_off_everywhere() or self._states.read(self._switch_key).is_off

    @property
    def has_started(self) -> bool:
        """Whether `start` has been called for it in this project."""
        return self._states.read(self._key).has_started

    def claim(self, event: str, hook: str) -> bool:
        """False if another hook has just served this event, such as that of a plugin."""
        with self._states.changing(self._switch_key) as state:
            return state.claim(file_name_for(event), hook)

    def start(self, *, defer: bool = False) -> Injection:
        """At the start, on resuming, and after compaction: the briefing and the session's note.

        With `defer`, they come with the next prompt instead.
        """
        if self.is_off:
            return Injection()
        self._states.remove_old()
        if not self._catching_up:
            with self._states.changing(self._key) as state:
                state.owes_briefing = state.has_started = True
        self._is_checked = catch_up(self._workspace, PATIENT if self._catching_up else FOR_START)
        briefing = Injection() if defer else self._delivery.brief("start", self._budget)
        return joined([briefing, self._state_notice(), self._news()])

    def compacted(self) -> None:
        """The agent loses what it was given, so the briefing is due again."""
        if not (self.is_off or self._catching_up):
            with self._states.changing(self._key) as state:
                state.given.pop("", None)
                state.owes_briefing = True

    def subagent(self, agent: str, task: str = "") -> Injection:
        """For a subagent that is starting: the pinned memories, and what bears on its task."""
        if self.is_off:
            return Injection()
        is_new = agent not in self._states.read(self._key).given
        pinned = self._delivery.pinned("subagent", agent, self._budget) if is_new else Injection()
        room = self._budget - len(pinned.text.encode())
        return joined([pinned, self._delivery.recall("prompt", query_of(task), agent, room)])

    def prompt(self, text: str, *, is_from_user: bool = True) -> Injection:
        """Before the agent sees a prompt: save what it asks to remember, and recall for it.

        A save that fails is reported in the result, and raises nothing. Pass `is_from_user=False`
        for text that the host or a model wrote, from which nothing is saved.
        """
        words = own_words(text) if is_from_user else ""
        if is_from_user and not self._catching_up:
            self._note_answer(text)
        # A line of pasted text may turn memory off, but not on.
        is_asked_back = len(text) <= _MAX_SWITCH_CHARACTERS and asks_for_memory_again(words)
        if asks_for_no_memory(words) or is_asked_back:
            with self._states.changing(self._switch_key) as state:
                state.is_off = asks_for_no_memory(words)
            self._drop_words()
            if self._states.failure:
                return self._state_notice()
            if self.is_off:
                return Injection(notice="terragraph: memory is off for this conversation.")
        if self.is_off or is_blank(text):
            return Injection()
        switches = self._workspace.settings().capture
        with self._states.changing(self._key) as state:
            if not self._catching_up:
                state.prompts_since_pinned += 1
                if words and (switches.extraction or switches.sessions):
                    state.turns = [*state.turns, words][-_MAX_TURNS_WAITING:]
        parts = [self._remember(asked_to_remember(words), text)]
        if state.owes_briefing:
            parts.append(self._delivery.brief("start", self._budget * 2 // 3))
        elif state.prompts_since_pinned >= PINNED_EVERY_PROMPTS:
            parts.append(self._delivery.pinned("reminder", "", self._budget * 2 // 3))
        room = self._budget - sum(len(part.text.encode()) for part in parts)
        parts.append(self._delivery.recall("prompt", query_of(text), "", room))
        return joined([*parts, self._news()])

    def command_starting(self, command: str, *, can_ask: bool = True) -> str:
        """Before a shell command. Gives the reason to ask the user first, if a guard matches it.

        If you cannot ask, refuse the command with that reason. The same command then passes once
        after the user has answered "yes". Guards hold even if memory was turned off in words.
        """
        from terragraph.conversation.actions import guards, reflog, shell

        if _is_off_everywhere():
            return ""
        found = guards.guarding(self._workspace, shell.steps_of(command))
        repository = self._workspace.location.repository
        if self._catching_up:
            return ""
        if repository and shell.makes_a_commit(command):
            marks = reflog.marks_for(command, self._workspace.location.folder, repository)
            with self._states.changing(self._key) as state:
                state.marks = dict([*state.marks.items()][-_MAX_MARKED_COMMANDS:])
                state.marks[file_name_for(command)] = list(map(tuple, marks))
        if not found:
            return ""
        guarded = file_name_for(
            repr(sorted({repr(s[:2]) for each in found.values() for s in each}))
        )
        with self._states.changing(self._key) as state:
            if state.lets_pass(guarded, is_refusal=not can_ask):
                return ""
        self._delivery.log(
            "guard", {each.id: f"{', '.join(each.guards)} (guard)" for each in found}
        )
        return guards.objection(list(found), can_ask=can_ask)

    def rules_for_command(self, command: str, *, agent: str = "") -> Injection:
        """The memories that are about a shell command, or about the files that it opens."""
        if self.is_off:
            return Injection()
        return self._delivery.for_command(command, agent)

    def rules_for_files(self, paths: Iterable[str], *, agent: str = "") -> Injection:
        """When files are read, or about to be changed: the memories whose `paths` cover them."""
        if self.is_off:
            return Injection()
        return self._delivery.given("file", self._delivery.covering(paths, agent), agent)

    def command_ended(
        self, command: str, error: str | None = None, *, agent: str = ""
    ) -> Injection:
        """After a shell command. `error` is its output, if it failed."""
        from terragraph.conversation.actions.shell import makes_a_commit

        if self.is_off:
            return Injection()
        if self._workspace.location.repository and makes_a_commit(command):
            from terragraph.conversation.actions.commits import record_commits

            record_commits(self._workspace, self._states, self._key, command, error)
        if error is None:
            return Injection()
        # Each line of output is judged alone, as a sentence would be.
        lines = [command[:500], *head_and_tail(error, _MAX_ERROR_CHARACTERS).splitlines()]
        return self._delivery.recall("failed command", "\n\n".join(lines), agent, self._budget)

    def edited(self, paths: Iterable[str], *, agent: str = "") -> Injection:
        """After files were changed: the memories whose `paths` cover them."""
        if self.is_off:
            return Injection()
        paths = list(paths)
        names = list(map(self._workspace.location.relative_name, paths))
        with self._states.changing(self._key) as state:
            state.files = list(dict.fromkeys(state.files + names))[-_MAX_FILES:]
        return self._delivery.given("edit", self._delivery.covering(paths, agent), agent)

    def planned(self, open_points: Iterable[str]) -> None:
        """The agent has listed what is still to do."""
        if not self.is_off:
            self._note_points(open_points, is_plan=True)

    def turn_ended(self, reply: str = "") -> Injection:
        """Propose what the user said that should last, and update the session's note.

        Raises StorageError if the user's extractor command fails.
        """
        if self.is_off:
            return Injection()
        from terragraph.conversation.session_note import open_points_in

        if (points := open_points_in(reply)) is not None:
            self._note_points(points)
        self._note_late_commits()
        return _proposed(self._notes().catch_up())

    def end(self, *, is_final: bool = True) -> None:
        """Also call it before compaction, not as final, so that the note is current."""
        if not self.is_off:
            if repository := self._workspace.location.repository:
                self._notes().record_changed_files(repository.worktree)
            self._note_late_commits()
            self._notes().catch_up()
        if is_final:
            self._drop_words()

    @property
    def has_slow_extraction(self) -> bool:
        """Whether ending a turn would run the user's own command, which no host should wait for."""
        switches = self._workspace.settings().capture
        return bool(
            switches.extractor and switches.extraction and self._states.read(self._key).turns
        )

    @property
    def has_checks_left(self) -> bool:
        """Whether `start` had no time for all its checks. With `catching_up` it takes the time."""
        return not self._is_checked

    def _note_late_commits(self) -> None:
        if self._workspace.location.repository and self._states.read(self._key).marks:
            from terragraph.conversation.actions.commits import record_late_commits

            record_late_commits(self._workspace, self._states, self._key)

    def _note_answer(self, prompt: str) -> None:
        if self._states.read(self._key).refused:
            from terragraph.conversation.actions.guards import agrees

            with self._states.changing(self._key) as state:
                state.hear_answer(is_yes=agrees(prompt))

    def _note_points(self, points: Iterable[str], *, is_plan: bool = False) -> None:
        """A to-do list is worth a note by itself, while "next steps" end many a short answer."""
        cleaner = FieldCleaner("mask", hide_unclosed=True)
        cleaned = [cleaner.text("content", snippet(point, 300)) for point in points]
        with self._states.changing(self._key) as state:
            state.open_points = cleaned
            state.has_plan |= is_plan and bool(cleaned)

    def _drop_words(self) -> None:
        with self._states.changing(self._key) as state:
            state.turns, state.goal = [], ""

    def _notes(self) -> "Notes":
        from terragraph.conversation.autosave import Notes

        return Notes(self._workspace, self._states, self._key)

    def _news(self) -> Injection:
        """What the user should know of the repository or the project, once in a conversation."""
        told = self._states.read(self._key).told
        news = [each for each in self._workspace.notices() if file_name_for(each) not in told]
        if not news or self._catching_up:
            return Injection()
        with self._states.changing(self._key) as state:
            state.told += map(file_name_for, news)
        return Injection(notice=f"terragraph: {visible(' '.join(news))[:_MAX_NOTICE_CHARACTERS]}")

    def _state_notice(self) -> Injection:
        if not (error := self._states.failure):
            return Injection()
        problem = storage_error("keep track of this conversation", error)
        return Injection(
            notice=f"terragraph: {problem} Until then, memories may be repeated, none is proposed, "
            f"and only {OFF_VARIABLE}=1 turns memory off."
        )

    def _remember(self, facts: list[str], prompt: str) -> Injection:
        """A save that fails must not keep the agent from what is already saved."""
        if not facts:
            return Injection()
        try:
            if not self._workspace.settings().capture.remember:
                return Injection(notice="terragraph: not saved, since capture.remember is off.")
            if is_plainly_own(prompt):
                saved = self._notes().remember(facts)
                outcomes = self._notes().settle(facts, saved)
                told = (Injection(enclosed(text), notice) for text, notice in outcomes)
                return joined([self._saved(saved), *told])
            return _proposed(self._notes().propose(facts))
        except TerragraphError as error:
            text = "What the user asked to remember could not be saved. Tell them so.\n"
            notice = f'terragraph: could not save "{snippet(facts[0], 60)}". {error}'
            return Injection(enclosed(text), notice)

    def _saved(self, saved: list[Memory]) -> Injection:
        self._delivery.note_given(
            "remember", {m.id: (m.updated_at, "the user asked to save it") for m in saved}, ""
        )
        ids = ", ".join(memory.id for memory in saved[:10])
        text = f"What the user asked to remember is already saved, as {ids}.\n"
        return Injection(enclosed(text), f'terragraph: saved "{snippet(saved[0].content, 60)}".')


def _is_off_everywhere() -> bool:
    return os.environ.get(OFF_VARIABLE, "0") not in ("", "0")


def _proposed(count: int) -> Injection:
    if not count:
        return Injection()
    proposed = counted(count, "memory", "memories")
    return Injection(notice=f"terragraph: proposed {proposed}; see `terragraph memory review`.")
