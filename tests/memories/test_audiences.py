"""Random work over several projects loses no memory, revives none, and shows none to others."""

import random
import re
import shutil

import pytest
from conftest import all_bytes, new_repository

import terragraph

PROJECTS = ("one", "two", "plain")
FORMATS = (".json", ".jsonl", ".md", "/")


class World:
    """Each memory has a word of its own. `homes` has its project, or None if it is global."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.homes, self.shared, self.forgotten = {}, set(), set()
        self.exports, self.backups, self.count = [], [], 0
        for name in PROJECTS[:2]:
            new_repository(folder / name, f"git@example.invalid:me/{name}")
        (folder / "plain").mkdir()
        for name in PROJECTS:
            with self.open(name) as memory:
                memory.init(repo=name != "plain")

    def open(self, project):
        return terragraph.open(folder=self.folder / (project or ""))

    def new_name(self):
        self.count += 1
        return f"zq{self.count}x"

    def contexts(self, project):
        return {None: ["global"], "plain": ["global", "project"]}.get(
            project, ["global", "project", "repo"]
        )

    def settle(self, word, project, context):
        self.homes[word] = None if context == "global" else project
        (self.shared.add if context == "repo" else self.shared.discard)(word)

    def pick(self, memory):
        return self.random.choice(sorted(memory.list(), key=word_in) or [None])

    def capture(self, memory, project):
        word, context = self.new_name(), self.random.choice(self.contexts(project))
        memory.save(f"About {word}.", context=context, concepts=[f"Topic {word}: alias{word}"])
        self.settle(word, project, context)

    def amend(self, memory, project):
        if chosen := self.pick(memory):
            memory.amend(chosen.address, f"{chosen.content} More.")

    def move(self, memory, project):
        chosen, context = self.pick(memory), self.random.choice(self.contexts(project))
        if chosen and chosen.context != context:
            versions = len(memory.history(chosen.address))
            moved = memory.move(chosen.address, context).memory
            assert len(memory.history(moved.address)) == versions
            self.settle(word_in(chosen), project, context)

    def forget(self, memory, project):
        if chosen := self.pick(memory):
            memory.forget(chosen.address)
            del self.homes[word_in(chosen)]
            self.forgotten.add(word_in(chosen))

    def export(self, memory, project):
        path = f"{self.folder}/{self.new_name()}{self.random.choice(FORMATS)}"
        if memory.export_to(path):
            self.exports.append((path, project))

    def import_(self, memory, project):
        """In another project, that would be to ask for a copy there."""
        fitting = [
            path for path, source in self.exports if source in (project, None) or not project
        ]
        try:
            for path in self.random.sample(fitting, min(1, len(fitting))):
                assert memory.import_from(path).imported == 0
        except terragraph.InvalidInputError as error:
            assert project is None
            assert "--context" in str(error)

    def backup(self, memory, project):
        self.backups.append(memory.backup(self.folder / self.new_name()).path)

    def restore(self, memory, project):
        if self.backups:
            assert memory.restore(self.random.choice(self.backups)).restored == 0

    def lose_the_disk(self, memory, project):
        """Then some of the backups come back, in any order, with the latest among them."""
        self.backup(memory, project)
        memory.close()
        shutil.rmtree(memory.data_folder)
        earlier = self.random.sample(self.backups, min(2, len(self.backups)))
        for path in self.random.sample([*earlier, self.backups[-1]], len(earlier) + 1):
            with self.open(self.random.choice([*PROJECTS, None])) as fresh:
                fresh.restore(path)

    def step(self):
        actions = [self.capture, self.move] * 3 + [
            self.amend,
            self.forget,
            self.export,
            self.import_,
        ]
        actions += [self.backup, self.restore, self.lose_the_disk]
        project = self.random.choice([*PROJECTS, None])
        with self.open(project) as memory:
            self.random.choice(actions)(memory, project)

    def check(self):
        for project in (*PROJECTS, None):
            expected = sorted(word for word, home in self.homes.items() if home in (None, project))
            with self.open(project) as memory:
                assert sorted(map(word_in, memory.list())) == expected
                known = " ".join(
                    t for c in memory.roles.concepts() if c.kind != "software" for t in c.terms
                )
                assert sorted(set(re.findall(r"zq\d+x", known))) == expected
        for project in PROJECTS[:2]:
            in_git = set(
                re.findall(r"zq\d+x", all_bytes(self.folder / project / ".terragraph").decode())
            )
            assert in_git == {word for word in self.shared if self.homes.get(word) == project}
        on_disk = all_bytes(self.folder / "home")
        assert [word for word in self.forgotten if word.encode() in on_disk] == []


def word_in(memory):
    return re.search(r"zq\d+x", memory.content)[0]


@pytest.mark.parametrize("seed", range(6))
def test_no_memory_is_lost_revived_or_seen_outside_its_audience(tmp_path, seed):
    world = World(tmp_path, seed)
    for _ in range(40):
        world.step()
        world.check()
