"""A damaged file imports nothing, not even its sound part."""

import json

import pytest

import terragraph


@pytest.fixture
def exported(tmp_path):
    with terragraph.open(tmp_path / "source") as source:
        source.capture("One.")
        source.capture("Two.")
        yield source.export


@pytest.mark.parametrize(
    ("cut_at", "reason"), [("```\n", "never closed"), ("```json", "then a json block")]
)
def test_a_markdown_export_that_was_cut_short_is_refused(
    memory, exported, tmp_path, cut_at, reason
):
    (path := tmp_path / "cut.md").write_text(exported("markdown").rpartition(cut_at)[0])
    with pytest.raises(terragraph.InvalidInputError, match=rf"line \d+: .*{reason}"):
        memory.import_from(path)
    assert memory.count() == 0


def test_an_export_of_a_later_release_is_refused(memory, exported, tmp_path):
    document = json.loads(exported("json"))
    document["terragraph_format"] += 1
    (path := tmp_path / "later.json").write_text(json.dumps(document))
    with pytest.raises(terragraph.NewerFormatError):
        memory.import_from(path)
    assert memory.count() == 0


def test_rules_with_an_unclosed_private_part_are_refused(memory, tmp_path):
    (path := tmp_path / "AGENTS.md").write_text("- We use pnpm.\n- <private>The door code.\n")
    with pytest.raises(terragraph.InvalidInputError, match="Nothing was imported"):
        memory.import_from(path)
    assert memory.count() == 0
