import json
import tomllib
from pathlib import Path

import pytest
from conftest import all_bytes
from host_simulator import SETTINGS

THEIRS = {"type": "command", "command": "./notify.sh && terragraph hook"}
SERVERS = {
    "claude-code": ".mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "copilot": ".github/mcp.json",
    "cursor": ".cursor/mcp.json",
}


def snapshot(folder):
    paths = (p for p in Path(folder).rglob("*") if {".git", ".local"}.isdisjoint(p.parts))
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def write_existing(host):
    hooks = {"stop": [THEIRS]} if host == "cursor" else {"SessionStart": [{"hooks": [THEIRS]}]}
    files = {SERVERS[host]: '{"mcpServers": {"theirs": {"command": "x"}}}'}
    if host == "codex":
        files = {SERVERS[host]: '# Mine.\nmodel = "m"\n\n[mcp_servers.theirs]\ncommand = "x"\n'}
    files[SETTINGS[host]] = json.dumps({"theme": "é", "hooks": hooks}, indent="\t")
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("host", SETTINGS)
@pytest.mark.parametrize("scope", ["new", "existing", "user"])
def test_installing_is_harmless_to_repeat_and_undoes_cleanly(app, run, tmp_path, host, scope):
    if scope == "existing":
        write_existing(host)
    flags = ["--user"] * (scope == "user")
    before = snapshot(tmp_path)
    assert "Would" in run("install", host, *flags, "--dry-run").out
    assert snapshot(tmp_path) == before
    assert run("install", host, *flags).code == 0
    installed = snapshot(tmp_path)
    assert "No file needs" in run("install", host, *flags).out
    assert snapshot(tmp_path) == installed
    name = SETTINGS[host].replace(".github", ".copilot") if flags else SETTINGS[host]
    assert (tmp_path / ("home" if flags else "app") / name) in installed
    assert "Would" in run("uninstall", host, *flags, "--dry-run").out
    assert snapshot(tmp_path) == installed
    assert run("uninstall", host, *flags).code == 0
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("host", SETTINGS)
def test_changes_made_after_installing_survive_uninstalling(app, run, host):
    write_existing(host)
    original = json.loads(Path(SETTINGS[host]).read_text())
    run("install", host)
    text = Path(SERVERS[host]).read_text()
    servers = (
        tomllib.loads(text)["mcp_servers"] if host == "codex" else json.loads(text)["mcpServers"]
    )
    assert servers["terragraph"]["args"][0] == "mcp"
    Path(SETTINGS[host]).write_text(
        json.dumps({**json.loads(Path(SETTINGS[host]).read_text()), "later": 1})
    )
    run("uninstall", host)
    left = json.loads(Path(SETTINGS[host]).read_text())
    left.pop("version", None)
    assert left == {**original, "later": 1}
    assert '"mcp"' not in Path(SERVERS[host]).read_text()


def test_an_entry_of_the_same_name_is_restored_and_no_secret_is_copied(app, run, tmp_path):
    Path(".mcp.json").write_text(mine := '{"mcpServers": {"terragraph": {"command": "uvx"}}}')
    (tmp_path / "home" / ".claude.json").write_text(json.dumps({"key": "zq9zq9"}, indent=2))
    for flags in ([], ["--user"]):
        run("install", "claude-code", *flags)
    assert b"zq9zq9" not in all_bytes(tmp_path / "home" / ".local")
    run("uninstall", "claude-code")
    assert Path(".mcp.json").read_text() == mine


def test_a_comment_after_our_table_stays(app, run):
    run("install", "codex")
    config = Path(".codex/config.toml")
    config.write_text(config.read_text() + (later := "\n# Keep.\n[profiles.p]\nm = 1\n"))
    run("uninstall", "codex")
    assert config.read_text() == later


def test_settings_that_cannot_be_read_stop_the_whole_install(app, run, tmp_path):
    Path(".mcp.json").write_text("// a comment\n{}")
    before = snapshot(tmp_path)
    assert ".mcp.json is not plain JSON" in run("install", "claude-code").err
    assert snapshot(tmp_path) == before


def test_install_does_what_init_does(cli, memory):
    cli("install", "claude-code")
    assert memory.roles.show().following


def test_the_installed_hook_uses_the_same_data_folder(cli, root):
    cli("install", "claude-code")
    assert f"--data {root} hook" in Path(".claude/settings.json").read_text()


def test_claude_gets_a_command_that_is_not_imported_as_rules(cli, memory):
    cli("install", "claude-code")
    command = Path(".claude/commands/terragraph.md").read_text()
    assert all(f"`{verb}" in command for verb in ("show", "list", "add", "forget", "refresh"))
    Path("CLAUDE.md").write_text("- Mine.")
    assert memory.import_from(".").imported == 1


def test_doctor_runs_the_installation(app, run, tmp_path):
    run("install", "gemini")
    report = run("doctor")
    assert report.code == 0
    assert "Checked gemini" in report.out
    settings = Path(SETTINGS["gemini"])
    settings.write_text(settings.read_text().replace("bin/terragraph", "gone/terragraph"))
    report = run("doctor")
    assert report.code == 1
    for problem in ("no longer has", "hook does not answer", "MCP server does not answer"):
        assert problem in report.out
