import json

import pytest
from conftest import all_bytes, write_rows

import terragraph
from terragraph.model.fields import MAX_TEXT_BYTES

ITEM = {
    "id": "0b6f",
    "item_type": "Skill",
    "content": "Lint first.\n",
    "created_at": "2026-03-04T05:06:07.123456789Z",
    "last_accessed": None,
    "access_count": 3,
    "importance": "Medium",
    "tags": ["provenance:demo"],
    "associations": {"see": "0b70"},
}
LESSON = {
    "id": "l1",
    "title": "Retries",
    "insight": "Back off.",
    "impact": "High",
    "context": "An outage",
}
STORE = {
    "agent_id": "cli-agent",
    "memory": {
        "short_term": [ITEM],
        "long_term": {"0b70": {**ITEM, "id": "0b70", "importance": "Critical"}},
        "episodic_memory": [{"id": "episode"}],
    },
    "lessons": {"failure_lessons": [LESSON], "lesson_index": {}},
}


def test_a_terraphim_store_is_pointed_out_left_alone_and_imported(cli, memory, root):
    store = root / "terraphim" / "evolution" / "cli-agent.json"
    store.parent.mkdir(parents=True)
    store.write_text(json.dumps(STORE, indent=2))
    before = all_bytes(root)
    assert f'memory import "{store}"' in cli("memory", "retrieve", "lint").err
    assert all_bytes(root) == before
    assert "Terraphim store" in cli("memory", "capture", "a first note").err
    report = memory.import_from(store)
    assert (report.imported, len(report.skipped), memory.warnings()) == (3, 1, ())
    item = cli("memory", "show", "0b6f", "--json").json["memory_item"]
    assert {key: item[key] for key in ITEM} == {**ITEM, "created_at": "2026-03-04T05:06:07.123456Z"}
    lesson = memory.show("l1")
    assert (lesson.content, lesson.item_type, lesson.details["situation"]) == (
        "Back off.",
        "LessonLearned",
        "An outage",
    )


def test_a_terraphim_export_is_imported(memory, tmp_path):
    export = {"agent": "cli-agent", "memory_items": [ITEM], "lessons": [LESSON]}
    assert memory.import_from(write_rows(tmp_path / "export.json", [export])).imported == 2


def test_import_keeps_ids_and_twins_and_is_harmless_to_repeat(memory, log_file, tmp_path):
    rows = [{"id": "a", "content": "same"}, {"id": 7, "content": "same"}, {"content": "no id"}]
    file = write_rows(tmp_path / "rows.jsonl", rows)
    assert memory.import_from(file, dry_run=True).imported == 3
    assert not log_file.exists()
    assert memory.import_from(file).imported == 3
    before = log_file.read_bytes()
    assert memory.import_from(file)[1:3] == (0, 3)
    assert log_file.read_bytes() == before
    assert memory.show("7").content == "same"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"id": "known", "content": "other"}', "already stored with other text"),
        (b'{"id": "new", "content": "other"}', "line 2.*came earlier"),
        (b'{"id": "b"}', 'line 2: there is no "content"'),
        (b'{"id": "b", "content": " "}', "line 2.*blank"),
        (b'{"id": "", "content": "b"}', "line 2.*An id must be"),
        (b'{"content": "b", "created_at": "yesterday"}', "line 2.*no ISO 8601"),
        (b'{"content": "<private>b"}', "line 2.*never closed"),
        (b'{"content": "b", "x": ' + b"[" * 50 + b"]" * 50 + b"}", "line 2.*nested"),
        (b'{"content": "b"', "line 2: not valid JSON"),
        (b'{"content": "\xe9"}', r"not UTF-8 \(line 2\)"),
        (b"7", "line 2: expected an object"),
    ],
)
def test_one_bad_line_imports_nothing(memory, log_file, tmp_path, line, cause):
    memory.import_from(write_rows(tmp_path / "rows.jsonl", [{"id": "known", "content": "text"}]))
    before = log_file.read_bytes()
    (tmp_path / "bad.jsonl").write_bytes(b'{"id": "new", "content": "fine"}\n' + line)
    with pytest.raises(terragraph.TerragraphError, match=cause):
        memory.import_from(tmp_path / "bad.jsonl")
    assert log_file.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff{"id": "a", "content": "A"}\r\n\r\n{"ID": "b", "Content": "B", "title": null}',
        '[\n  {"id": "a", "content": "A"},\n  {"id": "b", "content": "B"}\n]\n',
    ],
)
def test_files_as_people_save_them(memory, tmp_path, text):
    (tmp_path / "rows").write_bytes(text.encode())
    memory.import_from(tmp_path / "rows")
    assert [(each.id, each.content) for each in memory.list()] == [("b", "B"), ("a", "A")]


