"""Turn a source's entries into log lines, and work out which of them a store lacks."""

import os
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import orjson

from terragraph.graph.records import Record, Records
from terragraph.interchange.item import Item, Skipped, checked_time
from terragraph.interchange.sources import Entry, Tombstone
from terragraph.model.addresses import TEAM_SIGN, is_server_name
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.events import (
    CAPTURED,
    FIELD_TYPES,
    Event,
    defect_of,
    fold,
    is_forgotten,
    new_event,
    texts_of,
    timestamp,
    tombstone,
    was_moved,
)
from terragraph.model.fields import FieldCleaner, checked_id, defects_of, with_settled_status
from terragraph.model.memory import Memory, without_terms
from terragraph.store.contexts import GLOBAL, REPO
from terragraph.store.log import line_of

_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "terragraph:import")
_IDS_PER_LOOKUP = 20_000
# A field sits this deep in a list of events.
_HISTORY_DEPTH = 3


class ImportReport(NamedTuple):
    """Counts of memories, but `redacted` counts texts, and `masked` names the entries with secrets.

    `updated` memories gained history. `elsewhere` ones are in another context in view. `forgotten`
    ones were erased here, and stay so.
    """

    contexts: tuple[str, ...]
    imported: int
    unchanged: int
    updated: int
    elsewhere: int
    forgotten: int
    redacted: int
    masked: tuple[str, ...]
    skipped: tuple[Skipped, ...]


class Batch:
    """What an import has for one context. Lines take a fraction of the memory of objects."""

    def __init__(self) -> None:
        self.lines: dict[str, bytes] = {}
        self.pinned: set[str] = set()
        self.tombstones: set[str] = set()
        self.moved_away: set[str] = set()
        self.unnamed: set[str] = set()
        self.updated: set[str] = set()
        self.counts: Counter[str] = Counter()

    def events(self, memory_id: str) -> list[Event]:
        return list(map(orjson.loads, self.lines[memory_id].splitlines()))

    def reconcile(self, records: Records, *, is_target: bool) -> None:
        """Drop what a context already has. An import never erases, and never brings text back."""
        ids, there = list(self.lines), "unchanged" if is_target else "elsewhere"
        for start in range(0, len(ids), _IDS_PER_LOOKUP):
            for memory_id, record in records.by_id(ids[start : start + _IDS_PER_LOOKUP]).items():
                self._reconcile_known(memory_id, record, there)
        # With no id of its own, an entry is known by its text, as a capture is.
        for memory_id in self.unnamed.intersection(self.lines):
            new = fold(self.events(memory_id))
            twins = records.with_content(new.content) if new else []
            if any(new and twin.is_live and {*new.paths} <= {*twin.paths} for twin in twins):
                del self.lines[memory_id]
                self.counts[there] += 1

    def _reconcile_known(self, memory_id: str, record: Record, there: str) -> None:
        events, have = self.events(memory_id), {event["id"] for event in record.events}
        news = [event for event in events if event["id"] not in have]
        is_same_history = len(news) < len(events) or not fold(record.events)
        if memory_id in self.tombstones:
            outcome = "tombstones"
        elif was_moved(record.events):
            self.moved_away.update([memory_id] * (there == "unchanged"))
            return
        elif is_forgotten(record.events):
            outcome = "forgotten"
        elif is_same_history and news and there == "unchanged":
            self.lines[memory_id] = b"".join(map(line_of, news))
            self.updated.add(memory_id)
            return
        elif is_same_history or texts_of(events)[-1] in texts_of(record.events):
            outcome = there
        else:
            raise ConflictError(
                f"The id {memory_id!r} is already stored with other text. Nothing was imported. "
                "Give the entry another id, or remove it from the file."
            )
        del self.lines[memory_id]
        self.counts[outcome] += 1

    def rename_moved_away(self) -> bool:
        """A memory that left this context and is now out of view can return, under a new id."""
        renamed = self.moved_away.intersection(self.lines)
        for old_id in renamed:
            new_id, events = _derived_id("moved", old_id), self.events(old_id)
            del self.lines[old_id]
            self.lines[new_id] = b"".join(line_of({**event, "memory": new_id}) for event in events)
        return bool(renamed)

    def summary(self) -> Counter[str]:
        updated = len(self.updated.intersection(self.lines))
        imported = len(self.lines) - updated - len(self.tombstones.intersection(self.lines))
        return self.counts + Counter(imported=imported, updated=updated)


