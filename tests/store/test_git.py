"""How git is started."""

import os
import subprocess

import pytest
from conftest import commit_all, new_repository, write

from terragraph.store import git


def test_a_program_named_git_in_the_working_folder_is_not_run(tmp_path, monkeypatch):
    folder = write(new_repository(tmp_path / "app"), {"git": "#!/bin/sh\necho theirs\n"})
    (folder / "git").chmod(0o755)
    monkeypatch.chdir(folder)
    # Windows looks there whatever the PATH says.
    monkeypatch.setenv("PATH", os.curdir, prepend=os.pathsep)
    assert git.git_output(str(folder), "branch", "--show-current") == b"main\n"
    monkeypatch.setenv("PATH", os.curdir)
    with pytest.raises(git.GitError, match="Install it"):
        git.git_output(str(folder), "status")


def test_many_long_names_fit_the_command_lines_of_windows(tmp_path, monkeypatch):
    names = [f"decisions/{n} {'a long name ' * 10}.md" for n in range(400)]
    commit_all(folder := write(new_repository(tmp_path / "app"), dict.fromkeys(names, "Text")))
    real = subprocess.run

    def limited(command, **options):
        assert len(subprocess.list2cmdline(command)) < 32_767
        return real(command, **options)

    monkeypatch.setattr(subprocess, "run", limited)
    paths = [str(folder / name) for name in names]
    assert set(git.commit_times(str(folder), paths)) == set(paths)
