"""Work out the events that make a context's memories what its sources now say."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from terragraph.formats.sources.carry import carried, rewordings
from terragraph.formats.sources.identity import Identifier, meaning_of, previous_ids
from terragraph.formats.sources.ledger import Ledger
from terragraph.formats.sources.registry import Key, Reading, Registry, Source
from terragraph.graph.index import Index
from terragraph.model.memory import ALSO_IN, DORMANT_STATUSES, Memory

_FILED = ("title", "descriptor", "item_type", "paths", "status", "tags", "provenance", "details")
# A host that loads one of these files also loads what it includes.
_INCLUDING_FILES = ("claude.md", "claude.local.md", "gemini.md")


class Follower:
    """It changes `registry`, and leaves the events in `ledger`.

    `changed` are the memories that come, go or change in meaning, and `leaving` those that retire.
    `previous` has the memories that each source had.
    """

    def __init__(self, index: Index | None, registry: Registry, author: str) -> None:
        self.registry = registry
        self.ledger = Ledger(index, author)
        self.counts: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.changed: set[str] = set()
        self.leaving: set[str] = set()
        self.previous: dict[Key, list[str]] = {}
        self._claims: dict[str, list[tuple[Source, Memory]]] = {}
        self._predecessors: dict[str, str] = {}

    def follow(
        self, readings: list[Reading], others: Sequence[Index] = (), *, again: bool = False
    ) -> None:
        """A rule that one of the `others` has is left out. With `again`, no forgotten one is."""
        registry, before = self.registry, self.registry.held()
        self.previous = previous_ids(readings, registry, self.ledger)
        for source, _ in readings:
            registry.sources.pop(source.key, None)
            if source.is_unproven and not self.previous[source.key]:
                registry.put(source._replace(is_followed=False))
        readings = [each for each in readings if each.source.key not in registry.sources]
        ids: dict[Key, dict[str, None]] = {source.key: {} for source, _ in readings}
        identifier = Identifier(self.ledger, others, again=again)
        for source, rule in identifier.identified(readings, self.previous, registry):
            self._claims.setdefault(rule.id, []).append((source, rule))
            ids[source.key][rule.id] = None
        self.counts += identifier.left_out
        reread, left = set(), []
        for source, rules in readings:
            if source.is_unproven and not rules:
                source = source._replace(outdated=self.previous[source.key])
            registry.put(source := source._replace(ids=[*ids[source.key]], is_unproven=False))
            had = self.ledger.all_filed(self.previous[source.key])
            reread |= {source.name, *(each.details.get("file", "") for each in (*rules, *had))}
            left += self._pair(source, had)
        self._pair_moved(left)
        for memory_id in self._claims:
            self._bring_up_to_date(memory_id, reread)
        self.retire(before.union(*self.previous.values()) - registry.held())

    def retire(self, ids: Iterable[str]) -> None:
        reworded = set(self._predecessors.values())
        for memory in filter(None, map(self.ledger.current, sorted(ids))):
            if memory.imported_from and memory.status not in ("retired", "superseded"):
                status = "superseded" if memory.id in reworded else "retired"
                self.ledger.amend(memory, {"status": status})
                self.counts["retired"] += status == "retired"
                self.leaving.update([memory.id] if status == "retired" else [])
                self.changed.add(memory.id)

    def _pair(self, source: Source, had: list[Memory]) -> list[Memory]:
        """Note which of its new rules reword which old ones. Returns the other old ones."""
        old, known = [each for each in had if each.id not in self._claims], {e.id for e in had}
        new = [e for e in source.ids if old and e not in known and not self._is_kept_as_is(e)]
        rules = [self._claims[each][0][1] for each in new]
        is_one_note = source.kind != "rules" and len(source.ids) == len(old) == len(new) == 1
        pairs = {0: 0} if is_one_note else rewordings(old, rules)
        # Where two have been joined into one, the user's changes decide which of them it replaces.
        for other, memory in enumerate(old):
            if other not in pairs.values() and self.ledger.last_editor(memory.id):
                joined = (at for at, rule in enumerate(rules) if memory.content in rule.content)
                pairs |= dict.fromkeys(islice(joined, 1), other)
        self._predecessors |= {new[at]: old[other].id for at, other in pairs.items()}
        paired = set(pairs.values())
        return [each for at, each in enumerate(old) if at not in paired]

    def _pair_moved(self, left: list[Memory]) -> None:
        """A text that has gone from one file and come to another has moved."""
        by_text, had = {each.content: each.id for each in left}, {*chain(*self.previous.values())}
        for memory_id, ((_, rule), *_) in self._claims.items():
            is_new = memory_id not in had and memory_id not in self._predecessors
            if is_new and rule.content in by_text and not self._is_kept_as_is(memory_id):
                self._predecessors[memory_id] = by_text.pop(rule.content)

    def _is_kept_as_is(self, memory_id: str) -> bool:
        """It is in use from another file or checkout, with the user's own changes."""
        filed, current = self.ledger.filed(memory_id), self.ledger.current(memory_id)
        return bool(filed and current and filed.status not in DORMANT_STATUSES and current.edited)

    def _bring_up_to_date(self, memory_id: str, reread: set[str]) -> None:
        ledger, old_id = self.ledger, self._predecessors.get(memory_id)
        filed = ledger.filed(memory_id)
        rule = self._in_first_file(memory_id, filed, reread)
        base, edited = ledger.filed(old_id or memory_id), ledger.current(old_id or memory_id)
        fields = {name: getattr(rule, name) for name in _FILED}
        fields |= {"supersedes": old_id} if old_id else {}
        is_same = filed and (meaning_of(filed), filed.status) == (meaning_of(rule), rule.status)
        is_back = filed and filed.status != rule.status and filed.status == "retired"
        outcome = "unchanged" if is_same else "updated" if filed and not is_back else "imported"
        self.counts["reworded" if old_id else outcome] += 1
        self.changed.update([] if is_same else [memory_id])
        if filed:
            ledger.amend(filed, fields)
        else:
            ledger.capture(memory_id, rule.created_at, {"content": rule.content, **fields})
        if base and edited and (user := ledger.last_editor(edited.id)):
            self._carry_over(base, edited, rule, user)

    def _carry_over(self, base: Memory, edited: Memory, rule: Memory, user: str) -> None:
        wanted = carried(base, edited, rule)
        if wanted["content"] is None:
            # Both texts stay, and the user's is from now on their own.
            self.warnings.append(
                f"You and {edited.imported_from} changed the same words of one rule. Your version, "
                f"{edited.id}, stays beside the file's until you retire one."
            )
            self.ledger.amend(edited, {"details": {}})
            wanted["content"] = rule.content
        if current := self.ledger.current(rule.id):
            self.ledger.amend(current, wanted, user=user)

    def _in_first_file(self, memory_id: str, filed: Memory | None, reread: set[str]) -> Memory:
        """The rule in the first file that has it, with the names of the others."""
        claims = self._claims[memory_id]
        by_name = {rule.details["file"]: rule for _, rule in reversed(claims)}
        names = {each.name for each, _ in claims if each.name.lower().endswith(_INCLUDING_FILES)}
        names, rule = names.union(by_name), claims[0][1]
        if filed and (first := filed.imported_from) and filed.status not in DORMANT_STATUSES:
            unread = {first, *filed.details.get(ALSO_IN, ())} - reread
            names |= unread
            rule = by_name.get(first) or (filed if first in unread else rule)
        details = {key: value for key, value in rule.details.items() if key != ALSO_IN}
        others = sorted(names - {details["file"]})
        return rule._replace(details=details | ({ALSO_IN: others} if others else {}))
