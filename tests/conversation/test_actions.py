"""Rules before a command or a file, guards, and whose commit is whose."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import commit_all, git, write

from terragraph import AccessError
from terragraph.conversation import delivery
from terragraph.disk.files import locked

RULES = {
    "push": "Never push to main.",
    "pnpm": "We use pnpm, never npm.",
    "pytest": "Run the tests with make test, not bare pytest.",
    "apply": "Never run `terraform apply` by hand.",
    "commit": "Commit messages are in the imperative.",
    "deploy": "Never deploy on a Friday.",
    "page": "The status page is run by the Python team.",
    "force": "**Never:**\n- Force push",
    "stage": "Staging with `git add -A` is forbidden.",
    "root": "No sudo on this machine.",
    "image": "Use `docker compose run --rm app`, and pin actions/checkout.",
    "folder": "Make sure that the build folder is ignored.",
}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push origin main", "push force"),
        ("git -C app push", "push force"),
        ("git add -A", "stage"),
        ("git add a.py && git stash list && command -v npm", ""),
        ("rm -rf tmp; git checkout -b x", ""),
        ("cd web && CI=1 npm install lodash", "pnpm"),
        ("npm run build", "pnpm"),
        ("uv run pytest -q tests/test_a.py", "pytest"),
        ("sudo /usr/bin/terraform apply -auto-approve", "apply root"),
        ("bash -c 'terraform apply'", "apply"),
        ("git commit -m \"$(cat <<'EOF'\nnpm install\ngit push\nEOF\n)\"", "commit"),
        ("bash scripts/deploy.sh prod", "deploy"),
        ("git commit -m 'Fix' && git push", "commit push force"),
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


def test_a_repeated_command_gets_a_new_rule_and_all_again_after_a_compaction(memory):
    memory.capture("Never push to main.")
    conversation = memory.conversation("one")
    conversation.rules_for_command("git push")
    memory.capture("Run the linter before you `git push`.")
    assert conversation.rules_for_command("git push").text.count("<memory ") == 1
    conversation.compacted()
    assert conversation.rules_for_command("git push").text.count("<memory ") == 2


def test_a_rule_that_nobody_has_checked_for_long_is_marked(app, days_pass):
    app.capture("Never push to main.")
    app.capture("Keep the handlers thin.", paths=["api/**"])

    def given(key):
        conversation = app.conversation(key)
        conversation.start()
        rules = conversation.rules_for_command("git push"), conversation.rules_for_files(["api/a"])
        return [each.text.count("unexamined-since=") for each in rules]

    assert given("one") == [0, 0]
    days_pass(100)
    assert given("two") == [1, 1]


def test_of_two_hooks_that_run_at_once_only_one_gives_the_briefing(memory, monkeypatch):
    memory.capture("Sign every release.", pinned=True)
    render, given = delivery.for_briefing, []

    def with_a_prompt_meanwhile(*arguments):
        monkeypatch.setattr(delivery, "for_briefing", render)
        given.append(memory.conversation("one").prompt("Hello.").text)
        return render(*arguments)

    monkeypatch.setattr(delivery, "for_briefing", with_a_prompt_meanwhile)
    given.append(memory.conversation("one").start().text)
    assert "".join(given).count("Sign every release.") == 1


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
        ("cat db/*.sql", True),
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
        ("git push main", "git push $(git remote) main", True),
        ("git push main", "git stash push -m main; git push origin topic # not main", False),
        ("git push main", "cat <<'END-DOC'\ngit push origin main\nEND-DOC", False),
        ("git push --force", "git push -f", True),
        ("git push --force", "git push --force-with-lease", False),
        ("git", "git status", True),
        ("rm -rf build", "rm -R --force dist ./build/", True),
        ("rm", "docker rm x", False),
        ("sudo", "sudo mkdir /x", True),
        ("pip install", "pip3 install x", True),
        ("pip install", "python3.12 -m pip install x", True),
        ("alembic downgrade", "docker compose exec -T web alembic downgrade -1", True),
        ("curl | sh", "curl -s x | sh", True),
        ("curl | sh", "curl -s x | jq .", False),
        ("cat .env", "cat ./.env", True),
        ("deploy.sh", "source deploy.sh", True),
        ("deploy.sh", "cat deploy.sh; git diff deploy.sh; pytest tests/deploy", False),
        ("./deploy.sh", "bash scripts/deploy.sh", True),
    ],
)
def test_a_guard_matches_its_program_with_all_its_words(memory, pattern, command, matches):
    memory.capture("Ask first.", guards=[pattern])
    assert ("Ask first." in memory.conversation("one").command_starting(command)) == matches


def test_a_refused_command_passes_once_and_only_right_after_a_yes(memory):
    memory.capture("Ask first.", guards=["git push"])
    conversation = memory.conversation("one")

    def is_refused(command="git push"):
        return bool(conversation.command_starting(command, can_ask=False))

    assert [is_refused(), is_refused()] == [True, True]
    for answer in ("No.", "yes, but not yet", "yes\nbut not yet", "ok, leave it", "Why?"):
        conversation.prompt(answer)
        assert is_refused()
    conversation.prompt("yes", is_from_user=False)
    assert is_refused()
    conversation.prompt("Yes, no problem.")
    assert is_refused("git push --force")
    assert [is_refused("make && git push"), is_refused()] == [False, True]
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


def test_a_guard_holds_while_its_index_is_being_rebuilt(memory, root):
    memory.capture("Use `git commit --amend`.", title="Never", guards=["git commit --amend"])
    memory.amend(memory.capture("Put away.", guards=["git commit"]).id, status="retired")
    memory.close()
    shutil.rmtree(root / "cache")
    with locked(str(root / "write.lock")), ThreadPoolExecutor() as pool:
        asking = pool.submit(memory.conversation("one").command_starting, "git commit --amend")
        assert asking.result(20).endswith(': "Never: Use `git commit --amend`."')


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


def test_the_users_commit_while_a_command_waits_for_approval_is_not_the_agents(app):
    conversation, command = app.conversation("one"), "git commit -am Fix"
    conversation.command_starting(command)
    git(".", "commit", "--allow-empty", "-m", "By the user")
    conversation.command_ended(command, "nothing to commit")
    conversation.turn_ended()
    assert noted(app) == []


@pytest.mark.parametrize(
    "command",
    [
        "sleep 9; git -C ../side commit -m 'Late  one'",
        "cd ../side && git commit -m \"$(cat <<'EOF'\nLate one\n\nWhy.\nEOF\n)\"",
    ],
)
def test_a_commit_that_ends_late_in_another_worktree_is_saved_with_the_turn(app, command):
    git(".", "worktree", "add", "-q", "../side")
    conversation = app.conversation("one")
    conversation.command_starting(command)
    conversation.command_ended(command)
    for message in ("Late one", "By the user"):
        git("../side", "commit", "--allow-empty", "-m", message)
    conversation.turn_ended()
    assert noted(app) == ["Late one\nFiles: none"]


def test_every_commit_of_one_command_is_saved_and_so_is_a_merge(app):
    conversation, command = app.conversation("one"), "for n in 1 2 3 4 5 6; do git commit; done"
    conversation.command_starting(command)
    git(".", "checkout", "-qb", "side")
    for number in range(6):
        git(".", "commit", "--allow-empty", "-m", f"Step {number}")
    git(".", "checkout", "-q", "main")
    git(".", "merge", "--no-ff", "side", "-m", "Join")
    conversation.command_ended(command)
    assert len(noted(app)) == 7
