"""Give memories to an agent, and keep track of what it has, so that nothing goes twice."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from terragraph.checks.cautions import with_cautions
from terragraph.conversation.excerpts import passage_key, render
from terragraph.conversation.hook_log import HookLog
from terragraph.conversation.injection import Audience, for_briefing, for_prompt, recall_budget
from terragraph.conversation.state import Conversations
from terragraph.disk.files import file_name_for
from terragraph.graph.answer import Hit
from terragraph.memories.find import note_use, with_unexamined
from terragraph.model.fields import is_blank
from terragraph.model.text import MIN_BUDGET_BYTES, counted, snippet
from terragraph.workspace.workspace import Workspace

_MAX_NOTE_BYTES = 2_500


class Injection(NamedTuple):
    """`text` is for the agent, and `notice` is one line for the user. Either can be empty."""

    text: str = ""
    notice: str = ""


def joined(parts: list[Injection]) -> Injection:
    notices = " ".join(part.notice for part in parts if part.notice)
    return Injection("".join(part.text for part in parts), notices.replace(". terragraph:", ";"))


class Delivery:
    """An `agent` is a subagent's id, or "" for the main one. `event` names the cause in the log."""

    def __init__(
        self,
        workspace: Workspace,
        states: Conversations,
        key: str,
        audience: Audience,
        catching_up: bool,
    ) -> None:
        self._workspace = workspace
        self._states = states
        self._key = key
        self._budget, _, self._is_loaded = audience
        self._catching_up = catching_up

    def brief(self, event: str, budget: int) -> Injection:
        state = self._states.read(self._key)
        note = ""
        if state.has_plan or state.files or state.commits or state.decisions:
            from terragraph.conversation.autosave import Notes

            note = Notes(self._workspace, self._states, self._key).text()
        note = note.encode()[: min(_MAX_NOTE_BYTES, budget // 3)].decode(errors="ignore")
        text, pinned = for_briefing(self._workspace, self.audience("", budget), note)
        if not self._catching_up:
            # Copilot runs the hooks of the start and of the first prompt at the same time.
            with self._states.changing(self._key) as state:
                is_first, state.owes_briefing = state.owes_briefing, False
            if not is_first:
                return Injection()
        self.note_given(
            event, {m.id: (m.updated_at, "pinned") for m in pinned}, "", is_briefing=True
        )
        return Injection(text)

    def pinned(self, event: str, agent: str, budget: int) -> Injection:
        text, pinned = for_briefing(self._workspace, self.audience(agent, budget), pinned_only=True)
        given = {memory.id: (memory.updated_at, "pinned") for memory in pinned}
        self.note_given(event, given, agent, is_briefing=not agent)
        return Injection(text)

    def recall(self, event: str, query: str, agent: str, budget: int) -> Injection:
        if budget < MIN_BUDGET_BYTES or is_blank(query):
            return Injection()
        audience = self.audience(agent, recall_budget(self._workspace, budget))
        applied = for_prompt(self._workspace, query, None, audience, is_typed=event == "prompt")
        return self._delivered(event, applied.text, applied.hits, agent)

    def for_command(self, command: str, agent: str) -> Injection:
        """An agent repeats its commands, so one is looked up again only after a change."""
        from terragraph.conversation.actions.shell import files_in, steps_of

        steps, location = steps_of(command), self._workspace.location
        audience = self.audience(agent, self._budget)
        hits = self.covering(files_in(steps, location.folder), agent)
        key = "\n" + file_name_for(repr([(s.program, s.names, s.options) for s in steps]))
        version = file_name_for(repr([each.log().stamps() for each in location.contexts()]))
        found = []
        if audience.has.get(key) != version:
            from terragraph.conversation.actions.command_rules import about_command

            found = about_command(self._workspace, steps, audience.rows(self._workspace))
        injection = self.given("command", [*audience.lacking(found), *hits], agent)
        if found and not self._catching_up:
            with self._states.changing(self._key) as state:
                state.given.setdefault(agent, {})[key] = version
        return injection

    def covering(self, paths: Iterable[str], agent: str) -> list[Hit]:
        if not (whole := [os.path.join(self._workspace.location.folder, each) for each in paths]):
            return []
        from terragraph.conversation.actions.file_rules import about_files

        return about_files(self._workspace, whole, self.audience(agent, self._budget))

    def given(self, event: str, hits: list[Hit], agent: str) -> Injection:
        """After a compaction in mid-task, the pinned rules must not wait for the next prompt."""
        is_owed = not agent and self._states.read(self._key).owes_briefing
        briefing = self.brief("start", self._budget * 2 // 3) if is_owed else Injection()
        if not hits:
            return briefing
        room = recall_budget(self._workspace, self._budget - len(briefing.text.encode()))
        distinct = {hit.memory.address: hit for hit in hits}.values()
        memories = with_unexamined(self._workspace, [hit.memory for hit in distinct])
        marked = (hit._replace(memory=each) for hit, each in zip(distinct, memories, strict=True))
        text, shown = render(with_cautions(self._workspace, marked), room)
        note_use(self._workspace, [hit.memory for hit in shown])
        return joined([briefing, self._delivered(event, text, shown, agent)])

    def _delivered(self, event: str, text: str, hits: tuple[Hit, ...], agent: str) -> Injection:
        given = {
            hit.memory.id: (
                hit.memory.updated_at,
                f"{', '.join(hit.matched_concepts[:8])} ({hit.rests_on})",
            )
            for hit in hits
        }
        parts = {passage_key(h, p): h.memory.updated_at for h in hits for p in h.passages}
        if not (given and self.note_given(event, given, agent, parts=parts)):
            return Injection()
        subjects = ", ".join(dict.fromkeys(hit.matched_concepts[0] for hit in hits))
        count = counted(len(given), "memory", "memories")
        return Injection(text, f"terragraph: recalled {count} ({snippet(subjects, 60)}).")

    def audience(self, agent: str, budget: int) -> Audience:
        return Audience(budget, self._states.read(self._key).given.get(agent, {}), self._is_loaded)

    def note_given(
        self,
        event: str,
        given: dict[str, tuple[str, str]],
        agent: str,
        *,
        is_briefing: bool = False,
        parts: dict[str, str] | None = None,
    ) -> bool:
        """`given` has each memory's version and reason. False if a parallel hook was first.

        `parts` has the version of each passage, where the memories may not have gone whole.
        """
        if self._catching_up:
            return False
        versions = parts or {memory_id: version for memory_id, (version, _) in given.items()}
        with self._states.changing(self._key) as state:
            is_new = not versions.items() <= state.given.setdefault(agent, {}).items()
            state.given[agent].update(versions)
            if is_briefing:
                state.owes_briefing, state.prompts_since_pinned = False, 0
        if is_new or is_briefing:
            self.log(event, {memory_id: why for memory_id, (_, why) in given.items()})
        return is_new

    def log(self, event: str, reasons: dict[str, str]) -> None:
        location = self._workspace.location
        with suppress(OSError):
            HookLog(location.home).add(location.project_id(), event, reasons)
