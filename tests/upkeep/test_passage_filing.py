import pytest
from conftest import all_bytes


@pytest.fixture
def old(memory, root):
    memory.capture("Herons nest here.")
    saved = memory.capture("The Quokkaz eats Wombatz.\n\n" * 40)
    assert memory.retrieve("Quokkaz")
    assert b"wombatz" in (root / "cache" / "index.sqlite").read_bytes()
    return saved.id


def test_forgetting_leaves_no_token(memory, root, old):
    memory.forget(old)
    assert b"quokkaz" not in all_bytes(root).lower()
    assert b"wombatz" not in all_bytes(root).lower()


def test_amending_leaves_no_token_of_the_old_text(memory, root, old):
    """The history keeps the old text, in which these words have capitals. Tokens have none."""
    memory.amend(old, "Storks fly south.")
    assert b"quokkaz" not in (root / "cache" / "index.sqlite").read_bytes()
    assert b"wombatz" not in (root / "cache" / "index.sqlite").read_bytes()
    assert not memory.retrieve("Quokkaz")
    assert memory.retrieve("storks")[0].memory.id == old
