"""Serve one event of a host. Whatever goes wrong, it exits 0 within a second and blocks nothing.

To a host, exit status 2 means "erase the user's prompt", and that is what argument parsers exit
with. So this reads its own arguments, and does not load click.
"""

import os
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import NoReturn

import orjson

import terragraph
from terragraph.agents.hosts import DEFAULT_HOST, HOSTS, PROJECT_VARIABLES
from terragraph.agents.hosts.host import (
    BEFORE_TOOL,
    COMPACTING,
    END,
    PROMPT,
    START,
    SUBAGENT,
    TOOL,
    TOOL_FAILED,
    TURN_END,
    HostEvent,
    text_in,
)
from terragraph.agents.sightings import note_call
from terragraph.conversation.conversation import Conversation
from terragraph.conversation.delivery import Injection, joined
from terragraph.conversation.injection import enclosed
from terragraph.conversation.own_words import asked_to_remember, own_words
from terragraph.disk.files import BusyError, file_name_for, locked
from terragraph.disk.program import start_detached
from terragraph.handle import Terragraph
from terragraph.model.credentials import masked
from terragraph.model.errors import TerragraphError
from terragraph.model.text import visible
from terragraph.store.repository import find_repository

DEADLINE_SECONDS = 0.6
PROBE = "TerragraphProbe"
CATCH_UP = "--catch-up"
_MAX_INPUT_BYTES = 20_000_000


