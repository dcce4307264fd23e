"""A damaged cache is rebuilt, and changes no answer."""

import os
import random

import pytest

import terragraph

DAMAGE = {
    "deleted": None,
    "emptied": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "garbage": lambda data: random.Random(0).randbytes(len(data)),
    "zeroed pages": lambda data: data[:4096] + bytes(len(data) - 4096),
    "altered text": lambda data: data.replace(b"brief 7", b"thief 7"),
    "schema": lambda data: data.replace(b"CREATE TABLE", b"CREATE \xd4ABLE"),
    "older": lambda data: data[:60] + (7).to_bytes(4) + data[64:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("handle", ["open", "new"])
def test_damaged_caches_are_rebuilt_without_help(memory, root, damage, handle):
    memory.init()
    for number in range(9):
        memory.capture(f"Validate brief {number}")
    expected = [memory.retrieve("validate brief 7", role) for role in ("Brief Reviewer", "default")]
    for path in (root / "cache").iterdir():
        path.write_bytes(DAMAGE[damage](path.read_bytes())) if DAMAGE[damage] else path.unlink()
    with memory if handle == "open" else terragraph.open(root) as again:
        assert [
            again.retrieve("validate brief 7", role) for role in ("Brief Reviewer", "default")
        ] == expected
        again.capture("more")
        assert again.count() == 10
        assert again.doctor().is_healthy


@pytest.mark.parametrize("cut", [1, 512, 3_000, 4_096])
def test_a_cache_that_was_cut_short_changes_no_answer(memory, add, root, cut):
    add(*({"content": f"word{n} and redis"} for n in range(600)))
    memory.init()
    questions = [f"word{n}" for n in range(0, 600, 10)]
    before = [memory.retrieve(each) for each in questions]
    memory.close()
    for path in root.rglob("*.sqlite"):
        os.truncate(path, path.stat().st_size - cut)
    assert [memory.retrieve(each) for each in questions] == before
