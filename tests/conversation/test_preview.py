from functools import partial

import pytest

import terragraph
from terragraph.agents.hosts import HOSTS
from terragraph.disk.files import Watch
from terragraph.store.settings import SettingsFile, read_settings

PROMPTS = (
    "where do herons nest?",
    "<private>herons</private> and storks",
    "<private>herons",
    "storks " + "la " * 20_000 + "herons " + "la " * 20_000,
)


@pytest.mark.parametrize("host", HOSTS)
def test_apply_shows_what_a_first_prompt_is_given(app, run, tmp_path, host):
    for name in ("CLAUDE.md", "AGENTS.md"):
        (tmp_path / "app" / name).write_text(f"- Herons nest as {name} says.\n")
        app.import_from(name)
    app.capture("Herons nest in trees. " * 600)
    app.capture("Storks nest on roofs.", pinned=True)
    is_loaded = partial(HOSTS[host].loads, app.project_folder)
    for number, prompt in enumerate(PROMPTS):
        talk = app.conversation(str(number), budget=HOSTS[host].budget, is_loaded=is_loaded)
        talk.start()
        shown = run("memory", "apply", prompt, "--host", host).out
        assert shown.strip() == talk.prompt(prompt).text.strip()


def test_the_setting_limits_the_hook_and_apply(app, tmp_path):
    (tmp_path / "app/.terragraph/settings.toml").write_text("[inject]\nbudget = 1500")
    app.capture("Herons nest in trees. " * 600)
    assert 0 < app.apply("herons nest").injected_bytes <= 1500
    assert app.conversation("one").prompt("herons nest").text == app.apply("herons nest").text


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        ('budget = 9000\neagerness = "low"', (3000, "low")),
        ('budget = 2000\neagerness = "high"', (2000, "normal")),
    ],
)
def test_a_repository_can_only_lower_the_settings(tmp_path, theirs, expected):
    (own := tmp_path / "own.toml").write_text("[inject]\nbudget = 3000")
    (repo := tmp_path / "repo.toml").write_text(f"[inject]\n{theirs}")
    files = [SettingsFile(str(own)), SettingsFile(str(repo), str(tmp_path))]
    assert read_settings(files, Watch()).inject == expected


@pytest.mark.parametrize("line", ["budget = 5", 'eagerness = "keen"', "size = 1"])
def test_a_mistaken_setting_is_refused(tmp_path, line):
    (own := tmp_path / "own.toml").write_text(f"[inject]\n{line}")
    with pytest.raises(terragraph.InvalidInputError, match="inject"):
        read_settings([SettingsFile(str(own))], Watch())