class Hook:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._words = [word for each in arguments for word in each.split("=", each[:2] == "--")]
        self._is_catching_up = CATCH_UP in arguments
        self._input = b""
        self._event: HostEvent | None = None
        self._finishing = threading.Lock()

    def run(self) -> NoReturn:
        ignore_terraphim_root()
        if not self._is_catching_up:
            timer = threading.Timer(DEADLINE_SECONDS, self._run_out_of_time)
            timer.daemon = True
            timer.start()
        try:
            self._finish(self._serve())
        except BaseException as error:
            self._finish({}, f"{type(error).__name__}: {error}")

    def _serve(self) -> dict[str, object]:
        self._input = sys.stdin.buffer.read(_MAX_INPUT_BYTES)
        data = orjson.loads(self._input.decode(errors="replace").removeprefix("\ufeff"))
        if not isinstance(data, dict):
            raise ValueError("The input is not a JSON object.")
        known = {"--data", "--config", "--host", "--via", CATCH_UP}
        if unknown := [word for word in self._words if word[:2] == "--" and word not in known]:
            self._log(
                f"The unknown option {unknown[0]} was ignored. Run `terragraph install` again."
            )
        if (name := self._option("--host") or DEFAULT_HOST) not in HOSTS:
            raise ValueError(f"There is no host {name!r}. Run `terragraph install` again.")
        event_name = text_in(data, "hook_event_name")
        host = next((each for each in HOSTS.values() if each.claims(event_name)), HOSTS[name])
        event = self._event = HostEvent(host, data)
        handle = self._open()
        if event.name == PROBE:
            return {PROBE: [handle.data_folder, handle.count()]}
        conversation = handle.conversation(
            event.conversation,
            budget=event.host.budget,
            is_loaded=partial(event.has_loaded, handle.project_folder),
            catching_up=self._is_catching_up,
        )
        if self._is_catching_up and not self._has_something_to_save():
            # If another detached process is rebuilding, this one has nothing to add.
            lock = os.path.join(handle.data_folder, "hooks", "catch-up.lock")
            with suppress(BusyError), locked(lock, wait_seconds=0):
                self._answer(event, conversation, handle)
            return {}
        try:
            if event.kind in (START, PROMPT):
                note_call(handle, host.name)
            hook = file_name_for(" ".join([sys.argv[0], *self._arguments]))
            if not (self._is_catching_up or conversation.claim(event.identity(), hook)):
                return {}
            return self._answer(event, conversation, handle)
        except (TerragraphError, OSError) as error:
            self._log(f"{type(error).__name__}: {error}")
            # After each of an agent's commands, the same notice would only be noise.
            is_routine = event.kind in (BEFORE_TOOL, TOOL, TOOL_FAILED, SUBAGENT)
            if is_routine and not self._has_something_to_save():
                return {}
            outcome = (
                "nothing was saved" if self._has_something_to_save() else "memory is not working"
            )
            notice = f"terragraph: {outcome}. {visible(masked(str(error)))}"
            return host.answer(event, "", notice, "")

    def _answer(
        self, event: HostEvent, conversation: Conversation, handle: Terragraph
    ) -> dict[str, object]:
        host, parts, objection = event.host, [], ""
        is_first_prompt = event.kind == PROMPT and not (
            host.takes_text_at_start or conversation.has_started
        )
        if event.kind == START or is_first_prompt:
            parts.append(self._start(event, conversation, handle))
        if event.kind == BEFORE_TOOL and (command := event.command()):
            objection = conversation.command_starting(command, can_ask=host.can_ask)
        if objection and host.can_ask and host.takes_text_before_tools:
            # The host shows the reason only to the user.
            parts.append(Injection(enclosed(f"{objection}\n")))
        elif not objection and event.kind != START:
            parts.append(self._dispatch(event, conversation))
        return host.answer(event, *joined(parts), objection)

    def _start(self, event: HostEvent, conversation: Conversation, handle: Terragraph) -> Injection:
        if event.source in ("compact", "clear"):
            conversation.compacted()
        wants_sync = event.source != "compact" and not (self._is_catching_up or conversation.is_off)
        if wants_sync and handle.has_replicas:
            root = ["--data", handle.data_folder] if handle.is_isolated else []
            start_detached([*root, "sync", "--background"], folder=handle.project_folder)
        briefing = conversation.start(defer=not event.host.takes_text_at_start)
        if conversation.has_checks_left and not self._is_catching_up:
            with suppress(OSError):
                name = next(each for each, kind in event.host.events.items() if kind == START)
                self._detach({**event.data, "hook_event_name": name})
        return briefing

    def _dispatch(self, event: HostEvent, conversation: Conversation) -> Injection:
        # What a subagent is told comes from a model, however the host names the event.
        if event.kind == SUBAGENT or (event.kind == PROMPT and event.agent):
            return conversation.subagent(event.agent or "subagent", event.prompt)
        if event.kind == PROMPT:
            is_from_user = event.source in ("", "user", "sdk") and bool(event.prompt)
            return conversation.prompt(event.prompt, is_from_user=is_from_user)
        if event.kind == BEFORE_TOOL:
            is_heard = event.host.takes_text_before_tools
            return _rules_for(event, conversation) if is_heard else Injection()
        if event.kind in (TOOL, TOOL_FAILED):
            rules = [] if event.host.takes_text_before_tools else [_rules_for(event, conversation)]
            return joined([*rules, _after_tool(event, conversation)])
        if event.agent:
            return Injection()
        if event.kind == COMPACTING:
            if not event.host.is_real_compaction(event):
                return Injection()
            conversation.compacted()
        if event.kind and conversation.has_slow_extraction and not self._is_catching_up:
            self._detach()
        elif event.kind == TURN_END:
            return conversation.turn_ended(event.reply)
        elif event.kind:
            conversation.end(is_final=event.kind == END)
        return Injection()

    def _option(self, name: str) -> str | None:
        following = self._words[self._words.index(name) + 1 :] if name in self._words else []
        return following[0] if following else None

    def _open(self) -> Terragraph:
        folder = self._event.folder if self._event and os.path.isdir(self._event.folder) else None
        if folder and not find_repository(folder):
            # With no repository to show where the project starts, the host's word decides.
            named = filter(None, map(os.environ.get, PROJECT_VARIABLES))
            within = os.path.join(folder, "")
            folder = next(
                (each for each in named if within.startswith(os.path.join(each, ""))), folder
            )
        return terragraph.open(
            self._option("--data"), config=self._option("--config"), folder=folder
        )

    def _has_something_to_save(self) -> bool:
        event = self._event
        if event is None or event.kind in (START, SUBAGENT, BEFORE_TOOL):
            return False
        if event.kind == PROMPT:
            return not event.agent and bool(asked_to_remember(own_words(event.prompt)))
        from terragraph.conversation.actions.shell import makes_a_commit

        return event.kind not in (TOOL, TOOL_FAILED) or makes_a_commit(event.command() or "")

    def _run_out_of_time(self) -> None:
        error = "It ran out of time." if self._event else "The host sent no event in time."
        with suppress(Exception):
            if self._event and not self._finishing.locked():
                self._detach()
                error += " The work goes on in the background."
        self._finish({}, error)

    def _detach(self, other_event: dict[str, object] | None = None) -> None:
        import tempfile

        with tempfile.TemporaryFile() as event:
            event.write(orjson.dumps(other_event) if other_event else self._input)
            event.seek(0)
            start_detached([*self._arguments, CATCH_UP], event)

    def _log(self, error: str) -> None:
        with suppress(Exception):
            self._open().log_hook_error(self._event.name if self._event else "unknown", error)

    def _finish(self, answer: dict[str, object], error: str | None = None) -> NoReturn:
        """The work or the timer, whichever is first, ends the process. Stores survive that."""
        with self._finishing:
            try:
                if error:
                    self._log(error)
                if answer:
                    sys.stdout.buffer.write(orjson.dumps(answer) + b"\n")
                    sys.stdout.buffer.flush()
            finally:
                os._exit(0)


def _rules_for(event: HostEvent, conversation: Conversation) -> Injection:
    if (command := event.command()) is not None:
        return conversation.rules_for_command(command, agent=event.agent)
    return conversation.rules_for_files(event.files(), agent=event.agent)


def _after_tool(event: HostEvent, conversation: Conversation) -> Injection:
    if (command := event.command()) is not None:
        return conversation.command_ended(command, event.failure(), agent=event.agent)
    if not event.agent and (points := event.open_points()) is not None:
        conversation.planned(points)
    elif event.kind == TOOL and event.tool in event.host.edit_tools and (files := event.files()):
        return conversation.edited(files, agent=event.agent)
    return Injection()


def ignore_terraphim_root() -> None:
    """It is set for the whole shell, and would pool the memories of all projects."""
    os.environ.pop("TERRAPHIM_DEFAULT_DATA_PATH", None)
