"""The lifecycle, checked against a dictionary."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import terragraph

CONCEPTS = ("ant", "bee", "cat")
TEXTS = st.lists(st.sampled_from([*CONCEPTS, "x", "y"]), min_size=1, max_size=3).map(" ".join)
PICK = st.integers(0, 99)
has_memories = precondition(lambda machine: machine.model)


class Lifecycle(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.root = self.folder / "data"
        self.role = self.folder / "role.md"
        self.role.write_text("".join(f"# {name}\n" for name in CONCEPTS))
        self.memory = terragraph.open(self.root)
        self.model = {}
        self.forgotten = set()

    def teardown(self):
        self.memory.close()
        shutil.rmtree(self.folder)

    def pick(self, number):
        memory_id = list(self.model)[number % len(self.model)]
        return memory_id, self.model[memory_id]

    def live(self):
        return {
            i: m
            for i, m in self.model.items()
            if m["enabled"] and m["status"] in ("active", "open", "resolved")
        }

    def new_entry(self, content, item_type, enabled=True):
        status = "open" if item_type == "Blocker" else "active"
        return {
            "content": content,
            "item_type": item_type,
            "status": status,
            "enabled": enabled,
            "tags": set(),
            "days": 0,
        }

    @rule(content=TEXTS, item_type=st.sampled_from(["Fact", "Blocker"]))
    def capture(self, content, item_type):
        twins = [
            i
            for i, m in self.live().items()
            if (m["content"], m["item_type"]) == (content, item_type) and m["status"] != "resolved"
        ]
        saved = self.memory.capture(content, item_type=item_type)
        assert saved.id in twins if twins else saved.id not in self.model
        self.model.setdefault(saved.id, self.new_entry(content, item_type))

    @has_memories
    @rule(number=PICK, content=TEXTS, enabled=st.booleans())
    def amend(self, number, content, enabled):
        memory_id, entry = self.pick(number)
        self.memory.amend(memory_id, content, enabled=enabled)
        entry.update(content=content, enabled=enabled)

    @has_memories
    @rule(number=PICK, tag=st.sampled_from("tu"))
    def toggle_tag(self, number, tag):
        memory_id, entry = self.pick(number)
        self.memory.amend(memory_id, **{"remove_tags" if tag in entry["tags"] else "tags": [tag]})
        entry["tags"] ^= {tag}

    @has_memories
    @rule(number=PICK, content=TEXTS)
    def supersede(self, number, content):
        memory_id, entry = self.pick(number)
        content += f" v{len(self.model) + len(self.forgotten)}"
        if entry["status"] == "superseded":
            with pytest.raises(terragraph.ConflictError):
                self.memory.supersede(memory_id, content)
            return
        new = self.memory.supersede(memory_id, content)
        self.model[new.id] = {
            **self.new_entry(content, entry["item_type"], entry["enabled"]),
            "tags": set(entry["tags"]),
        }
        entry["status"] = "superseded"

    @has_memories
    @rule(number=PICK)
    def resolve_or_retire(self, number):
        memory_id, entry = self.pick(number)
        if entry["item_type"] == "Blocker":
            self.memory.resolve(memory_id)
            entry["status"] = "resolved"
        else:
            self.memory.amend(memory_id, status="retired")
            entry["status"] = "retired"

    @has_memories
    @rule(number=PICK)
    def reinforce(self, number):
        memory_id, entry = self.pick(number)
        self.memory.reinforce(memory_id)
        entry["days"] = 1

    @has_memories
    @rule(number=PICK)
    def forget(self, number):
        memory_id, _ = self.pick(number)
        self.memory.forget(memory_id)
        del self.model[memory_id]
        self.forgotten.add(memory_id)

    @rule()
    def import_the_last_backup_and_take_another(self):
        if (backup := self.folder / "backup.json").exists():
            assert self.memory.import_from(backup).imported == 0
        self.memory.export_to(backup)

    @rule(from_backup=st.booleans())
    def start_afresh(self, from_backup):
        self.memory.export_to(self.folder / "now.json")
        self.memory.close()
        shutil.rmtree(self.root if from_backup else self.root / "cache", ignore_errors=True)
        self.memory = terragraph.open(self.root)
        if from_backup:
            self.memory.import_from(self.folder / "now.json")

    @invariant()
    def agrees_with_the_model(self):
        stored = {
            m.id: {
                **self.new_entry(m.content, m.item_type, m.enabled),
                "status": m.status,
                "tags": set(m.tags),
                "days": len(m.reinforced),
            }
            for m in self.memory.list()
        }
        assert stored == self.model
        live = self.live()
        for concept in CONCEPTS:
            found = {hit.memory.id for hit in self.memory.retrieve(concept, self.role, 100)}
            assert found == {i for i in live if concept in live[i]["content"].split()}
        assert {each.memory.id for each in self.memory.commitments()} == {
            i for i in live if live[i]["status"] == "open"
        }
        assert self.memory.briefing().shown == sum(m["status"] != "resolved" for m in live.values())
        assert self.memory.count(tag="t") == sum("t" in m["tags"] for m in self.model.values())


TestLifecycle = Lifecycle.TestCase
TestLifecycle.settings = settings(max_examples=25, stateful_step_count=20)
