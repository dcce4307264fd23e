"""Check the events that a replica sends, by the rules that a local write meets."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from terragraph.graph.index import Index, reading
from terragraph.memories.changes import cleaner_for
from terragraph.memories.pins import check_growth, check_size, pinned_size
from terragraph.model.errors import AccessError, ConflictError, InvalidInputError, ServerError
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
from terragraph.model.memory import SET_FIELDS
from terragraph.store.contexts import Context
from terragraph.store.log import line_of
from terragraph.sync.push import connected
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

    Changes to one memory count as one, so that its history is read once.

    `refused` has the reason for each memory. `settled` has all that the server holds of each memory
    for which that is not what was sent.
    """
    sent = list(chain.from_iterable(changes))
    for event in sent:
        if event.get("v") != FORMAT_VERSION:
            raise InvalidInputError(f"The server takes events of format {FORMAT_VERSION} only.")
        if defect := defect_of(event):
            raise InvalidInputError(f"An event is malformed: {defect}.")
    ids, disk_full = {event["memory"] for event in sent}, None
    try:
        if name not in (None, context.name) and not all(is_forgotten([each]) for each in sent):
            raise AccessError(f"It was meant for {str(name)[:130]}, which is now {context.name}.")
        with workspace.writing(context) as index:
            admission = _Admission(index, _histories([index], ids), allow_secrets)
            refused = {
                event["memory"]: reason
                for change in _merged(changes)
                if (reason := admission.refusal_of(change))
                for event in change
            }
            writer = workspace.writer(context)
            try:
                writer.append(map(line_of, admission.new_events()))
            except ConflictError as over_quota:
                refused |= dict.fromkeys(admission.take_back_additions(), str(over_quota))
            except ServerError as error:
                disk_full = error if admission.take_back_additions() else None
            for moved in (False, True):
                if erased := admission.erased(moved=moved):
                    writer.erase(erased, moved=moved)
            stored = admission.histories
    except AccessError as error:
        with reading(workspace.caches.current(context)) as indexes:
            stored = _histories(indexes, ids)
        refused = dict.fromkeys(_differing(sent, stored), str(error))
    if disk_full:
        # What was to be forgotten is, and the replica sends the rest again.
        raise disk_full
    return {"refused": refused, "settled": {key: stored[key] for key in _differing(sent, stored)}}


def _merged(changes: list[list[Event]]) -> list[list[Event]]:
    events = by_memory(list(chain.from_iterable(changes)))
    groups = connected([event["memory"] for event in change] for change in changes)
    return [[event for memory_id in group for event in events[memory_id]] for group in groups]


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
        self.texts = set(texts_of(events))
        self.counter: int = max((each["n"] for each in events), default=0)
        self.standing = fold(events)
        self._sets = {name: {*getattr(self.standing, name, ())} for name in SET_FIELDS}
        self._deciding: dict[str, Event] = {}
        for event in events:
            self._decide(event)

    def add(self, event: Event) -> None:
        self.events.append(event)
        self.ids.add(event["id"])
        self.texts.update(texts_of([event]))
        self.counter = max(self.counter, event["n"])
        # Folding takes the time of a set's size for each event, so the limit cannot wait for it.
        for name in SET_FIELDS.intersection((*event["fields"], *event.get("remove", ()))):
            self._sets[name].update(event["fields"].get(name, ()))
            self._sets[name].difference_update(event.get("remove", {}).get(name, ()))
            check_set_size(name, self._sets[name])
        changed = self._decide(event)
        self.standing = self.standing._replace(**changed) if self.standing else fold([event])

    def _decide(self, event: Event) -> dict[str, Any]:
        """Those of its fields of standing that no other event outranks."""
        changed = {}
        for name in _STANDING.intersection(event["fields"] if event["kind"] in FIELD_KINDS else ()):
            self._deciding[name] = in_order([self._deciding.get(name, event), event])[-1]
            changed[name] = self._deciding[name]["fields"][name]
        return changed


class _Admission:
    def __init__(
        self, index: Index, histories: dict[str, list[Event]], allow_secrets: bool
    ) -> None:
        self.histories = histories
        self._stored = dict(histories)
        self._index = index
        self._cleaner = cleaner_for(None, allow_secrets=allow_secrets)
        self._latest = timestamp(datetime.now(UTC) + _CLOCK_DRIFT)
        self._pinned_growth = 0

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
            stored = self._stored[memory_id]
            yield from () if stored and is_forgotten(events) else events[len(stored) :]

    def take_back_additions(self) -> list[str]:
        """Leave only the erasures. Returns the memories that lose more than a bare tombstone."""
        added = by_memory(list(self.new_events()))
        self.histories.update({memory_id: self._stored[memory_id] for memory_id in added})
        return [memory_id for memory_id in added if not is_forgotten(added[memory_id])]

    def erased(self, *, moved: bool) -> list[str]:
        return [
            memory_id
            for memory_id, events in self.histories.items()
            if is_forgotten(events)
            and self._stored[memory_id]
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
            copied = set(map(str, seen)) if isinstance(seen, list) else set()
            if was_moved(events) and any(each["id"] not in copied for each in history):
                raise ConflictError("Someone changed the memory while it was being moved.")
            return [tombstone(memory_id, moved=was_moved(events))]
        growing = _History(history)
        for event in (each for each in in_order(events) if each["id"] not in growing.ids):
            if not (event["kind"] == CAPTURED and history):
                growing.add(self._checked(event, growing))
            elif event["fields"]["content"] not in growing.texts:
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
        growth, name = self._pinned_growth, self._index.context.name
        for memory_id, events in histories.items():
            old, new = fold(self.histories[memory_id], name), fold(events, name)
            if new:
                check_size(new, old)
                for field in SET_FIELDS:
                    check_set_size(field, getattr(new, field))
            growth += (pinned_size(new) if new else 0) - (pinned_size(old) if old else 0)
        if growth > max(0, self._pinned_growth):
            check_growth(self._index, name, growth)
        self._pinned_growth = growth
