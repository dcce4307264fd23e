"""Turn a source's entries into log lines, and work out which of them a store lacks."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import orjson

from terragraph.formats.entry import Entry, Item, Routine, Skipped, Tombstone, as_rule
from terragraph.formats.sources.registry import Reading, Source
from terragraph.graph.records import Record, Records
from terragraph.model.errors import ConflictError, InvalidInputError
from terragraph.model.events import (
    AMENDED,
    CAPTURED,
    Event,
    are_one_memory,
    checked_time,
    defect_of,
    derived_id,
    fold,
    following_event,
    is_forgotten,
    new_event,
    texts_of,
    timestamp,
    tombstone,
    was_moved,
)
from terragraph.model.fields import FieldCleaner, checked_id, defects_of, with_settled_status
from terragraph.model.memory import FIELD_TYPES, KEPT_TAG, TERMS_DETAIL, Memory, without_terms
from terragraph.model.names import GLOBAL, ISOLATED, PROJECT, REPO, TEAM_SIGN, is_server_name
from terragraph.store.log import line_of
from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.role_finder import role_key
from terragraph.thesaurus.vocabulary import concepts_given_with

_IDS_PER_LOOKUP = 20_000
# A field sits this deep in a list of events.
_HISTORY_DEPTH = 3
_PERSONAL = "it is personal; `memory move` can share it"


class ImportReport(NamedTuple):
    """Counts of memories, but `redacted` counts texts, and `masked` names the entries with secrets.

    `updated` memories gained history or new fields. `elsewhere` ones are in another context in
    view. `forgotten` ones were erased here, and stay so; `again` brings back the `forgotten_rules`
    among them. `reworded` ones supersede what their file said before, and `retired` ones are no
    longer in it. `skipped` has the `warnings` first.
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
    reworded: int = 0
    retired: int = 0
    forgotten_rules: int = 0

    @property
    def warnings(self) -> tuple[Skipped, ...]:
        """What was skipped and needs attention, unlike a README in a project's folder."""
        return tuple(each for each in self.skipped if not isinstance(each, Routine))


class Batch:
    """What an import has for one context. Lines take a fraction of the memory of objects."""

    def __init__(self, project_id: str | None) -> None:
        self.lines: dict[str, bytes] = {}
        self.pinned: set[str] = set()
        self.tombstones: set[str] = set()
        self.moved_away: set[str] = set()
        self.unnamed: set[str] = set()
        self.exported: set[str] = set()
        self.updated: set[str] = set()
        self.counts: Counter[str] = Counter()
        # The ids that the context has already, and each memory's concepts by role.
        self.present: list[str] = []
        self.wordings: dict[str, dict[str | None, list[Concept]]] = {}
        # The sources, by their paths, and the counts that following them has come to.
        self.readings: dict[str, Reading] = {}
        self.followed: Counter[str] = Counter()
        self._project_id = project_id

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
                self.present += [twin.id for twin in twins if is_target]

    def drop_forgotten(self, records: Records) -> None:
        """For a context that is not the target: what was erased there stays out of an export."""
        for memory_id, record in records.by_id(self.exported.intersection(self.lines)).items():
            if is_forgotten(record.events) and not was_moved(record.events):
                self._reconcile_known(memory_id, record, "elsewhere")

    def _reconcile_known(self, memory_id: str, record: Record, there: str) -> None:
        events, have = self.events(memory_id), {event["id"] for event in record.events}
        news = [event for event in events if event["id"] not in have]
        is_same_history = len(news) < len(events) or not fold(record.events)
        is_target = there == "unchanged"
        if memory_id in self.tombstones:
            if not (is_target or fold(record.events)):
                return
            outcome = "tombstones"
        elif not is_target and self._is_another(events, record):
            return
        elif was_moved(record.events):
            is_known_to_have_left = memory_id in self.moved_away
            if is_target and self._may_return(record.events[0]):
                self.moved_away.add(memory_id)
                return
            if not is_target and not is_known_to_have_left:
                return
            outcome = "elsewhere"
        elif is_forgotten(record.events):
            outcome = "forgotten"
        elif is_same_history and news and is_target:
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
        if outcome == "unchanged":
            self.present.append(memory_id)

    def _is_another(self, events: list[Event], record: Record) -> bool:
        """Two contexts can each have a memory of one id."""
        is_same = are_one_memory(events, record.events)
        return not (is_same or texts_of(events)[-1] in texts_of(record.events))

    def _may_return(self, tombstone: Event) -> bool:
        """Only from this project's repository, where a branch may have been abandoned.

        Anywhere else it is out of view, and may have been forgotten since. A tombstone with no
        marks does not say where the memory went.
        """
        if "of" not in tombstone:
            return self._project_id is not None
        return self._project_id is not None and tombstone.get("to") == self._project_id

    def rename_moved_away(self) -> bool:
        """A memory that left this context and never arrived can return, under a new id."""
        renamed = self.moved_away.intersection(self.lines)
        for old_id in renamed:
            new_id, events = derived_id("moved", old_id), self.events(old_id)
            del self.lines[old_id]
            self.lines[new_id] = b"".join(line_of({**event, "memory": new_id}) for event in events)
        return bool(renamed)

    def summary(self) -> Counter[str]:
        updated = len(self.updated.intersection(self.lines))
        imported = len(self.lines) - updated - len(self.tombstones.intersection(self.lines))
        return self.counts + self.followed + Counter(imported=imported, updated=updated)


