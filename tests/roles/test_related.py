"""`role learn ROLE --related`."""

import subprocess
import sys

import pytest
from conftest import texts

PUPPY = "Our puppy sleeps in the kitchen."


@pytest.fixture
def learned(memory):
    memory.capture(PUPPY)
    memory.capture("Invoices are paid monthly.")
    return memory.roles.learn("new", related=True)


def test_the_role_extends_english_and_embeds_the_memories(memory, learned):
    assert learned.related == 2
    assert memory.roles.show("new").extends == ("english",)
    assert texts(memory.retrieve("where does the dog sleep?", "new"))[0] == PUPPY


def test_a_later_memory_is_embedded(memory, learned):
    later = memory.capture("Alice is allergic to peanuts.")
    assert memory.retrieve("any allergies?", "new")[0].memory == later
    assert memory.roles.learn("new", related=True).related == 0


def test_no_related_stops_using_the_model(root, cli, learned):
    script = f"import sys, terragraph; assert terragraph.open({str(root)!r}).retrieve('dog', 'new')"
    command = [sys.executable, "-c", f"{script}\nprint(*sys.modules)"]
    assert "onnxruntime" in subprocess.check_output(command, text=True).split()
    assert cli("role", "learn", "new", "--no-related").code == 0
    assert {"onnxruntime", "numpy"}.isdisjoint(subprocess.check_output(command, text=True).split())


def test_without_the_model_the_table_answers(learned, process, tmp_path, monkeypatch):
    for name in ("TERRAGRAPH_MODEL", "HF_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    result = process("memory", "retrieve", "dog", "--role", "new")
    assert result.code == 0
    assert PUPPY in result.out
    assert "from the table, not the model" in result.err
    assert not (tmp_path / "absent").exists()
    assert "Cannot load the model" in process("doctor").out
