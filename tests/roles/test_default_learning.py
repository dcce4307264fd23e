from conftest import known_terms

import terragraph


def test_default_learns_from_captures_and_imports(memory, add):
    memory.capture("Herons nest here.")
    add({"id": "stork", "content": "Storks fly south."})
    assert [len(memory.retrieve(bird)) for bird in ("heron", "stork")] == [1, 1]
    assert {"herons", "storks"} <= known_terms(memory)


def test_reading_an_unwritten_root_creates_nothing(memory, root):
    assert not memory.retrieve("heron")
    assert not root.exists()


def test_learning_stays_off_despite_an_old_marker_and_init(memory, root):
    memory.roles.learn("default", follow=False)
    (root / "following" / "default").touch()
    memory.init()
    memory.capture("Herons nest here.")
    assert "herons" not in known_terms(memory)
    memory.roles.learn("default", follow=True)
    assert "herons" in known_terms(memory)


def test_a_restored_store_keeps_learning_off(cli, run, tmp_path):
    cli("role", "learn", "default", "--no-follow")
    cli("memory", "capture", "Herons nest here.")
    cli("backup", tmp_path / "backup.zip")
    run("--data", tmp_path / "other", "restore", tmp_path / "backup.zip")
    with terragraph.open(tmp_path / "other") as other:
        assert other.count() == 1
        assert not other.roles.show().following


def test_only_a_role_that_extends_default_gets_its_words(memory, make_role):
    make_role("wide", files={"role.toml": 'extends = ["default"]'})
    make_role("strict", Stork="ciconia")
    memory.capture("Herons nest here.")
    assert memory.retrieve("heron", "wide")
    assert "herons" in known_terms(memory, "wide")
    assert not memory.retrieve("heron", "strict")
    assert not memory.roles.show("wide").following
