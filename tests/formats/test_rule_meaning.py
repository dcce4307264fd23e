"""What a rule file, a note or a decision record means is kept, and junk is left out."""

import os
from pathlib import Path

import pytest
from conftest import write

from terragraph.agents.hosts import HOSTS


@pytest.fixture
def imported(app):
    def read(files, source="."):
        write(Path.cwd(), files)
        app.import_from(source)
        return sorted(
            app.list(limit=None), key=lambda m: (m.details["file"], m.details.get("line"))
        )

    return read


def test_a_rule_is_served_with_all_its_headings(app, imported, run):
    top = "A guide to working in the billing and invoicing services of this rather large repository"
    imported({"AGENTS.md": f"# {top}\n## Never do these\n### Git\n- Force-push to main.\n"})
    served = [app.briefing().text, app.apply("force-push to main").text]
    served += [run("memory", "retrieve", "force-push", *more).out for more in ([], ["--brief"])]
    assert all(f"{top} › Never do these › Git" in text for text in served)


def test_a_passage_of_a_note_has_all_its_headings(app):
    filler = "\n\n".join(f"Room {n} has chairs and a table by the window." for n in range(12))
    app.capture(f"{filler}\n\n# Never\n## Git\n### Main\n\nForce-push the branch.")
    assert "# Never\n## Git\n### Main\n\nForce-push" in app.apply("force-push the branch").text


def test_one_text_under_two_headings_is_two_rules(imported):
    text = "## Allowed in staging\n- Drop it.\n## Forbidden in production\n- Drop it."
    titles = [each.title for each in imported({"AGENTS.md": text})]
    assert titles == ["Allowed in staging", "Forbidden in production"]


LONG = "The team has agreed on many things over the years. " * 7
TABLE = "| Port | Use |\n|---|---|\n| 6001 | staging |"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "1. Reset the data:\n\n```\nmake reset\n```\n\n2. Start.",
            ["Reset the data:\n\n```\nmake reset\n```", "Start."],
        ),
        (f"Only staging may be reset.\n\n{TABLE}", [f"Only staging may be reset.\n\n{TABLE}"]),
        ("**Never:**\n- push", ["**Never:**\n- push"]),
        ("The following are forbidden.\n\n- push", ["The following are forbidden.\n- push"]),
        (f"{LONG}Never:\n- push", [f"{LONG}Never:", "Never:\n- push"]),
        (
            "Never:\n- push\n\n```\ngit push\n```\n- merge",
            ["Never:\n- push\n\n```\ngit push\n```", "Never:\n- merge"],
        ),
        ("## Never force-push\n## Style\nUse tabs.", ["Never force-push", "Use tabs."]),
        ("---\nUse tabs\n\n---\nBe brief.", ["Use tabs", "Be brief."]),
        (
            "This file provides guidance to Claude Code (claude.ai/code) here. Be brief.",
            ["Be brief."],
        ),
    ],
)
def test_a_rule_keeps_what_belongs_to_it(imported, text, expected):
    assert [each.content for each in imported({"AGENTS.md": text})] == expected


def test_junk_is_reported_and_is_no_memory(app):
    junk = [
        "This file provides guidance to Claude Code (claude.ai/code) when working with code here.",
        "**Date:** 2026-05-16",
        "**Status:** Accepted\n**Last updated:** May 16, 2026",
        "# Rules\n- [Tools](#tools)",
        "## Status\nAccepted\n# Rules",
    ]
    write(
        Path.cwd(), {"CLAUDE.md": "\n\n".join(["# CLAUDE.md", *junk, "@a.md\n@b.md", "Be brief."])}
    )
    report = app.import_from(".")
    assert [(each.content, each.title) for each in app.list()] == [("Be brief.", None)]
    assert (len(report.skipped), report.warnings) == (len(junk) + 2, report.skipped[:2])


