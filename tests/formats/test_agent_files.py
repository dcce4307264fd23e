from pathlib import Path

import pytest
import yaml
from conftest import all_bytes, write

import terragraph

AGENTS = """# Guide

@docs/more.md

<!-- a remark -->

## Tools

Always use these:

- Use pnpm,
  never npm.
  - Also in CI.
1. Lint first.

Run the tests with

```sh
# not a heading
make test
```

A plain paragraph is a rule.
"""
NOTES = {
    "MEMORY.md": (
        "# Memory\n\n- [Test style](flat.md) — how to test\n"
        "- [Plain](plain%20note.md) — no front matter\n- [Gone](gone.md)\n"
        "- Written straight into the index.\n"
    ),
    "flat.md": (
        "---\nname: testing\ndescription: Use real databases\ntype: feedback\n---\n\n"
        "Never mock the database.\n"
    ),
    "nested.md": (
        "---\nname: role\ndescription: Their job\nmetadata:\n  node_type: memory\n  type: user\n"
        "  modified: 2026-05-01T10:00:00Z\n---\nThey lead the data team.\n"
    ),
    "project_proto.md": (
        "---\ntype: project\nscope: project\ncreatedAt: 2026-04-01\n---\n"
        "The freeze starts in May.\n"
    ),
    "plain note.md": "Just text.\n",
    "broken.md": (
        "---\nname: broken\ndescription: tests: 3 passed\ntype: project\n---\n"
        "Still worth keeping.\n"
    ),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_instruction_file_gives_a_memory_for_each_rule(memory, tmp_path, line_end):
    report = memory.import_from(write(tmp_path, {"AGENTS.md": AGENTS}, line_end) / "AGENTS.md")
    assert [(m.content, m.title, m.descriptor, m.provenance) for m in reversed(memory.list())] == [
        (
            "Always use these:\n- Use pnpm,\n  never npm.\n  - Also in CI.",
            "Tools",
            None,
            "AGENTS.md:11",
        ),
        ("Always use these:\n- Lint first.", "Tools", None, "AGENTS.md:14"),
        (
            "Run the tests with\n\n```sh\n# not a heading\nmake test\n```",
            "Tools",
            None,
            "AGENTS.md:16",
        ),
        ("A plain paragraph is a rule.", "Tools", None, "AGENTS.md:23"),
    ]
    assert ["line 3" in place for place, _ in report.skipped] == [True]


@pytest.mark.parametrize(
    ("globs", "paths"),
    [
        ("**/*.py", ("**/*.py",)),
        ("*.{ts,tsx}, src/**", ("*.{ts,tsx}", "src/**")),
        ('["a/*.py", "b.toml"]', ("a/*.py", "b.toml")),
        ("\n  - '*.go'", ("*.go",)),
        ("", ()),
    ],
)
def test_cursor_rules_keep_their_globs(memory, tmp_path, globs, paths):
    text = f"---\ndescription: Rules: the team's\nglobs: {globs}\n---\n- Be brief.\n"
    memory.import_from(write(tmp_path, {"style.mdc": text}) / "style.mdc")
    assert [(m.content, m.title, m.paths) for m in memory.list()] == [
        ("Be brief.", "Rules: the team's", paths)
    ]


def test_a_project_folder_is_searched_and_nothing_is_imported_twice(app, tmp_path):
    files = {
        "CLAUDE.md": "- One.\n",
        "api/AGENTS.md": "- Two.\n",
        ".cursor/rules/a.mdc": "- Three.\n",
        "README.md": "# No rule\nText.",
        "node_modules/x/AGENTS.md": "- No.\n",
    }
    write(tmp_path / "app", files)
    assert app.import_from(".", dry_run=True).imported == 3
    assert app.count() == 0
    report = app.import_from(".")
    assert [Path(place).name for place, _ in report.skipped] == ["README.md"]
    assert {m.content: m.paths for m in app.list()} == {
        "One.": (),
        "Two.": ("api/**",),
        "Three.": (),
    }
    write(tmp_path / "app", {"CLAUDE.md": "# Moved down\n\n- One.\n", "api/CLAUDE.md": "- Two.\n"})
    assert app.import_from(".").imported == app.import_from("api/AGENTS.md").imported == 0


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_memory_folder_is_imported_unchanged_and_its_problems_reported(
    memory, tmp_path, line_end
):
    folder = write(tmp_path / "memory", NOTES, line_end)
    before = all_bytes(folder)
    report = memory.import_from(folder)
    assert {m.content: (m.title, m.descriptor, m.item_type) for m in memory.list()} == {
        "Written straight into the index.": ("Memory", None, "Experience"),
        "Never mock the database.": ("Test style", "Use real databases", "Feedback"),
        "They lead the data team.": ("role", "Their job", "User"),
        "The freeze starts in May.": ("project_proto", None, "Project"),
        "Just text.": ("Plain", "no front matter", "Experience"),
        "Still worth keeping.": ("broken", "tests: 3 passed", "Project"),
    }
    assert ["gone.md" in reason for _, reason in report.skipped] == [True]
    assert all_bytes(folder) == before
    assert memory.import_from(folder / "MEMORY.md").imported == 0


def test_rules_that_read_alike_but_mean_otherwise_are_all_kept(app, tmp_path):
    text = "Never:\n\n- commit builds\n\nAlways:\n\n- commit builds\n"
    write(tmp_path / "app", {"web/AGENTS.md": text, "api/AGENTS.md": text})
    assert (app.import_from("web").imported, app.import_from("api").imported) == (2, 2)


def test_nothing_private_is_imported_into_the_repository(app, tmp_path):
    files = {
        "AGENTS.md": "## A <private>zq1</private>\n\n<private>\n\n- zq2\n\n</private>\n\n- Kept.",
        "CLAUDE.local.md": "- zq3\n",
        ".gitignore": "*.local.md\n",
    }
    write(tmp_path / "app", files)
    assert len(app.import_from(".", context="repo").skipped) == 2
    assert [each.provenance for each in app.list()] == ["AGENTS.md:9"]
    with terragraph.open(tmp_path / "other") as other:
        other.amend(
            other.capture("zq4", tags=["kept:zq7"]).id, "Later, password=zq5zq5", allow_secrets=True
        )
        other.capture("I am zq6.", item_type="User")
        other.export_to(tmp_path / "all.json")
    assert app.import_from(tmp_path / "all.json", context="repo").imported == 1
    assert b"zq" not in all_bytes(tmp_path / "app" / ".terragraph")


def test_import_emit_and_import_again_changes_nothing(memory, tmp_path):
    folder = write(tmp_path / "memory", NOTES)
    memory.import_from(folder)
    (folder / "MEMORY.md").unlink()
    memory.emit(folder)
    report = memory.import_from(folder)
    assert (report.imported, memory.count()) == (0, 6)
    assert "briefing" in str(report.skipped)


def test_a_folder_export_has_front_matter_and_comes_back_exactly(cli, memory, tmp_path):
    memory.capture("---\nlooks: like yaml\n---\r\n", title='A "title": ../x', item_type="Feedback")
    memory.capture("数据", descriptor="line\u2028break", tags=["t"])
    assert cli("memory", "export", "--format", "folder", "--output", "out").code == 0
    first = sorted((tmp_path / "out").iterdir())[0].read_text("utf-8")
    assert yaml.safe_load(first.split("---\n")[1])["type"] == "feedback"
    with terragraph.open(tmp_path / "copy") as copy:
        copy.import_from("out")
        assert copy.list() == memory.list()
    assert "not an empty folder" in cli("memory", "export", "--output", "out").err
