"""The documentation's examples run, and its references are complete."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROJECT
from reference import COMMANDS_PAGE, all_commands, commands_page

import terragraph

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text("utf-8"))


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_pages_commands_print_what_it_shows(page, tmp_path, monkeypatch):
    """A page is one shell session. It shows some lines of output, and `...` stands for any text."""
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    for name in ("fixtures", "roles"):
        (folder / name).symlink_to(PROJECT / name)
    shutil.copy(PROJECT / "reproduce.py", folder)
    steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")))
    script = "set -e\n" + "".join(f"{command}\nprintf '\\f'\n" for command, _ in steps)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", f"exec 2>&1\n{script}"],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    for (command, shown), printed in zip(steps, done.stdout.split("\f"), strict=False):
        for line in shown.splitlines():
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"(?m)^{pattern}$", printed), (command, line, printed)


@pytest.mark.parametrize("page", pages_with("python"))
def test_a_pages_python_runs(page):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(blocks(page, "python"))], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_reference_is_current():
    assert COMMANDS_PAGE.read_text("utf-8") == commands_page(), "Run: python tests/reference.py"


def test_every_command_has_help_with_an_example(run):
    for path, _ in all_commands():
        assert f"Example:\n    terragraph {' '.join(path)}" in run(*path, "--help").out


def test_the_library_reference_names_everything_public():
    page = (PROJECT / "docs" / "library.md").read_text("utf-8")
    classes = (
        terragraph.Terragraph,
        terragraph.Roles,
        terragraph.Contexts,
        terragraph.Conversation,
        terragraph.Server,
    )
    calls = [name for each in classes for name in vars(each) if not name.startswith("_")]
    names = [*terragraph.__all__, *calls, *terragraph.Memory._fields]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", page)] == []