@pytest.mark.parametrize(
    ("front_matter", "paths"),
    [
        ("description: tests: 3 passed\npaths: **/*.py", ("**/*.py",)),
        ("paths:\n  - **/*.py # py\n  - 'a/*.go' # Go", ("**/*.py", "a/*.go")),
        ('applyTo: "**/*.ts,**/*.tsx"', ("**/*.ts", "**/*.tsx")),
        ('applyTo: "**"', ()),
        ("description: >\n  Use *stars*\nglobs: *.py\nalwaysApply: true", ()),
        ("trigger: glob\nglobs: *.rs", ("*.rs",)),
    ],
)
def test_front_matter_is_read_as_the_hosts_do(imported, front_matter, paths):
    text = f"---\n{front_matter}\ntags: [style, '#team']\nowner: web: ui\n---\n- Be brief.\n"
    [rule] = imported({".claude/rules/a.md": text})
    assert (rule.content, rule.paths, rule.tags[:2]) == ("Be brief.", paths, ("style", "team"))
    assert rule.details["front_matter"]["owner"] == "web: ui"


def test_only_the_hosts_places_are_read_each_with_its_scope(imported):
    scopes = {
        ".claude/rules/deep/er/a.md": (),
        ".clinerules/a.txt": (),
        ".cursorrules": (),
        ".github/copilot-instructions.md": (),
        ".github/instructions/a.instructions.md": (),
        ".windsurfrules": (),
        "packages/api/.claude/CLAUDE.md": ("packages/api/**",),
        "packages/api/.cursor/rules/a.mdc": ("packages/api/**",),
        "web/.clinerules": ("web/**",),
    }
    others = ["docs/rules/a.md", "docs/agents.md", "build/AGENTS.md", ".claude/commands/a.md"]
    others += [".clinerules/workflows/a.md", "copy/.git", "copy/AGENTS.md"]
    files = {name: f"Rule of {name}" for name in (*scopes, *others)}
    found = imported({**files, ".gitignore": "build/\n.claude/\n"})
    assert {each.details["file"]: each.paths for each in found} == scopes


def test_the_globs_of_a_nested_rule_start_at_its_folder(imported):
    [rule] = imported({"api/.cursor/rules/a.mdc": "---\nglobs: *.py, src/**\n---\nBe brief."})
    assert rule.paths == ("api/**/*.py", "api/src/**")


@pytest.mark.parametrize("name", [".windsurfrules", "rules.txt", "CONVENTIONS"])
def test_plain_text_can_be_named(imported, name):
    assert [each.content for each in imported({name: "Be brief.\n"}, name)] == ["Be brief."]


def test_includes_are_followed_inside_the_project(app, imported, tmp_path):
    write(tmp_path, {"diary.md": "My diary."})
    found = imported(
        {
            "api/CLAUDE.md": "See @docs/a.md, @ines and `@b.md`.\n\n@../../diary.md\n@.env",
            "api/docs/a.md": "Be brief.\n\n@../CLAUDE.md",
            "api/b.md": "Not included.",
            "api/.env": "A=1",
        }
    )
    assert [(each.details["file"], each.paths) for each in found] == [
        ("api/CLAUDE.md", ("api/**",)),
        ("api/docs/a.md", ("api/**",)),
    ]
    write(Path.cwd(), {"api/docs/a.md": "Be very brief."})
    assert app.list(status="active", search="brief")[0].content == "Be very brief."


@pytest.mark.parametrize("twin", ["link", "copy", "include"])
def test_twins_are_one_memory_that_each_host_has_already(app, imported, twin):
    rule = "## Tools\n- Use pnpm for installs.\n"
    if twin == "link":
        os.symlink("AGENTS.md", "CLAUDE.md")
    other = {
        "link": {},
        "copy": {"CLAUDE.md": f"# CLAUDE.md\n{rule}"},
        "include": {"CLAUDE.md": "@AGENTS.md"},
    }
    assert len(imported({"AGENTS.md": f"# Repository Guidelines\n{rule}", **other[twin]})) == 1
    given = {
        name: bool(app.apply("pnpm", is_loaded=lambda f, h=host: h.loads(os.getcwd(), f)).text)
        for name, host in HOSTS.items()
    }
    assert [name for name in given if given[name]] == ["gemini"]


