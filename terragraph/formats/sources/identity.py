"""Which memory each rule of a source is: one that is already saved, or a new one."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain

from terragraph.formats.sources.carry import rewordings
from terragraph.formats.sources.ledger import Ledger
from terragraph.formats.sources.registry import Key, Reading, Registry, Source
from terragraph.graph.index import Index
from terragraph.model.events import derived_id, was_moved
from terragraph.model.memory import Memory
from terragraph.store import git


def meaning_of(memory: Memory) -> tuple[object, ...]:
    """With any of these changed, a rule means something else."""
    return memory.content, memory.title, memory.descriptor, memory.item_type, memory.paths


def previous_ids(
    readings: list[Reading], registry: Registry, ledger: Ledger
) -> dict[Key, list[str]]:
    """What each source had: here, or else in another checkout, or by the log's own word."""
    # A file that is gone may be the same one as is now imported from another folder.
    outside = (each for each in registry.sources.values() if each.ids and not each.checkout)
    lost = [each for each in outside if each.is_named and not os.path.exists(each.path)]
    strays, previous = registry.unheld(ledger.index, lost) if ledger.index else {}, {}
    of_lost = {memory_id for each in lost for memory_id in each.ids}
    for source, rules in readings:
        own = registry.sources.get(source.key)
        had = [i for each in ([own] if own else registry.copies_of(source)) for i in each.ids]
        named = ledger.all_filed(each.id for each in strays.get(source.name, []))
        named = [each for each in named if not (source.checkout and each.id in of_lost)]
        had += (adopted := list(_adopted(source, rules, named)))
        for other in (each for each in lost if {*each.ids} <= {*adopted}):
            registry.sources.pop(other.key, None)
        previous[source.key] = list(dict.fromkeys(had))
    return previous


def _adopted(source: Source, rules: list[Memory], strays: list[Memory]) -> Iterator[str]:
    """Two files can have one name. The memories of one import are this file's if most still fit."""
    imports: dict[str, list[Memory]] = {}
    for memory in (each for each in strays if each.status not in ("retired", "superseded")):
        imports.setdefault(memory.created_at, []).append(memory)
    texts, past = {each.content for each in rules}, None
    for group in imports.values():
        changed = [each for each in group if each.content not in texts]
        lacking = len(changed) - len(rewordings(changed, rules))
        if 2 * lacking > len(group) and source.checkout:
            with suppress(git.GitError):
                past = git.past_lines(source.path) if past is None else past
                lacking = sum(each.content.split("\n")[-1].strip() not in past for each in changed)
        # A path in the project says more than a bare name, so there half of them are enough.
        if 2 * lacking < len(group) or (source.checkout and 2 * lacking == len(group)):
            yield from (each.id for each in group)


class Identifier:
    """A rule that one of the `others` has gets no id. Nor does a forgotten one, unless `again`."""

    def __init__(self, ledger: Ledger, others: Sequence[Index], *, again: bool) -> None:
        self.left_out: Counter[str] = Counter()
        self._ledger = ledger
        self._others = others
        self._again = again

    def identified(
        self, readings: list[Reading], previous: dict[Key, list[str]], registry: Registry
    ) -> Iterator[tuple[Source, Memory]]:
        """Each rule with the id of the same rule, or of the same text, or with a new one.

        The registry must have only the other sources.
        """
        had = {key: self._ledger.all_filed(ids) for key, ids in previous.items()}
        known = {meaning_of(each): each.id for each in reversed([*chain(*had.values())])}
        every = {meaning_of(rule): rule for _, rules in readings for rule in rules}
        ids = {key: known.get(key) or self._twin_of(rule) for key, rule in every.items()}
        taken = registry.held().union(filter(None, ids.values()))
        sources = (*registry.sources.values(), *(each.source for each in readings))
        names = {each.name for each in sources if each.kind == "rules"}
        names |= {rule.details["file"] for rule in every.values() if "line" in rule.details}
        for source, rules in readings:
            free = {each.content: each.id for each in had[source.key] if each.id not in taken}
            for rule in rules:
                if ids[key := meaning_of(rule)] is None:
                    ids[key] = free.pop(rule.content, None) or self._next_id(rule, taken, names)
                if memory_id := ids[key]:
                    taken.add(memory_id)
                    yield source, rule._replace(id=memory_id)

    def _twin_of(self, rule: Memory) -> str | None:
        """Copies of one rule in several files are one memory."""
        index = self._ledger.index
        twins = index.records.with_content(rule.content) if index else []
        filed = self._ledger.all_filed(each.id for each in twins if each.imported_from)
        return next((each.id for each in filed if meaning_of(each) == meaning_of(rule)), None)

    def _next_id(self, rule: Memory, taken: set[str], names: set[str]) -> str:
        """Empty for a rule that is left out. The same text always tries the same ids in turn."""
        for index in filter(None, (self._ledger.index, *self._others)):
            twins = (each for each in index.records.with_content(rule.content) if each.is_live)
            if any((each.title, each.paths) == (rule.title, rule.paths) for each in twins):
                self.left_out["unchanged" if index is self._ledger.index else "elsewhere"] += 1
                return ""
        memory_id = derived_id(rule.details["file"], rule.content)
        # What is forgotten must not come back through another file, or as a part of a longer rule.
        parts = {rule.content, *rule.content.split("\n\n"), rule.content.rpartition("\n- ")[2]}
        copies = (derived_id(name, part) for name in self._forgotten and names for part in parts)
        reason = "" if self._forgotten.isdisjoint(copies) else "forgotten"
        while (history := self._ledger.history(memory_id)) or memory_id in taken:
            filed = self._ledger.filed(memory_id)
            if filed and filed.imported_from and memory_id not in taken:
                return memory_id
            if was_moved(history) or memory_id in self._forgotten:
                reason = "elsewhere" if was_moved(history) else "forgotten"
            memory_id = derived_id("next", memory_id)
        self.left_out.update([reason] if reason else [])
        return "" if reason else memory_id

    @cached_property
    def _forgotten(self) -> set[str]:
        index = self._ledger.index
        records = index.records.tombstones() if index and not self._again else {}
        return {memory_id for memory_id in records if not was_moved(records[memory_id].events)}
