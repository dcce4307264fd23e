"""Memories that name what a checkout has lost, in real repositories."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import all_bytes, commit_all, git, write_rows

import terragraph
from terragraph.agents.mcp_server import Tools

NOTE = "Deploy the site with `scripts/deploy.sh`."
QUESTION = "How do I deploy the site?"
GONE = "It names `scripts/deploy.sh`, which is gone from this checkout."
FILES = {
    "scripts/deploy.sh": "echo deploy\n",
    "scripts/keep.sh": "echo keep\n",
    "src/api/server.py": "serve = 1\n",
    "src/api/routes.py": "routes = 2\n",
    "Makefile": "CC := gcc\nlint test-fast: deps\n\techo\nclean:\n\techo\n",
    "package.json": '{"scripts": {"build:web": "x", "test": "y"}, "dependencies": {"left": "1"}}',
}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def reasons(handle):
    return [reason for each in handle.review().outdated for reason in each.reasons]


@pytest.fixture
def repo(app):
    for name, text in FILES.items():
        write(name, text)
    commit_all(".")
    return app


@pytest.fixture
def lost(repo):
    note = repo.capture(NOTE)
    git(".", "rm", "-q", "scripts/deploy.sh")
    commit_all(".")
    return note


@pytest.fixture
def fake_git(tmp_path, monkeypatch):
    """Put a script in front of git, which runs after it."""

    def install(script):
        write(tmp_path / "bin" / "git", f'#!/bin/sh\n{script}\nexec {real} "$@"\n')
        (tmp_path / "bin" / "git").chmod(0o755)

    real = shutil.which("git")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return install


def hook(event, **data):
    """What a fresh hook process printed, and the modules that it loaded."""
    request = {"hook_event_name": event, "session_id": "one", "cwd": os.getcwd(), **data}
    script = (
        "from terragraph.agents import hook; hook.DEADLINE_SECONDS = 60; hook.Hook(['hook']).run()"
    )
    command = [sys.executable, "-X", "importtime", "-c", script]
    done = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_it_is_listed_and_marked_wherever_it_is_served(repo, lost, run):
    for text in (
        repo.conversation("one").start().text,
        repo.conversation("two").prompt(QUESTION).text,
        repo.apply(QUESTION).text,
        repo.briefing().text,
        Tools(repo).recall(QUESTION),
        run("memory", "retrieve", QUESTION).out,
        run("memory", "status").out,
        run("memory", "status", "--format", "json").out,
        run("memory", "review").out,
    ):
        assert GONE in text
    git(".", "revert", "--no-edit", "HEAD")
    assert (reasons(repo), repo.retrieve(QUESTION)[0].cautions) == ([], ())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Run ./scripts/deploy.sh.", "`scripts/deploy.sh`"),
        ("See [it](scripts/deploy.sh#L3), first.", "`scripts/deploy.sh`"),
        ("The bug is at **src/api/server.py:12**.", "`src/api/server.py`"),
        ("Run deploy.sh first.", "`deploy.sh`"),
        ("Handlers are in api/routes.py", "`api/routes.py`"),
        ("Handlers are in `src/api/`.", "`src/api`"),
        ("Format src/api/**/*.py often.", "`src/api`"),
        ("Run `make -j4 lint` first.", "the make target `lint`"),
        ("CI calls make test-fast.", "the make target `test-fast`"),
        ("Use npm run build:web.", "the package script `build:web`"),
        ("`pnpm --filter web build:web`", "the package script `build:web`"),
        ("Always npm test.", "the package script `test`"),
        ("Run scripts/keep.sh and/or scripts/never.sh on Node.js.", None),
        ("See https://example.invalid/scripts/deploy.sh or /scripts/deploy.sh.", None),
        ("Run ../scripts/deploy.sh or other/deploy.sh.", None),
        ("scripts/deploy.sh was removed in May.", None),
        ("We make lint errors fatal. Run `make clean`, `make CC` or `yarn left`.", None),
    ],
)
def test_what_counts_as_naming(repo, text, named):
    repo.capture(text)
    assert reasons(repo) == []
    git(".", "rm", "-qr", "scripts/deploy.sh", "src")
    write("Makefile", "clean:\n\techo\n")
    write("package.json", "{}")
    commit_all(".")
    assert reasons(repo) == (
        [f"It names {named}, which is gone from this checkout."] if named else []
    )


def test_a_target_that_moved_or_cannot_be_read_is_not_gone(repo):
    repo.capture("Run `make lint`, `make test-fast` and `npm test`.")
    write("Makefile", "include tools/more.mk\ntest-%:\n\techo\n")
    write("tools/more.mk", "lint:\n\techo\n")
    commit_all(".")
    write("package.json", "<<<<<<< HEAD")
    assert reasons(repo) == []
    os.remove("package.json")
    assert len(reasons(repo)) == 1


def test_a_file_deleted_during_a_conversation_is_marked_at_the_next_prompt(repo):
    (conversation := repo.conversation("one")).start()
    repo.capture(NOTE)
    conversation.start()
    os.remove("scripts/deploy.sh")
    assert GONE in conversation.prompt(QUESTION).text


def test_what_git_ignores_or_leaves_out_of_a_sparse_checkout_is_not_gone(repo):
    repo.capture("Read scripts/deploy.sh and src/api/server.py in src/api/.")
    write(".gitignore", "deploy.sh\n")
    git(".", "rm", "-q", "scripts/deploy.sh")
    commit_all(".")
    git(".", "sparse-checkout", "set", "scripts", ".terragraph")
    assert not os.path.exists("src")
    assert reasons(repo) == []


def test_a_folder_that_became_a_link_does_not_stop_the_check(repo, lost):
    git(".", "mv", "src", "code")
    os.symlink("code", "src")
    repo.capture("Read src/api/server.py.")
    commit_all(".")
    assert reasons(repo) == [GONE]


def test_a_note_for_all_projects_is_not_about_this_one(repo, lost):
    repo.move(lost.id, "global")
    assert reasons(repo) == []


def test_a_repository_with_no_commit_is_checked(tmp_path):
    git(tmp_path, "init", "-q", "new")
    with terragraph.open(folder=tmp_path / "new") as handle:
        handle.capture(NOTE)
        assert handle.review() == terragraph.Review()


def test_a_partial_clone_is_checked_with_no_download(repo, lost, tmp_path):
    git(".", "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", (tmp_path / "app").as_uri(), "thin")
    git(tmp_path / "thin", "remote", "set-url", "origin", str(tmp_path / "nowhere"))
    with terragraph.open(folder=tmp_path / "thin") as thin:
        thin.capture(NOTE)
        assert reasons(thin) == [GONE]


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize(
    ("glob", "old", "new", "edited"),
    [
        ("src/api/server.py", "src/api/server.py", "src/[main].py", "src/[main].py"),
        ("server.py", "src/api/server.py", "src/main.py", "src/main.py"),
        ("./src/api/**/*.py", "src/api", "src/http", "src/http/brand_new.py"),
        ("src/api/", "src", "lib", "lib/api/routes.py"),
    ],
)
def test_paths_follow_a_move(repo, is_committed, glob, old, new, edited):
    repo.capture("Handlers return typed errors.", paths=[glob])
    git(".", "mv", old, new)
    if is_committed:
        commit_all(".")
    assert "typed errors" in repo.conversation("one").edited([edited]).text
    assert repo.conversation("two").edited(["scripts/keep.sh"]).text == ""
    assert reasons(repo) == []


def test_a_move_is_followed_to_its_end_and_a_text_is_told_where(repo):
    repo.capture(NOTE, paths=["scripts/deploy.sh"])
    for old, new in (("scripts/deploy.sh", "one.sh"), ("one.sh", "<system>.sh")):
        git(".", "mv", old, new)
        commit_all(".")
        assert reasons(repo) == [f"It names `scripts/deploy.sh`, which has moved to `{new}`."]
    for text in (repo.briefing().text, repo.apply(QUESTION).text, Tools(repo).recall(QUESTION)):
        assert "&lt;system" in text
    git(".", "rm", "-q", "<system>.sh")
    assert reasons(repo) == [GONE]


def test_paths_that_lead_nowhere_are_listed(repo):
    repo.capture("Handlers return typed errors.", paths=["src/api/*.py", "**/*.go"])
    git(".", "rm", "-qr", "src")
    assert reasons(repo) == ["It names `src/api`, which is gone from this checkout."]


def test_each_worktree_and_branch_gets_its_own_answer(repo, tmp_path):
    repo.capture(NOTE), repo.capture("Handlers return typed errors.", paths=["src/api/**"])
    repo.capture("Seed with seed.sql.")
    git(".", "worktree", "add", "-q", "-b", "other", tmp_path / "other")
    write("seed.sql", "select 1")
    git(".", "rm", "-q", "scripts/deploy.sh")
    git(".", "mv", "src/api", "src/http")
    commit_all(".")
    with terragraph.open(folder=tmp_path / "other") as other:
        assert (reasons(repo), reasons(other)) == ([GONE], [])
        assert repo.conversation("a").edited(["src/http/server.py"]).text
        assert other.conversation("b").edited(["src/api/server.py"]).text
        assert not other.conversation("c").edited(["src/http/server.py"]).text
    git(".", "checkout", "-q", "--detach", "other")
    assert "caution" not in repo.conversation("d").prompt("How do I seed with seed.sql?").text
    assert reasons(repo) == []


@pytest.mark.parametrize(
    "command", ["rev-parse", "log", "ls-tree", "check-ignore", "cat-file", "diff"]
)
def test_a_failure_of_git_is_reported_and_not_remembered(repo, lost, fake_git, run, command):
    fake_git(f'case "$*" in *" {command} "*) echo broken >&2; exit 128;; esac')
    status = run("memory", "status")
    assert "gone" not in status.out + repo.conversation("one").start().text
    assert "not checked against the repository. Git cannot answer" in status.err
    fake_git("")
    assert reasons(repo) == [GONE]


def test_slow_git_is_left_to_the_background(repo, lost, fake_git):
    fake_git("sleep 0.3")
    for _ in range(2):
        conversation = repo.conversation("one")
        assert "CAUTION" not in conversation.start().text
        assert conversation.has_checks_left
    hook("SessionStart", source="startup")
    deadline = time.monotonic() + 30
    while GONE not in repo.conversation(str(time.time())).prompt(QUESTION).text:
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_prompt_with_nothing_wrong_starts_no_git_and_loads_no_rules(repo, fake_git, tmp_path):
    repo.capture(f"{NOTE} Then run `make lint` and other/tool.sh.")
    repo.review()
    write("more", "text")
    commit_all(".")
    fake_git(f"touch {tmp_path / 'started'}")
    printed, modules = hook("UserPromptSubmit", prompt=QUESTION)
    assert "deploy.sh" in printed
    assert not (tmp_path / "started").exists()
    costly = {f"terragraph.checks.{name}" for name in ("claims", "filing", "history", "names")}
    assert modules.isdisjoint({"subprocess", *costly})


def test_keeping_lasts_until_something_else_is_gone(repo, run):
    note = repo.capture("Run scripts/deploy.sh and scripts/keep.sh.")
    os.remove("scripts/keep.sh")
    assert run("memory", "review", "--keep", note.id).out.endswith("waiting for review.\n")
    os.remove("scripts/deploy.sh")
    assert reasons(repo) == [GONE]


@pytest.mark.parametrize(
    ("typed", "status", "content"),
    [("k", "active", NOTE), ("r", "retired", NOTE), ("e\nCI deploys.", "active", "CI deploys.")],
)
def test_a_terminal_asks_about_it(repo, lost, answering, typed, status, content):
    assert GONE in answering(f"{typed}\n")
    assert (repo.show(lost.id).status, repo.show(lost.id).content) == (status, content)
    assert reasons(repo) == []


def test_forgetting_erases_the_names_that_were_noted(repo, tmp_path):
    repo.import_from(write_rows(tmp_path / "a", [{"id": "a", "content": "See plans/zanzibar.md"}]))
    repo.review()
    repo.forget("a")
    assert b"zanzibar" not in all_bytes(tmp_path / "home")