@pytest.mark.parametrize(
    ("host", "file", "text", "where", "is_loaded"),
    [
        ("codex", "api/AGENTS.md", "", {}, False),
        ("codex", "api/AGENTS.md", "", {"start": "api/src"}, True),
        ("codex", "AGENTS.md", "x" * 40_000, {}, False),
        ("claude-code", "api/.claude/CLAUDE.md", "", {}, False),
        ("claude-code", "api/.claude/CLAUDE.md", "", {"tool": "Edit"}, True),
        ("claude-code", ".claude/CLAUDE.md", "", {}, True),
        ("claude-code", "../home/.claude/rules/a.md", "", {}, True),
        ("claude-code", "../elsewhere/CLAUDE.md", "", {}, False),
        ("claude-code", ".claude/rules/a.md", "---\npaths: '*.py'\n---", {"tool": "Write"}, False),
        ("cursor", ".cursor/rules/a.mdc", "---\nalwaysApply: true\n---", {}, True),
        (
            "cursor",
            ".cursor/rules/a.mdc",
            "---\nglobs:\nalwaysApply: false\n---",
            {"tool": "Edit"},
            False,
        ),
        ("cursor", ".cursor/rules/a.mdc", "---\nglobs: *.py\n---", {"tool": "Edit"}, True),
        ("gemini", "api/GEMINI.md", "", {}, False),
    ],
)
def test_a_host_has_only_what_it_really_loads(app, host, file, text, where, is_loaded):
    write(Path.cwd(), {file: text})
    assert HOSTS[host].loads(app.project_folder, file, **where) is is_loaded


def test_another_projects_file_of_the_same_name_is_not_withheld(app, tmp_path):
    app.import_from(write(tmp_path / "other", {"CLAUDE.md": "Use pnpm."}) / "CLAUDE.md")
    write(Path.cwd(), {"CLAUDE.md": "Be brief."})
    assert app.apply("pnpm", is_loaded=lambda f: HOSTS["claude-code"].loads(os.getcwd(), f)).text


RECORDS = {
    "0001-mysql.md": "# 1. Use MySQL\n\nDate: 2024-01-02\n\n## Status\n\nSuperceded by [2](b.md)\n",
    "0002-postgres.md": "# 2. Use Postgres\n## Status\nAccepted\n\nSupercedes [1](a.md)\n",
    "0003-rest.md": "---\nstatus: superseded by [ADR-4](d.md)\ndate: 2024-02-03\n---\n# Use REST\n",
    "0004-soap.md": "# Use SOAP\n\n* Status: rejected\n",
    "0005-grpc.md": "# Use gRPC\n\n**Status:** Proposed\n",
    "0000-template.md": "# Title\n",
    "README.md": "# Records\n",
}


def test_a_record_is_one_decision(imported):
    found = imported({"AGENTS.md": "Be brief."} | {f"docs/adr/{n}": t for n, t in RECORDS.items()})[
        1:
    ]
    assert [(each.title, each.status) for each in found] == [
        ("1. Use MySQL", "superseded"),
        ("2. Use Postgres", "active"),
        ("Use REST", "superseded"),
        ("Use SOAP", "retired"),
        ("Use gRPC", "proposed"),
    ]
    assert {each.item_type for each in found} == {"Decision"}
    assert [found[0].created_at[:10], found[2].created_at[:10]] == ["2024-01-02", "2024-02-03"]


def test_the_notes_of_other_tools_are_found_in_a_project(imported):
    files = {".serena/memories/api/auth.md": "Tokens last a day.", "README.md": "Hello."}
    found = imported(
        {**files, "memory-bank/progress.md": "# Progress\n- One\n- Two", "a.py": "", "b.py": ""}
    )
    assert [each.title for each in found] == ["auth", "Progress"]


def test_a_vault_gives_a_memory_for_each_note(memory, tmp_path):
    files = {
        ".obsidian/templates.json": '{"folder": "Forms"}',
        "Forms/daily.md": "{{date}}",
        "AGENTS.md": "- Be brief.\n- Be kind.",
        "Birds/heron.md": "---\ntitle: Heron\ntype: note\ntags: a, lake\nuid: h\n---\nTall.",
        "broken.md": "<private>never closed",
    }
    report = memory.import_from(write(tmp_path / "vault", files))
    assert (report.imported, [Path(place).name for place, _ in report.warnings]) == (
        3,
        ["broken.md"],
    )
    [note] = memory.list(tag="lake")
    assert (note.title, note.details["front_matter"]) == (
        "Heron",
        {"type": "note", "uid": "h"},
    )


