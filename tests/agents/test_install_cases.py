"""Installing never harms a file that is the user's own."""

import json
from pathlib import Path

import pytest


def write(name, text):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    ("host", "name", "complaint"),
    [
        ("claude-code", ".claude/commands/terragraph.md", "is not terragraph's"),
        ("codex", ".codex/config.toml", "is not valid"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_the_whole_installation(app, run, host, name, complaint):
    own = write(name, "[my own words")
    reply = run("install", host)
    assert reply.code == 1
    assert complaint in reply.err
    assert own.read_text() == "[my own words"
    assert [path for path in Path(own.parts[0]).rglob("*") if path.is_file()] == [own]


def test_nothing_is_written_through_a_link_that_leaves_the_project(app, run, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    Path(".claude").symlink_to(elsewhere)
    reply = run("install", "claude-code")
    assert reply.code == 1
    assert "leads out of the project" in reply.err
    assert list(elsewhere.iterdir()) == []


def test_what_was_added_between_two_installations_survives_uninstalling(app, run):
    run("install", "claude-code")
    settings = json.loads(Path(".claude/settings.json").read_text())
    del settings["hooks"]["Stop"]
    path = write(".claude/settings.json", json.dumps({**settings, "model": "mine"}))
    run("install", "claude-code")
    assert "Stop" in json.loads(path.read_text())["hooks"]
    run("uninstall", "claude-code")
    assert json.loads(path.read_text()) == {"model": "mine"}
