"""Finding the user's extractor where programs have endings, as on Windows."""

import os
import sys

import pytest

import terragraph
from terragraph.conversation.extractor import statements_by_command

RULE = "Herons must never be disturbed."


def install(path, line=RULE):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!{sys.executable}\nprint({line!r})\n")
    path.chmod(0o755)


def extracted(name, *folders):
    environment = {"PATH": os.pathsep.join(map(str, folders)), "PATHEXT": ".exe;.cmd"}
    return [text for text, _ in statements_by_command([name], [RULE], environment)]


def test_a_program_is_found_with_an_ending_that_was_left_out(tmp_path):
    install(tmp_path / "npm" / "model.cmd")
    # npm puts a shell script beside it, which Windows cannot run.
    install(tmp_path / "npm" / "model", "nothing")
    for name in ("model", "model.cmd", str(tmp_path / "npm" / "model")):
        assert extracted(name, tmp_path / "empty", tmp_path / "npm") == [RULE]


def test_a_file_of_the_working_folder_is_not_taken_for_it(tmp_path, monkeypatch):
    install(tmp_path / "clone" / "model.cmd")
    monkeypatch.chdir(tmp_path / "clone")
    with pytest.raises(terragraph.StorageError, match="extractor failed"):
        extracted("model", ".", tmp_path / "empty")
