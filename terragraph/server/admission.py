"""Check the events that a replica sends, by the rules that a local write meets."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from terragraph.graph.index import Index, reading
from terragraph.memories.changes import cleaner_for
from terragraph.memories.pins import check_room, check_size
from terragraph.model.errors import AccessError, ConflictError, InvalidInputError
from terragraph.model.events import (
    CAPTURED,
    FIELD_KINDS,
    FORMAT_VERSION,
    FROM_FILE,
    Event,
    by_memory,
    checked_time,
    defect_of,
    fold,
    in_order,
    is_forgotten,
    new_event,
    texts_of,
    timestamp,
    tombstone,
    was_moved,
)
from terragraph.model.fields import check_set_size, checked_id, with_settled_status
from terragraph.model.memory import SET_FIELDS, Memory
from terragraph.store.contexts import Context
from terragraph.store.log import line_of
from terragraph.workspace.workspace import Workspace, operation

_CLOCK_DRIFT = timedelta(minutes=5)
_STANDING = {"item_type", "status"}


@operation
def push(
    workspace: Workspace,
    context: Context,
    changes: list[list[Event]],
    name: str | None,
    *,
    allow_secrets: bool,
) -> dict[str, Any]:
    """Each change is taken whole or not at all, and sending it again does nothing.

    `refused` has the reason for each memory. `settled` has all that the server holds of each memory
    for which that is not what was sent.
    """
    sent = list(chain.from_iterable(changes))
    for event in sent:
        if event.get("v") != FORMAT_VERSION:
            raise InvalidInputError(f"The server takes events of format {FORMAT_VERSION} only.")
        if defect := defect_of(event):
            raise InvalidInputError(f"An event is malformed: {defect}.")
    ids = {event["memory"] for event in sent}
    try:
        if name not in (None, context.name) and not all(is_forgotten([each]) for each in sent):
            raise AccessError(f"It was meant for {str(name)[:130]}, which is now {context.name}.")
        with workspace.writing(context) as index:
            admission = _Admission(index, _histories([index], ids), allow_secrets)
            refused = {
                event["memory"]: reason
                for change in changes
                if (reason := admission.refusal_of(change))
                for event in change
            }
            writer = workspace.writer(context)
            writer.append(map(line_of, admission.new_events()))
            for moved in (False, True):
                if erased := admission.erased(moved=moved):
                    writer.erase(erased, moved=moved)
            stored = admission.histories
    except AccessError as error:
        with reading(workspace.caches.current(context)) as indexes:
            stored = _histories(indexes, ids)
        refused = dict.fromkeys(_differing(sent, stored), str(error))
    return {"refused": refused, "settled": {key: stored[key] for key in _differing(sent, stored)}}


def _differing(sent: list[Event], stored: dict[str, list[Event]]) -> set[str]:
    """The memories with an event that is not stored just as it was sent."""
    known = {(key, event["id"]): event for key, events in stored.items() for event in events}
    return {each["memory"] for each in sent if known.get((each["memory"], each["id"])) != each}


def _histories(indexes: list[Index], ids: set[str]) -> dict[str, list[Event]]:
    known = {key: r.events for index in indexes for key, r in index.records.by_id(ids).items()}
    return {memory_id: known.get(memory_id, []) for memory_id in ids}


class _History:
    """A memory's events, with what checking one more needs, so that it need not read them all.

    Of `standing`, only the type and the status are kept current.
    """

    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.ids = {each["id"] for each in events}
        self.counter: int = max((each["n"] for each in events), default=0)
        self.standing = fold(events)

    def add(self, event: Event) -> None:
        self.events.append(event)
        self.ids.add(event["id"])
        changed = {key: event["fields"][key] for key in event["fields"].keys() & _STANDING}
        if not self.standing or (changed and event["n"] <= self.counter):
            self.standing = fold(self.events)
        else:
            self.standing = self.standing._replace(**changed)
        self.counter = max(self.counter, event["n"])


class _Admission:
    def __init__(
        self, index: Index, histories: dict[str, list[Event]], allow_secrets: bool
    ) -> None:
        self.histories = histories
        self._stored = dict(histories)
        self._index = index
        self._cleaner = cleaner_for(None, allow_secrets=allow_secrets)
        self._latest = timestamp(datetime.now(UTC) + _CLOCK_DRIFT)
        self._pinned_before: list[Memory] = []
        self._pinned_after: list[Memory] = []

    def refusal_of(self, change: list[Event]) -> str | None:
        """Takes the change, or says why not."""
        try:
            after = {key: self._extended(key, events) for key, events in by_memory(change).items()}
            self._check_limits(after)
        except (InvalidInputError, ConflictError) as error:
            return str(error)
        self.histories.update(after)
        return None

    def new_events(self) -> Iterable[Event]:
        for memory_id, events in self.histories.items():
            yield from () if is_forgotten(events) else events[len(self._stored[memory_id]) :]

    def erased(self, *, moved: bool) -> list[str]:
        return [
            memory_id
            for memory_id, events in self.histories.items()
            if is_forgotten(events)
            and not is_forgotten(self._stored[memory_id])
            and was_moved(events) == moved
        ]

    def _extended(self, memory_id: str, events: list[Event]) -> list[Event]:
        history = list(self.histories[checked_id(memory_id)])
        if is_forgotten(history):
            # To forget what has moved would leave it in its new context, and say that it is gone.
            if is_forgotten(events) and (was_moved(events) or not was_moved(history)):
                return history
            fate = "moved to another context" if was_moved(history) else "forgotten"
            raise ConflictError(f"The memory was {fate} meanwhile.")
        if is_forgotten(events):
            seen = events[0].get("seen")
            copied = seen if isinstance(seen, list) else []
            if was_moved(events) and any(each["id"] not in copied for each in history):
                raise ConflictError("Someone changed the memory while it was being moved.")
            return [tombstone(memory_id, moved=was_moved(events))]
        growing = _History(history)
        for event in (each for each in in_order(events) if each["id"] not in growing.ids):
            if not (event["kind"] == CAPTURED and history):
                growing.add(self._checked(event, growing))
            elif event["fields"]["content"] not in texts_of(history):
                raise ConflictError(f"The id {memory_id!r} is already stored with other text.")
        return history

    def _checked(self, event: Event, history: _History) -> Event:
        """Only known keys are kept. The author is the user, and no event can outrank later ones."""
        if event["kind"] not in FIELD_KINDS:
            raise InvalidInputError("The server does not know this kind of change. Upgrade it.")
        if event["kind"] != CAPTURED and not history.events:
            raise ConflictError("The server does not have the memory that this changes.")
        fields = with_settled_status(self._cleaner.clean(event["fields"]), history.standing)
        body: dict[str, Any] = {"fields": fields}
        if removed := event.get("remove"):
            sets = {name: removed[name] for name in SET_FIELDS.intersection(removed)}
            body["remove"] = cleaner_for(None, allow_secrets=True).clean(sets)
        if isinstance(event.get("author"), str):
            body["author"] = self._cleaner.text("author", event["author"])
        if FROM_FILE in event:
            body[FROM_FILE] = True
        if "replaces" in event:
            body["replaces"] = [each for each in event["replaces"] if each in history.ids]
        counter = max(1, min(event["n"], history.counter + 1))
        at = time if (time := checked_time(event["at"])) <= self._latest else timestamp()
        by, event_id = self._index.context.author, checked_id(event["id"])
        return new_event(event["kind"], event["memory"], counter, at, by, id=event_id, **body)

    def _check_limits(self, histories: dict[str, list[Event]]) -> None:
        before, after, name = (
            list(self._pinned_before),
            list(self._pinned_after),
            self._index.context.name,
        )
        for memory_id, events in histories.items():
            old, new = fold(self.histories[memory_id], name), fold(events, name)
            if new:
                check_size(new, old)
                for field in SET_FIELDS:
                    check_set_size(field, getattr(new, field))
            before += [old] if old and old.pinned else []
            after += [new] if new and new.pinned else []
        if len(after) > len(self._pinned_after):
            check_room(self._index, before, after)
        self._pinned_before, self._pinned_after = before, after
