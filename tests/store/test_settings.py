import re
from pathlib import Path

import pytest

import terragraph


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def test_settings_add_up_from_the_user_to_the_project(app, tmp_path):
    assert not app.status().opted_in
    write(
        tmp_path / "home/.config/terragraph/settings.toml",
        '\ufeffrole = "software"\r\n[memory]\r\n'
        'shared_contexts = ["+team/rules", "@me/all"]\r\nindex_path = "mine.md"',
    )
    write(
        ".terragraph/settings.toml",
        '[memory]\nproject_contexts = ["@me/app", "+team/rules"]\nindex_path = "../docs/NOTES.md"',
    )
    status = app.status()
    assert (status.opted_in, status.server_contexts) == (
        True,
        ("+team/rules", "@me/all", "@me/app"),
    )
    assert (app.roles.show().name, app.emit().path) == (
        "software",
        str(tmp_path / "app/docs/NOTES.md"),
    )
    write(Path(app.contexts.list()[1].folder).parent / "settings.toml", 'role = "Brief Reviewer"')
    assert app.roles.show().name == "Brief Reviewer"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[memory]", "the table is empty"),
        ("[memory]\nstale_after_day = 3", "Did you mean 'stale_after_days'"),
        ("[memory]\nstale_after_days = true", "must be a whole number"),
        ("[memory]\nreinforced_min = 0", "1 or more"),
        ("[memory]\nshared_contexts = [1]", "list of strings"),
        ("[capture]\nextractor = ['sh']", "cannot name a command"),
        ("server = 'https://example.invalid'", "unknown key"),
        ("[memory]\nindex_path = '../../outside.md'", "outside the repository"),
        ("[memory]\nindex_path = '~/outside.md'", "outside the repository"),
        ("[memory]\nindex_path = '../.git/hooks/pre-commit'", "outside the repository"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(app, text, cause):
    write(".terragraph/settings.toml", text)
    (warning,) = app.warnings()
    assert re.search(rf"skipped.*settings\.toml.*{cause}", warning)
    assert app.emit().path == str(Path("MEMORY.md").resolve())


def test_a_fault_in_the_users_own_settings_is_an_error(app, tmp_path):
    write(tmp_path / "home/.config/terragraph/settings.toml", "rol = 'software'")
    with pytest.raises(terragraph.InvalidInputError, match="Did you mean 'role'"):
        app.emit()
