"""Files as people really save them give the clean result, or a message that names the cause."""

from pathlib import Path
from unicodedata import normalize

import pytest

import terragraph


def contents(memory):
    return sorted((each.title, each.content) for each in memory.list())


def test_no_break_spaces_after_markers_still_make_headings_and_items(memory, make_role):
    Path("CLAUDE.md").write_text(
        "#\xa0Style\n-\xa0Tabs.\n\xa0\xa0-\xa0Always.\n\n1.\xa0Ten\xa0km.\n"
    )
    memory.import_from("CLAUDE.md")
    assert contents(memory) == [("Style", "Tabs.\n- Always."), ("Style", "Ten\xa0km.")]
    role = make_role(files={"heron.md": "#\xa0Heron\n##\xa0Synonyms\n-\xa0wader\n-\xa0egret\n"})
    assert memory.roles.concepts(role)[0].terms == ("Heron", "wader", "egret")


@pytest.mark.parametrize(("old", "new"), [("\n", "\r"), ("\n", "\r\n"), ("text\n", "text  \n")])
def test_a_markdown_export_survives_an_editor(memory, old, new):
    memory.capture("One\nTwo")
    Path("export.md").write_bytes(memory.export("markdown").replace(old, new).encode())
    other = terragraph.open("other")
    other.import_from("export.md")
    assert contents(other) == contents(memory)


def test_a_markdown_export_without_its_blocks_is_not_taken_for_an_empty_one(memory):
    memory.capture("One")
    Path("export.md").write_text(memory.export("markdown").replace("`", ""))
    with pytest.raises(terragraph.InvalidInputError, match="lost its fenced blocks"):
        memory.import_from("export.md")


@pytest.mark.parametrize(("saved", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_roles_name_is_found_in_either_unicode_form(memory, make_role, saved, typed):
    make_role(normalize(saved, "café"), heron="wader")
    assert len(memory.roles.concepts(normalize(typed, "Café"))) == 1


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("rows.json", '```json\n{"content": "A"}\n```', "Markdown fence"),
        ("rows.json", '// Notes\n{"content": "A"}', "comment"),
        ("rows.json", '{"content": "A"}\r{"content": "B"}\r', "bare CR"),
        ("rows.json", "{“content”: “A”}", "curly quotes"),
        ("rows.json", '{"content": "A", "weight": NaN}', "NaN"),
        ("data/settings.toml", 'role =\xa0"default"', "no-break"),
        ("data/settings.toml", 'role = "default"\rexperimental = true\r', "bare CR"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_told_its_likely_cause(memory, root, name, text, cause):
    root.mkdir()
    Path(name).write_bytes(text.encode())
    with pytest.raises(terragraph.InvalidInputError, match=cause):
        memory.import_from(name) if name.endswith("json") else memory.status()
