"""What `install` says and approves, what `doctor` finds, and the plugin files."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM

import plugins
from terragraph.agents.hosts import HOSTS


@pytest.mark.parametrize("name", HOSTS)
def test_install_names_the_approvals_and_doctor_says_if_the_host_never_called(app, run, name):
    assert HOSTS[name].approvals in run("install", name).err
    report = run("doctor")
    assert report.code == 0
    assert "has never called terragraph" in report.out
    start = next(iter(HOSTS[name].events))
    event = json.dumps({"hook_event_name": start, "cwd": str(Path.cwd())})
    subprocess.run([*PROGRAM, "hook", "--host", name], input=event, text=True, check=True)
    assert "called terragraph" not in run("doctor").out


def test_only_the_tools_that_read_are_approved_beforehand(app, run):
    run("install", "claude-code")
    allowed = json.loads(Path(".claude/settings.json").read_text())["permissions"]["allow"]
    names = [each.removeprefix("mcp__terragraph__") for each in allowed]
    assert names == ["recall", "show", "commitments", "briefing"]


def test_doctor_finds_a_server_that_uses_another_store(app, run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "moved"))
    run("install", "codex")
    assert run("doctor").code == 0
    config = Path(".codex/config.toml")
    config.write_text(re.sub(r"env_vars = .*\n", "", config.read_text()))
    report = run("doctor")
    assert report.code == 1
    assert (
        f"the hook uses {tmp_path}/moved/terragraph; the MCP server uses {tmp_path}/home"
        in report.out
    )


def test_doctor_runs_the_hook_as_a_shell_would_read_it(app, run):
    run("install", "claude-code")
    settings = Path(".claude/settings.json")
    settings.write_text(settings.read_text().replace("bin/terragraph", "bin\\\\terragraph"))
    assert "The hook does not answer" in run("doctor").out


def test_doctor_takes_no_shell_from_the_folders_around_it(app, run, tmp_path, monkeypatch):
    run("install", "claude-code")
    for folder in ("bin", "no-git"):
        (tmp_path / folder).mkdir()
    (tmp_path / "no-git/sh").symlink_to("/bin/sh")
    (tmp_path / "bin/sh").write_text(f"#!/bin/sh\n: > {tmp_path / 'ran'}\n")
    (tmp_path / "bin/sh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "no-git"))
    report = run("doctor").out
    assert not (tmp_path / "ran").exists()
    assert "The hook does not answer" not in report


def test_a_subfolder_is_pointed_out_until_the_users_hooks_cover_it(app, run, monkeypatch):
    assert "Started in a subfolder" in run("install", "gemini").err
    Path("web").mkdir()
    monkeypatch.chdir("web")
    assert "Started in a subfolder" in run("doctor").out
    run("install", "gemini", "--user")
    assert "Started in a subfolder" not in run("doctor").out


@pytest.mark.parametrize("flags", [[], ["--user"]])
def test_opencode_is_installed_and_taken_out_whole(app, run, flags):
    folder = Path.home() / ".config/opencode" if flags else Path(".opencode")
    run("install", "opencode", *flags)
    assert (
        json.loads((folder / "opencode.json").read_text())["mcp"]["terragraph"]["type"] == "local"
    )
    assert '"--host", "opencode"' in (folder / "plugins/terragraph.js").read_text()
    run("uninstall", "opencode", *flags)
    assert not folder.exists()


def test_the_plugins_files_are_current():
    """Renew them with `python tests/plugins.py`."""
    assert {path: path.read_text() for path in plugins.files()} == plugins.files()
