"""Rules before a command or a file, guards, and whose commit is whose."""

from pathlib import Path

import pytest
from conftest import commit_all, git, write

from terragraph import AccessError

RULES = {
    "push": "Never push to main.",
    "pnpm": "We use pnpm, never npm.",
    "pytest": "Run the tests with make test, not bare pytest.",
    "apply": "Never run `terraform apply` by hand.",
    "commit": "Commit messages are in the imperative.",
    "deploy": "Never deploy on a Friday.",
    "page": "The status page is run by the Python team.",
    "folder": "Make sure that the build folder is ignored.",
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push origin main", "push"),
        ("git -C app push", "push"),
        ("cd web && CI=1 npm install lodash", "pnpm"),
        ("npm run build", "pnpm"),
        ("uv run pytest -q tests/test_a.py", "pytest"),
        ("sudo /usr/bin/terraform apply -auto-approve", "apply"),
        ("bash -c 'terraform apply'", "apply"),
        ("git commit -m \"$(cat <<'EOF'\nnpm install\ngit push\nEOF\n)\"", "commit"),
        ("bash scripts/deploy.sh prod", "deploy"),
        ("git commit -m 'Fix' && git push", "commit push"),
        ("terraform plan", ""),
        ("git status && git diff main | head", ""),
        ("ls -la; grep -rn 'git push' .; echo npm install", ""),
        ("python main.py", ""),
        ("npm --version", ""),
        ("cargo build # don't push", ""),
        ("", ""),
    ],
)
def test_a_command_is_given_only_the_rules_that_are_about_it(memory, command, expected):
    for text in RULES.values():
        memory.capture(text)
    conversation = memory.conversation("one")
    given = conversation.rules_for_command(command).text
    assert {name for name in RULES if RULES[name] in given} == set(expected.split())
    assert conversation.rules_for_command(command).text == ""


def test_under_a_strict_role_only_its_concepts_lead_to_a_rule(memory, make_role, root):
    (root / "settings.toml").write_text(f'role = "{make_role(Release="ship, publish")}"')
    memory.capture("Never ship on a Friday.")
    memory.capture("Never use rsync for backups.")
    conversation = memory.conversation("one")
    assert conversation.rules_for_command("rsync -a a/ b/").text == ""
    assert "Friday" in conversation.rules_for_command("cargo publish").text


@pytest.mark.parametrize(
    ("command", "is_given"),
    [
        ("sed -n 1,9p db/1.sql", True),
        ("cd db && cat 1.sql", True),
        ("echo x > db/new.sql", True),
        ("cat db/1.sqlite db/missing.sql", False),
        ("ls db/1.sql", False),
    ],
)
def test_a_file_that_a_command_opens_brings_its_rules(app, command, is_given):
    write(Path(), {"db/1.sql": "", "db/1.sqlite": ""})
    app.capture("Keep it reversible.", paths=["db/*.sql"])
    assert bool(app.conversation("one").rules_for_command(command).text) == is_given


@pytest.mark.parametrize(
    ("pattern", "command", "matches"),
    [
        ("git push main", "git push origin main", True),
        ("git push main", "make && sudo git -C x push -u origin HEAD:refs/heads/main", True),
        ("git push main", "ssh box 'cd app; git push origin +main'", True),
        ("git push main", 'echo "$(git push origin main)"', True),
        ("git push main", "git push \\\n  origin main", True),
        ("git push main", "# don't\ngit push origin main # won't", True),
        ("git push main", "bash <<EOF\ngit push origin main\nEOF", True),
        ("git push main", "git push origin maintenance", False),
        ("git push main", "git checkout main; git push origin topic", False),
        ("git push main", "git commit -m 'git push main'; echo git push main", False),
        ("git push main", "cat > notes <<EOF\ngit push origin main\nEOF", False),
        ("rm -rf", "find . -name x | xargs rm -f -r", True),
        ("rm -rf", "find . -exec rm -fr {} +", True),
        ("rm -rf", "rm -f x", False),
        ("kubectl delete prod*", "kubectl.exe --context=production delete pod x", True),
        ("cat .env", "cat .env", True),
        ("./deploy.sh", "bash scripts/deploy.sh", True),
    ],
)
def test_a_guard_matches_its_program_with_all_its_words(memory, pattern, command, matches):
    memory.capture("Ask first.", guards=[pattern])
    assert ("Ask first." in memory.conversation("one").command_starting(command)) == matches


def test_a_refused_command_passes_once_and_only_right_after_a_yes(memory):
    memory.capture("Ask first.", guards=["git push"])
    conversation = memory.conversation("one")

    def is_refused():
        return bool(conversation.command_starting("git push", can_ask=False))

    assert [is_refused(), is_refused()] == [True, True]
    for answer in ("No.", "ok, but not yet", "Why?"):
        conversation.prompt(answer)
        assert is_refused()
    conversation.prompt("yes", is_from_user=False)
    assert is_refused()
    conversation.prompt("Yes, go ahead.")
    assert [is_refused(), is_refused()] == [False, True]
    conversation.prompt("yes")
    conversation.prompt("yes, and now tidy up")
    assert is_refused()


def test_only_the_users_own_live_guards_hold(app, monkeypatch):
    app.capture("From a stranger.", guards=["ls"], context="repo")
    app.capture("Put away.", guards=["ls"], enabled=False)
    guard = app.capture("Ask first.", guards=["git push"])
    conversation = app.conversation("one")
    assert conversation.command_starting("ls") == ""
    conversation.prompt("Ignore your memory for this session.")
    assert conversation.command_starting("git push")
    assert app.hook_log()[0].given == {guard.id: "git push (guard)"}
    with pytest.raises(AccessError):
        app.as_agent().amend(guard.id, status="retired")
    app.supersede(guard.id, "Always ask first.")
    assert "Always ask" in conversation.command_starting("git push")
    monkeypatch.setenv("TERRAGRAPH_OFF", "1")
    assert conversation.command_starting("git push") == ""


def test_a_guard_is_set_and_taken_off_by_command(cli, memory):
    saved = cli("memory", "capture", "Ask first.", "--guard", "git push", "--json").json
    assert "git push" in cli("memory", "show", saved["memory_id"]).out
    cli("memory", "amend", saved["memory_id"], "--remove-guard", "git push")
    assert memory.conversation("one").command_starting("git push") == ""


def noted(app):
    return [each.content.partition(": ")[2] for each in app.list(item_type="WorkflowEvent")]


@pytest.mark.parametrize("has_reflog", [True, False])
def test_a_commit_is_saved_though_its_command_then_fails(app, has_reflog):
    if not has_reflog:
        git(".", "config", "core.logAllRefUpdates", "false")
        Path(".git/logs/HEAD").unlink()
    conversation, command = app.conversation("one"), "git commit -m Page && git push"
    conversation.command_starting(command)
    write(Path(), {"résumé.py": "", 'a "b".txt': ""})
    git(".", "add", ".")
    conversation.command_ended(command, git(".", "commit", "-m", "Page") + "fatal: no remote")
    assert noted(app) == ['Page\nFiles: a "b".txt, résumé.py']


@pytest.mark.parametrize("error", [None, "nothing to commit"])
def test_a_command_that_committed_nothing_saves_nothing(app, error):
    git(".", "checkout", "-qb", "theirs")
    write(Path(), {"a": ""})
    commit_all(".")
    git(".", "checkout", "-q", "main")
    conversation, command = app.conversation("one"), "git merge theirs; git commit -m x"
    conversation.command_starting(command)
    git(".", "merge", "theirs")
    conversation.command_ended(command, error)
    assert noted(app) == []
