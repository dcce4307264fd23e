"""In a submodule, the memories of the project around it are in view."""

import json

import pytest
from conftest import commit_all, git, new_repository, texts, write
from servers import RULES

import terragraph


def add_submodule(parent, name):
    source = new_repository(parent.parent / f"source-of-{name.replace('/', '-')}")
    git(parent, "-c", "protocol.file.allow=always", "submodule", "add", "-q", source, name)
    commit_all(parent)
    return parent / name


@pytest.fixture
def library(app, tmp_path, monkeypatch):
    """A submodule of `app`, as the working folder."""
    monkeypatch.chdir(add_submodule(tmp_path / "app", "libs/core"))
    with terragraph.open() as handle:
        yield handle


def contexts_of(handle):
    return {memory.content: memory.context for memory in handle.list()}


def test_the_parents_memories_are_in_view_and_a_capture_stays_in_the_submodule(app, library):
    app.capture("We use pnpm.")
    app.capture("Redis is the cache.", context="repo")
    library.capture("Keep the ABI stable.")
    assert contexts_of(library) == {
        "We use pnpm.": "parent",
        "Redis is the cache.": "parent-repo",
        "Keep the ABI stable.": "project",
    }
    assert "We use pnpm." in library.conversation("one").prompt("Which package manager?").text
    assert texts(library.retrieve("redis pnpm", context="parent")) == ["We use pnpm."]
    assert app.count() == 2
    listed = [(each.name, each.project) for each in library.contexts.list()]
    assert listed[1:] == [("parent", "app"), ("parent-repo", "app"), ("project", "core")]
    assert library.doctor().is_healthy


def test_every_level_is_in_view_but_not_from_a_clone_that_is_no_submodule(app, library, tmp_path):
    app.capture("Outer.")
    library.capture("Middle.")
    with terragraph.open(folder=add_submodule(tmp_path / "app/libs/core", "deep")) as inner:
        assert contexts_of(inner) == {"Outer.": "parent2", "Middle.": "parent"}
    with terragraph.open(folder=new_repository(tmp_path / "app" / "scratch")) as stranger:
        assert stranger.count() == 0


def test_a_submodule_that_is_linked_to_its_parent_sees_each_memory_once(app, library):
    app.capture("We use pnpm.")
    library.contexts.link("app")
    assert [each.context for each in library.list()] == ["project"]


def test_the_parents_own_memories_can_be_changed_and_its_shared_ones_cannot(app, library):
    own, shared = app.capture("Port 6001."), app.capture("Redis is the cache.", context="repo")
    library.forget(library.supersede(own.id, "Port 7001.").supersedes)
    library.capture("We use pnpm.", context="parent")
    for change in (
        lambda: library.forget(shared.id),
        lambda: library.amend(shared.id, "Valkey is."),
        lambda: library.move(shared.id, "project"),
        lambda: library.capture("More.", context="parent-repo"),
    ):
        with pytest.raises(terragraph.AccessError, match="Change it there"):
            change()
    assert set(contexts_of(app)) == {"Port 7001.", "We use pnpm.", "Redis is the cache."}
    assert library.count() == 3


def test_the_parents_guards_hold_and_those_of_its_repository_do_not(app, library):
    app.capture("Never push.", guards=["git push"])
    app.capture("Never build.", guards=["make"], context="repo")
    conversation = library.conversation("one")
    assert "Never push." in conversation.command_starting("git push")
    assert not conversation.command_starting("make")


def test_no_swap_is_proposed_for_a_memory_that_cannot_be_changed_here(app, library):
    app.capture("Staging runs on port 6001.", context="repo")
    reply = library.conversation("one").prompt("Staging moved to port 7001, remember that")
    assert "from parent-repo, where you can only read" in reply.notice
    assert library.count(status="proposed") == 0


def test_the_parents_repository_is_trusted_no_more_than_any_other(app, library):
    app.capture("Redis is the <b>cache</b>.", context="repo")
    app.capture("Run <i>it</i>.", context="repo", pinned=True)
    recalled = library.conversation("one").prompt("Is redis the cache?").text
    assert 'from="' in recalled
    briefing = library.briefing().text
    assert "## Pinned in this repository (from" in briefing
    assert "## parent-repo (from" in briefing
    assert "<b>" not in recalled + briefing
    assert "<i>" not in briefing


def test_nothing_of_the_parent_is_written_into_the_submodules_files(app, library, tmp_path):
    app.capture("The codename is Heron.", context="repo")
    app.capture("Heron ships in May.")
    library.init(repo=True)
    library.capture("Keep the ABI stable.", context="repo")
    library.emit()
    (tmp_path / "out.json").write_text(library.export())
    for path in (tmp_path / "app/libs/core/MEMORY.md", tmp_path / "out.json"):
        assert "ABI" in path.read_text()
        assert "Heron" not in path.read_text()


def test_the_parents_paths_start_at_the_parents_folder(app, library):
    app.capture("Bump the version.", paths=["libs/core/src/**"])
    app.capture("Use the design tokens.", paths=["src/**"])
    given = library.conversation("one").edited(["src/a.c"]).text
    assert "Bump the version." in given
    assert "design tokens" not in given


def test_the_parents_rule_file_is_followed_and_not_taken_for_the_submodules(
    app, library, tmp_path, run
):
    write(tmp_path / "app", {"CLAUDE.md": "- Use npm.\n", "libs/core/CLAUDE.md": "- Use C.\n"})
    app.import_from(tmp_path / "app" / "CLAUDE.md")
    write(tmp_path / "app", {"CLAUDE.md": "- Use pnpm.\n"})
    reply = run("memory", "apply", "Which package manager?", "--host", "claude-code", "--json")
    assert "Use pnpm." in json.loads(reply.out)["context"]
    assert "Use C." not in contexts_of(library)


def test_the_parents_taught_words_and_commitments_are_in_view(app, library):
    app.capture("Ask the night shift.", due="2020-01-01")
    app.roles.teach("default", "night shift", ["zorblers"])
    assert texts(library.retrieve("zorblers")) == ["Ask the night shift."]
    assert len(library.commitments(all_projects=True)) == 1


def test_what_the_submodule_has_lost_casts_no_doubt_on_the_parents_memory(app, library, tmp_path):
    core = tmp_path / "app/libs/core"
    commit_all(write(core, {"scripts/deploy.sh": "true\n"}))
    git(core, "rm", "-q", "scripts/deploy.sh")
    commit_all(core)
    app.capture("Deploy with scripts/deploy.sh.")
    library.capture("The deploy script is `scripts/deploy.sh`.")
    doubted = {hit.memory.context: bool(hit.cautions) for hit in library.retrieve("deploy")}
    assert doubted == {"parent": False, "project": True}


def test_the_server_contexts_that_the_parent_uses_are_in_view(app, library, crew):
    crew.laptop("ada").capture("We use pnpm.", context=RULES)
    app.server.login(crew.url, crew.tokens["cy"])
    app.server.use(RULES)
    assert contexts_of(library) == {"We use pnpm.": RULES}
