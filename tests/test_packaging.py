import json
import os
import shutil
import subprocess
import sys
import zipfile

from conftest import PROJECT, git, new_repository

# pip finds its index and certificates through the user's own settings.
REAL_ENVIRONMENT = dict(os.environ)


def call(*command):
    done = subprocess.run(command, env=REAL_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_wheel_built_from_a_git_url_does_the_main_job_outside_the_checkout(tmp_path):
    source = new_repository(tmp_path / "source")
    for name in ("terragraph", "roles"):
        shutil.copytree(PROJECT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, source)
    git(source, "add", ".")
    git(source, "commit", "-q", "-m", "Add the project")
    call(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "--no-deps",
        "--no-cache-dir",
        f"git+{source.as_uri()}",
    )
    (wheel,) = tmp_path.glob("terragraph_memory-*.whl")
    data = ("py.typed", "web/templates/base.html", "web/static/page.js", "server/migrations/env.py")
    assert {f"terragraph/{name}" for name in data} <= set(zipfile.ZipFile(wheel).namelist())
    entries = zipfile.ZipFile(wheel).infolist()
    (table,) = (each for each in entries if each.filename.endswith("english/table.sqlite"))
    assert table.compress_size <= 15_000_000
    shutil.rmtree(source)

    call(sys.executable, "-m", "venv", "environment")
    call("environment/bin/python", "-m", "pip", "install", wheel)
    program = ["environment/bin/terragraph", "--data", "data", "--format", "json"]
    call(*program, "memory", "capture", "Validate brief.md with --check before we deploy.")
    for query, role in (("validate brief", "Brief Reviewer"), ("when can we ship?", "default")):
        assert json.loads(call(*program, "memory", "retrieve", query, "--role", role))["count"] == 1
    for arguments in (("role", "learn", "x", "--related"), ("serve",)):
        without_extra = subprocess.run([*program, *arguments], capture_output=True)
        assert json.loads(without_extra.stdout)["error_type"] == "MissingExtraError"