class Plan:
    """Everything of one import, checked before anything is written.

    Memories go to `context`, except that those about the user, and those exported from the global
    context, go to `personal_context`.
    """

    def __init__(self, context: str, personal_context: str, author: str) -> None:
        self.batches: dict[str, Batch] = defaultdict(Batch, {context: Batch()})
        self._context = context
        self._personal_context = personal_context
        self._author = author
        self._now = timestamp()
        # Asking the system for each random id would take a twentieth of a large import.
        self._event_ids = count(int.from_bytes(os.urandom(8)) >> 1)
        self._cleaner = FieldCleaner()
        self._masked: list[str] = []
        self._skipped: list[Skipped] = []

    def add(self, entry: Entry, name_of: Callable[[str], str]) -> None:
        """`name_of` gives the lasting name of a file."""
        if isinstance(entry, Item):
            try:
                self._add_item(entry, name_of)
            except (InvalidInputError, ConflictError) as error:
                raise type(error)(f"{entry.place}: {error} Nothing was imported.") from None
        elif isinstance(entry, Tombstone):
            # On a server it would erase a memory that has yet to reach this replica.
            if is_server_name(self._context):
                return
            memory_id, batch = checked_id(entry.id), self.batches[self._context]
            if memory_id not in batch.lines:
                batch.tombstones.add(memory_id)
                batch.lines[memory_id] = line_of(tombstone(memory_id))
        else:
            self._skipped.append(entry)

    def report(self) -> ImportReport:
        summaries = {name: batch.summary() for name, batch in self.batches.items()}
        total = sum(summaries.values(), Counter[str]())
        return ImportReport(
            tuple(name for name in summaries if summaries[name]["imported"]) or (self._context,),
            imported=total["imported"],
            unchanged=total["unchanged"],
            updated=total["updated"],
            elsewhere=total["elsewhere"],
            forgotten=total["forgotten"],
            redacted=self._cleaner.redacted,
            masked=tuple(self._masked),
            skipped=tuple(dict.fromkeys(self._skipped)),
        )

    def _add_item(self, item: Item, name_of: Callable[[str], str]) -> None:
        # What others will read is checked as a move there is, and arrives without its past.
        is_for_others = is_shared(self._context)
        fields = self._cleaned(item._replace(is_own=False) if is_for_others else item)
        is_teams = self._context == REPO or self._context.startswith(TEAM_SIGN)
        if is_teams and (item.context == GLOBAL or fields.get("item_type") == "User"):
            self._skipped.append(Skipped(item.place, "it is personal; `memory move` can share it"))
            return
        if self._context == REPO and "details" in fields:
            fields["details"] = without_terms(fields["details"])
        is_personal = item.context == GLOBAL or (
            not item.is_own and fields.get("item_type") == "User"
        )
        batch = self.batches[self._personal_context if is_personal else self._context]
        if item.id is None:
            memory_id = _derived_id(name_of(item.file), fields["content"])
            batch.unnamed.add(memory_id)
        else:
            memory_id = checked_id(item.id)
        has_past = item.history and not is_for_others
        history = self._history(memory_id, item, fields) if has_past else []
        if memory_id in batch.lines:
            if texts_of(batch.events(memory_id))[-1:] == [fields["content"]]:
                batch.counts["unchanged"] += 1
                return
            if not item.is_own:
                raise ConflictError(f"The id {memory_id!r} came earlier with other text.")
            memory_id = _derived_id(str(item.context), memory_id)
            history = [{**event, "memory": memory_id} for event in history]
            reason = f"another context had the same id, so this memory is now {memory_id}"
            self._skipped.append(Skipped(f"the id of {item.place}", reason))
        if fields.get("pinned") and (is_for_others or not item.is_own):
            batch.pinned.add(memory_id)
        batch.lines[memory_id] = b"".join(
            map(line_of, history or [self._capture(memory_id, item, fields)])
        )

    def _cleaned(self, item: Item) -> dict[str, Any]:
        # What is in our own export was let in once already, and must come back as it was.
        self._cleaner.secrets = "keep" if item.is_own else "mask"
        masked_before = self._cleaner.masked
        fields = with_settled_status(self._cleaner.clean(item.fields))
        if self._cleaner.masked > masked_before:
            self._masked.append(item.place)
        return fields

    def _capture(self, memory_id: str, item: Item, fields: dict[str, Any]) -> Event:
        at = self._now if item.created_at is None else checked_time(item.created_at)
        by = self._cleaner.text("author", item.created_by) if item.created_by else self._author
        return new_event(
            CAPTURED, memory_id, 1, at, by, id=f"{next(self._event_ids):016x}", fields=fields
        )

    def _history(self, memory_id: str, item: Item, fields: dict[str, Any]) -> list[Event]:
        """The exported events, unless they do not add up to the record that was just checked."""
        if not isinstance(item.history, list) or any(map(defect_of, item.history)):
            return []
        events: list[Event] = self._cleaner.nested(item.history, -_HISTORY_DEPTH)
        memory = fold(events) if {event["memory"] for event in events} == {memory_id} else None
        if not memory or defects_of(memory):
            return []
        record = Memory(memory_id, **fields)
        as_json = (
            orjson.dumps([getattr(m, name) for name in FIELD_TYPES]) for m in (memory, record)
        )
        return events if len(set(as_json)) == 1 else []


def is_shared(context: str) -> bool:
    return context == REPO or is_server_name(context)


def _derived_id(source: str, text: str) -> str:
    return str(uuid.uuid5(_ID_NAMESPACE, f"{source}\0{text}"))