class Destinations(NamedTuple):
    """Where an import can write. `named` is whether the user chose `usual` for everything.

    `returning` are the contexts to which an export's memories go back, by the name that they had.
    `project_marks` are the id and origin of the project in view.
    """

    usual: str
    personal: str
    named: bool
    returning: dict[str, str]
    project_marks: tuple[str, ...]

    def for_export(self, context: object, project: object = None) -> str | None:
        """None if the right one is not in view."""
        if self.named or context in (None, ISOLATED):
            return self.usual
        if context == REPO and project is None:
            # An export that does not say whose repository it was must not reach this one's.
            context = PROJECT
        if context == REPO and project not in self.project_marks and self.usual != ISOLATED:
            return None
        return self.usual if self.usual == ISOLATED else self.returning.get(str(context))


class Plan:
    """Everything of one import, checked before anything is written.

    `homeless` has the memories of an export whose context is not in view, by that context's name.
    """

    def __init__(self, destinations: Destinations, author: str) -> None:
        new_batch = partial(Batch, next(iter(destinations.project_marks), None))
        self.batches: dict[str, Batch] = defaultdict(new_batch, {destinations.usual: new_batch()})
        self.homeless: dict[str, Batch] = defaultdict(new_batch)
        self._destinations = destinations
        self._context = destinations.usual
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
            name = self._destinations.for_export(entry.context, "")
            # On a server it would erase a memory that has yet to reach this replica.
            if name is None or is_shared(name):
                reason = "they belong to a context that is shared, or not in view"
                self._skipped.append(Skipped("some ids of forgotten memories", reason))
                return
            memory_id, batch = checked_id(entry.id), self.batches[name]
            if memory_id not in batch.lines:
                batch.tombstones.add(memory_id)
                batch.lines[memory_id] = line_of(tombstone(memory_id))
        else:
            self._skipped.append(entry)

    def add_source(self, source: Source, items: list[Item], file_date: str) -> None:
        """Raises InvalidInputError, and then nothing of the file is added."""
        self._cleaner.secrets = "mask"
        usual, by_context = self._destinations.usual, dict[str, list[Memory]]()
        for item in items:
            masked_before = self._cleaner.masked
            rule = as_rule(item, self._cleaner, file_date)
            self._masked += [item.place] if self._cleaner.masked > masked_before else []
            if rule.item_type == "User" and _is_teams(usual):
                self._skipped.append(Skipped(item.place, _PERSONAL))
            else:
                # A file that came with a clone must not reach the user's other projects.
                is_personal = rule.item_type == "User" and not source.checkout
                name = self._destinations.personal if is_personal else usual
                by_context.setdefault(name, []).append(rule)
        # A note that goes to another context is followed there, and not here as well.
        self.batches[usual].readings[source.file] = Reading(
            source._replace(is_followed=source.is_followed and not items), []
        )
        for name, rules in by_context.items():
            self.batches[name].readings[source.file] = Reading(source, rules)

    def report(self) -> ImportReport:
        summaries = {name: batch.summary() for name, batch in self.batches.items()}
        total = sum(
            (*summaries.values(), *(b.counts for b in self.homeless.values())), Counter[str]()
        )
        return ImportReport(
            tuple(name for name in summaries if summaries[name]["imported"]) or (self._context,),
            imported=total["imported"],
            unchanged=total["unchanged"],
            updated=total["updated"],
            elsewhere=total["elsewhere"],
            forgotten=total["forgotten"],
            redacted=self._cleaner.redacted,
            masked=tuple(self._masked),
            skipped=tuple(sorted(dict.fromkeys(self._skipped), key=lambda e: type(e) is Routine)),
            reworded=total["reworded"],
            retired=total["retired"],
            forgotten_rules=sum(each.followed["forgotten"] for each in self.batches.values()),
        )

    def _add_item(self, item: Item, name_of: Callable[[str], str]) -> None:
        name = self._destinations.for_export(item.context, item.project)
        # What others will read is checked as a move there is, and arrives without its past.
        is_for_others = is_shared(name or "")
        fields = self._cleaned(item._replace(is_own=False) if is_for_others else item)
        is_about_user = fields.get("item_type") == "User"
        if (
            _is_teams(name or "")
            and item.context != name
            and (item.context == GLOBAL or is_about_user)
        ):
            self._skipped.append(Skipped(item.place, _PERSONAL))
            return
        wordings = _wordings_of(item, fields)
        if is_for_others and "tags" in fields:
            # Such a mark derives from another memory, which the new readers may not see.
            fields["tags"] = [tag for tag in fields["tags"] if not tag.startswith(KEPT_TAG)]
        if name == REPO and "details" in fields:
            fields["details"] = without_terms(fields["details"])
        if is_about_user and not item.is_own:
            name = self._destinations.personal
        batch = self.batches[name] if name else self.homeless[str(item.context)]
        if item.id is None:
            memory_id = derived_id(name_of(item.file), fields["content"])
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
            memory_id = derived_id(str(item.context), memory_id)
            history = [{**event, "memory": memory_id} for event in history]
            reason = f"another context had the same id, so this memory is now {memory_id}"
            self._skipped.append(Skipped(f"the id of {item.place}", reason))
        if fields.get("pinned") and (is_for_others or not item.is_own):
            batch.pinned.add(memory_id)
        if not history:
            history = [self._capture(memory_id, item, fields)]
            if item.edited and fields.get("source", "manual") != "manual":
                # Without its history, it would start to retire again.
                history.append(following_event(history, AMENDED, self._author, {}))
        batch.lines[memory_id] = b"".join(map(line_of, history))
        if item.is_own:
            batch.exported.add(memory_id)
        if wordings:
            batch.wordings[memory_id] = wordings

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


def _wordings_of(item: Item, fields: dict[str, Any]) -> dict[str | None, list[Concept]]:
    """By the key of a role, or under None for the selected role."""
    if not fields.get("concepts"):
        return {}
    by_role = item.wordings if isinstance(item.wordings, dict) else {}
    found: dict[str | None, list[Concept]] = {
        role_key(role): concepts_given_with({TERMS_DETAIL: by_role[role]})
        for role in by_role
        if role_key(role)
    }
    names = {TERMS_DETAIL: dict.fromkeys(fields["concepts"], ())}
    return found or {
        None: concepts_given_with(fields.get("details", {})) or concepts_given_with(names)
    }


def _is_teams(context: str) -> bool:
    return context == REPO or context.startswith(TEAM_SIGN)


def is_shared(context: str) -> bool:
    return context == REPO or is_server_name(context)