def test_an_export_carries_history_and_later_changes(memory, tmp_path):
    memory.capture("text", tags=["one"])
    with terragraph.open(tmp_path / "copy") as copy:
        for title in ("first", "second"):
            memory.capture("text", title=title)
            memory.export_to("export.json")
            copy.import_from("export.json")
            assert copy.export("jsonl") == memory.export("jsonl")


def test_an_export_edited_by_hand_imports_as_edited(memory, tmp_path):
    memory.capture("old text")
    row = {**json.loads(memory.export("jsonl")), "content": "new text"}
    with terragraph.open(tmp_path / "copy") as copy:
        copy.import_from(write_rows(tmp_path / "edited.jsonl", [row]))
        assert copy.show(row["id"]).content == "new text"
        assert "old text" not in copy.export()


def test_an_export_cannot_replace_the_log(memory, log_file):
    memory.capture("text")
    with pytest.raises(terragraph.InvalidInputError, match="inside the store"):
        memory.export_to(log_file)
    with pytest.raises(terragraph.InvalidInputError, match="inside the store"):
        memory.roles.export_graph(None, log_file, format="json")


def test_whatever_was_accepted_can_be_restored(memory, tmp_path):
    deep = "bottom"
    for _ in range(20):
        deep = {"key": deep}
    saved = memory.capture("password=hunter2", details=deep, allow_secrets=True)
    for fields in (
        {"provenance": "p" * 3995},
        {"provenance": "p", "tags": map(str, range(10_000))},
    ):
        with pytest.raises(terragraph.InvalidInputError):
            memory.capture("too much", **fields)
    for name in ("all.json", "all.jsonl", "all.md", "all/"):
        memory.export_to(name)
        with terragraph.open(tmp_path / "copies" / name) as copy:
            assert copy.import_from(name).masked == ()
            assert copy.list() == (saved,)


def test_other_keys_are_kept_and_a_false_history_is_not(memory, add):
    event = {"v": 1, "id": "e", "kind": "captured", "memory": "b", "n": 1, "at": "junk", "by": "x"}
    history = [{**event, "fields": {"content": "B", "status": "zzz"}}]
    add({"id": "a", "content": "A", "context": "when deploying", "history": "was foo"})
    add({"id": "b", "content": "B", "history": history, "conflicted": False})
    assert memory.show("a").details == {"context": "when deploying", "history": "was foo"}
    assert (memory.show("b").status, memory.status().defects) == ("active", ())


@pytest.mark.parametrize("name", ["empty.jsonl", "empty.md"])
def test_an_empty_file_is_refused(memory, tmp_path, name):
    (tmp_path / name).write_text("\n")
    with pytest.raises(terragraph.InvalidInputError, match=name):
        memory.import_from(name)


def test_a_text_that_masking_made_longer_can_be_exported_and_imported(memory, tmp_path):
    saved = memory.capture("password=abc1 ".ljust(MAX_TEXT_BYTES, "."), source="hook")
    assert len(saved.content) > MAX_TEXT_BYTES
    memory.export_to("all.json")
    with terragraph.open(tmp_path / "copy") as copy:
        assert copy.import_from("all.json").imported == 1


def test_an_export_of_several_contexts_can_be_restored_anywhere(app, tmp_path, monkeypatch):
    app.import_from(write_rows(tmp_path / "one", [{"id": 1, "content": "in the project"}]))
    terragraph.open(folder=tmp_path).import_from(
        write_rows(tmp_path / "two", [{"id": 1, "content": "global"}])
    )
    app.export_to(tmp_path / "all.json")
    assert terragraph.open(tmp_path / "isolated").import_from(tmp_path / "all.json").imported == 2
    monkeypatch.setenv("HOME", str(tmp_path / "new-home"))
    with terragraph.open() as restored:
        restored.import_from(tmp_path / "all.json")
        assert restored.list() == app.list()
