"""Imports from mem0, OpenMemory and the MCP memory server."""

import json

import pytest

import terragraph

TEA = {
    "id": "m1",
    "memory": "Drinks green tea",
    "user_id": "ines",
    "categories": ["food"],
    "metadata": {"channel": "chat"},
    "created_at": "2025-03-04T09:30:00-08:00",
    "updated_at": None,
}
GET_ALL = {
    "results": [TEA],
    "relations": [{"source": "ines", "relationship": "LIVES_IN", "target": "porto_alegre"}],
}
STORED = {"id": "o1", "content": "Deploys on Mondays", "state": "active"}
BACKUP = {
    "apps": [{"id": "a1", "name": "editor"}],
    "categories": [{"id": "c1", "name": "work"}],
    "memories": [
        {**STORED, "app_id": "a1", "category_ids": ["c1"]},
        {"id": "o2", "content": "Used Subversion", "state": "archived"},
        {"id": "o3", "content": "Likes jazz", "state": "paused"},
        {"id": "o4", "content": "Owns a boat", "state": "deleted"},
    ],
    "export_meta": {"version": "1"},
}
ENTITIES = [
    {"name": "Ines", "entityType": "person", "observations": ["Speaks Czech", " ", "Cycles"]},
    {"name": "Kiln Ltd", "entityType": "company", "observations": []},
]
RELATION = {"from": "Ines", "to": "Kiln Ltd", "relationType": "works_at"}
GRAPH_LINES = [*({"type": "entity", **e} for e in ENTITIES), {"type": "relation", **RELATION}]


@pytest.fixture
def load(memory, tmp_path):
    def import_rows(*rows, name="export.json"):
        (path := tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        return memory.import_from(path)

    return import_rows


@pytest.fixture
def stored(memory):
    return lambda: {m["content"]: m for m in json.loads(memory.export("json"))["memory_items"]}


@pytest.mark.parametrize("document", [GET_ALL, [TEA], TEA])
def test_a_mem0_memory_keeps_its_owner_date_and_categories(load, stored, document):
    load(document)
    tea = stored()["ines: Drinks green tea"]
    assert tea["created_at"].startswith("2025-03-04T17:30:00")
    assert tea["tags"] == ["food"]
    assert tea["details"] == {"mem0_id": "m1", "user_id": "ines", "metadata": {"channel": "chat"}}


def test_the_keys_of_mem0_for_node_are_read(load, stored):
    load({"results": [{"memory": "Rows", "userId": "bo", "createdAt": "2024-01-02T03:04:05Z"}]})
    assert stored()["bo: Rows"]["created_at"].startswith("2024-01-02")


def test_a_mem0_relation_reads_as_a_sentence(load, stored):
    load(GET_ALL)
    assert "ines lives in porto alegre." in stored()


def test_a_memory_that_mem0_rewrote_does_not_stop_a_later_import(load):
    load(GET_ALL)
    report = load({**GET_ALL, "results": [{**TEA, "memory": "Drinks black tea"}]})
    assert (report.imported, report.unchanged) == (1, 1)


def test_a_missing_page_is_reported(load):
    [skipped] = load({"results": [TEA], "next": "page-2"}).skipped
    assert "mem0 has more" in skipped.reason


def test_openmemory_keeps_states_and_leaves_out_what_was_deleted(load, stored):
    assert len(load(BACKUP).skipped) == 1
    found = stored()
    assert found.keys() == {"Deploys on Mondays", "Used Subversion", "Likes jazz"}
    assert found["Deploys on Mondays"]["tags"] == ["work"]
    assert found["Deploys on Mondays"]["details"]["app"] == "editor"
    assert found["Used Subversion"]["status"] == "retired"
    assert not found["Likes jazz"]["enabled"]


def test_the_two_files_of_openmemory_give_the_same_memories(load):
    load(BACKUP)
    assert load({**STORED, "app": None, "categories": ["work"]}).unchanged == 1


@pytest.mark.parametrize("rows", [GRAPH_LINES, [{"entities": ENTITIES, "relations": [RELATION]}]])
def test_each_part_of_a_graph_makes_sense_alone(load, stored, rows):
    load(*rows)
    assert {content: row["tags"] for content, row in stored().items()} == {
        "Ines (person): Speaks Czech": ["person"],
        "Ines (person): Cycles": ["person"],
        "Kiln Ltd (company)": ["company"],
        "Ines works at Kiln Ltd.": [],
    }


@pytest.mark.parametrize("rows", [[GET_ALL], [BACKUP], GRAPH_LINES])
def test_a_repeated_import_adds_nothing_and_brings_nothing_back(memory, load, stored, rows):
    count = load(*rows).imported
    memory.forget(next(iter(stored().values()))["id"])
    report = load(*rows, name="renamed.jsonl")
    assert (report.imported, report.unchanged, report.forgotten) == (0, count - 1, 1)


def test_a_plain_row_with_similar_keys_stays_plain(load, stored):
    load({"id": "mine", "content": "Plain.", "type": "entity", "memory": "x", "results": []})
    assert stored()["Plain."]["id"] == "mine"


@pytest.mark.parametrize(
    ("row", "key"),
    [
        ({"results": [{"id": "m2"}]}, "memory"),
        ({"results": ["text"]}, "memory"),
        ({"results": [], "relations": [{"source": "a", "relationship": "b"}]}, "target"),
        ({**BACKUP, "memories": [7]}, "content"),
        ({"type": "entity", "name": "Ines", "observations": "Cycles"}, "observations"),
        ({"type": "relation", "from": "Ines", "relationType": "knows"}, "to"),
    ],
)
def test_a_damaged_entry_is_named_and_nothing_is_imported(memory, load, row, key):
    with pytest.raises(terragraph.InvalidInputError, match=f'line 2.*"{key}" must be'):
        load(TEA, row)
    assert memory.count() == 0