@pytest.mark.parametrize("command", [["init"], ["install", "claude-code"]])
def test_setting_up_offers_what_is_not_imported(app, run, tmp_path, command):
    slug = "".join(c if c.isalnum() else "-" for c in app.project_folder)
    folder = write(tmp_path / "home/.claude/projects" / slug / "memory", {"a.md": "Herons nest."})
    write(Path.cwd(), {"AGENTS.md": "Be brief."})
    out = run(*command).out
    assert "Not imported yet: AGENTS.md, Claude Code's memory of this project." in out
    assert f"`terragraph memory import . {folder}` imports them." in out
    assert app.count() == 0
    assert app.import_from([".", folder]).imported == 2
    assert "Not imported" not in run(*command).out


def test_the_report_is_short_and_has_real_warnings_first(app, run):
    pages = {f"docs/page{n}.md": "Text." for n in range(30)}
    write(Path.cwd(), {**pages, "z/AGENTS.md": "Be brief.\n\n@gone.md"})
    _, warning, routine = run("memory", "import", ".").out.splitlines()
    assert ("gone.md, which is missing" in warning, routine.endswith(": 30.")) == (True, True)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Things you must never do\n\n- Drop it.", "never"),
        ("Don't\n- Drop it.", "Don't"),
        ("\u274c Bad\n- Drop it.", "Bad"),
        ("Avoid the following. They have all caused outages.\n\n- Drop it.", "Avoid"),
        ("These are forbidden:\n\n**Git**\n- Rebase.\n\n**Data**\n- Drop it.", "forbidden"),
        ("Never run these:\n\n```\nrm\n```\n- Drop it.", "Never"),
        ("<forbidden>\n\n- Drop it.\n\n</forbidden>", "forbidden"),
        ("<never_do>\n\n- Drop it.\n</never_do>", "never"),
        ("<details>\n<summary>Never do</summary>\n\n- Drop it.\n\n</details>", "Never"),
        ("- Never:\n- Drop it.", "Never"),
        ("Never:\n\nPush.\n\nDrop it.", "Never"),
        ("## Never do\n\n@bad.md", "Never"),
        ("---\ndescription: What never to do\n---\n# Columns\n- Drop it.\n", "never"),
    ],
)
def test_a_prohibition_never_becomes_an_instruction(imported, text, warning):
    found = imported({"CLAUDE.md": text, "bad.md": "- Drop it."})
    assert any("Drop it." in each.content for each in found)
    assert all(warning in each.searchable_text for each in found)


def test_a_closed_tag_no_longer_counts(imported):
    found = imported({"AGENTS.md": "<forbidden>\n\n- Drop it.\n\n</forbidden>\n\nBe brief."})
    assert [each.title for each in found] == ["forbidden", None]


def test_a_long_lead_in_leaves_room_for_its_rule_in_the_briefing(app, imported):
    imported({"AGENTS.md": f"Never do this {'in any service at all, ' * 8}ever:\n- Push tags."})
    assert "Push tags." in app.briefing().text


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("- Status: accepted <!-- draft | superseded by [x](y.md) -->", "active"),
        ("## Status\n\nAccepted. The old way is replaced by this one.", "active"),
        ("## Status\n\nAccepted, and partly superseded by 5", "active"),
        ("Status\n------\n\nSuperseded by 5", "superseded"),
        ("| Date | Status |\n|---|---|\n| 2021-01-01 | Superseded |", "superseded"),
        ("| Status | Superseded |\n|---|---|\n| Date | 2021-01-01 |", "superseded"),
        ("## Status\n\n~~Accepted~~ Deprecated", "retired"),
        ("## Status\n\nAccepted (2020), deprecated 2023-01-01", "retired"),
    ],
)
def test_a_records_status_is_read_as_people_write_it(imported, text, status):
    assert imported({"adr/0001-a.md": f"# Use MySQL\n\n{text}"})[0].status == status


def test_a_project_with_only_records_does_not_bring_its_pages(imported):
    pages = {f"docs/{n}.md": "A page." for n in "abcd"}
    os.symlink("CLAUDE.md", "CLAUDE.md")
    assert len(imported({**pages, "docs/adr/0001-a.md": "# Use MySQL"})) == 1
