"""Merge a backup's logs with those here.

An id is used once in a context: a memory that leaves leaves a tombstone, and one that returns gets
a new id. So each context and id is decided alone, and a tombstone on either side wins. The id of a
memory's capture stays the same wherever it goes, which lets its changes follow it.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypeAlias

from terragraph.model.events import (
    Event,
    are_one_memory,
    capture_ids,
    derived_id,
    is_forgotten,
    lacking_events,
    renamed,
    was_moved,
)
from terragraph.store.contexts import Context

Address: TypeAlias = tuple[Context, str]
Histories: TypeAlias = dict[Address, list[Event]]


class Merge:
    """Works out what to add and to erase. `unwanted` has the backup's memories that stay away."""

    def __init__(
        self, here: Histories, backup: Histories, never_arrived: Callable[[Event], bool]
    ) -> None:
        """`never_arrived` says of a move's tombstone whether the place it went to lacks it."""
        self.added: Histories = {}
        self.forgotten: list[Address] = []
        self.moved: list[Address] = []
        self.unwanted: Histories = {}
        self.counts: Counter[str] = Counter()
        self._here = here
        self._living_here, self._living_in_backup = _living(here), _living(backup)
        self._erased_here, self._erased_in_backup = _erased(here), _erased(backup)
        self._moved_in_backup = _captures(e for e in backup.values() if was_moved(e))
        for address, events in backup.items():
            address = self._free_or_same(address, events)
            known = here.get(address, [])
            if was_moved(known) and not is_forgotten(events) and never_arrived(known[0]):
                address = address[0], derived_id("moved", address[1])
            if is_forgotten(events):
                self._take_tombstone(address, events)
            else:
                self._take_memory(address, events)

    def _free_or_same(self, address: Address, events: list[Event]) -> Address:
        """Another memory may have been given that id here."""
        context, memory_id = address
        while (known := self._here.get((context, memory_id))) and capture_ids(events):
            if not capture_ids(known) or are_one_memory(known, events):
                break
            memory_id = derived_id(min(capture_ids(events)), memory_id)
        return context, memory_id

    def _take_memory(self, address: Address, events: list[Event]) -> None:
        known, captures = self._here.get(address, []), capture_ids(events)
        # Two machines can move a memory to different places, and one of them then forget it.
        is_erased = not known and bool(captures & self._erased_here & self._moved_in_backup)
        if is_forgotten(known) or is_erased:
            self.unwanted[address] = events
            self.counts["left_out"] += 1
            if was_moved(known) and (now := _first(self._living_here, captures)):
                self._add(now, events)
        elif self._add(address, events):
            self.counts["updated" if known else "restored"] += 1
        else:
            self.counts["unchanged"] += 1

    def _take_tombstone(self, address: Address, events: list[Event]) -> None:
        if not (known := self._here.get(address)):
            # Text that a merge left under the tombstone stays out.
            self._add(address, [event for event in events if is_forgotten([event])][:1])
            return
        if is_forgotten(known) or not are_one_memory(known, events):
            return
        captures = capture_ids(known)
        now = _first(self._living_in_backup, captures)
        if not was_moved(events) or (not now and captures & self._erased_in_backup):
            self.forgotten.append(address)
        elif now and not is_forgotten(self._here.get(now, [])):
            self._add(self._free_or_same(now, known), known)
            self.moved.append(address)
        # Otherwise it went to a repository or a server, and this may be the only copy here.

    def _add(self, address: Address, events: list[Event]) -> bool:
        known = [*self._here.get(address, ()), *self.added.get(address, ())]
        if new := lacking_events(known, events):
            self.added.setdefault(address, []).extend(renamed(new, address[1]))
        return bool(lacking_events(self._here.get(address, ()), events))


def _living(histories: Histories) -> dict[str, Address]:
    return {
        capture: address
        for address, events in histories.items()
        if not is_forgotten(events)
        for capture in capture_ids(events)
    }


def _erased(histories: Histories) -> set[str]:
    return _captures(e for e in histories.values() if is_forgotten(e) and not was_moved(e))


def _captures(histories: Iterable[list[Event]]) -> set[str]:
    return {capture for events in histories for capture in capture_ids(events)}


def _first(addresses: dict[str, Address], captures: set[str]) -> Address | None:
    return next((addresses[each] for each in sorted(captures) if each in addresses), None)
