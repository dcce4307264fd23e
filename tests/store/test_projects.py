"""Which folders share a project, and what happens when that changes."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import all_bytes, git, known_terms, new_repository, texts, write_rows

import terragraph

STARTER = "git@example.invalid:templates/starter"


def contents(folder):
    with terragraph.open(folder=folder) as memory:
        return {each.content for each in memory.list()}


def capture(folder, content, **fields):
    with terragraph.open(folder=folder) as memory:
        return memory.capture(content, **fields)


def say(folder, prompt):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with terragraph.open(folder=folder) as memory:
        memory.conversation("one").prompt(prompt)


def record_without_clones(tmp_path, *folders):
    """As the first releases recorded a project."""
    (record,) = (tmp_path / "home").rglob("project.json")
    shutil.rmtree(record.parent / "saved")
    fields = {"id": record.parent.name, "name": "old", "git_folder": None}
    record.write_text(json.dumps({**fields, "origin": "example.invalid/templates/starter"}))
    for folder in folders:
        (folder / ".git/terragraph-project").write_text(
            f"{record.parent.name}\n{folder / '.git'}\n"
        )


def set_origin(folder, name):
    git(folder, "remote", "set-url", "origin", f"git@example.invalid:me/{name}")


@pytest.fixture
def clones(tmp_path):
    one, two = (new_repository(tmp_path / name, STARTER) for name in ("one", "two"))
    capture(one, "a zebrafish", concepts=["Fish: guppy"])
    capture(two, "a quokka")
    assert contents(one) == contents(two) == {"a zebrafish", "a quokka"}
    return one, two


@pytest.mark.parametrize("opened_first", [0, 1])
@pytest.mark.parametrize("changed", [[0], [1], [0, 1]])
def test_each_clone_keeps_what_was_saved_in_it_when_they_part(clones, changed, opened_first):
    for number in changed:
        set_origin(clones[number], number)
    expected = [{"a zebrafish"}, {"a quokka"}]
    for number in (opened_first, 1 - opened_first):
        assert contents(clones[number]) == expected[number]
    assert texts(terragraph.open(folder=clones[0]).retrieve("guppy")) == ["a zebrafish"]
    assert ["guppy" in known_terms(terragraph.open(folder=each)) for each in clones] == [
        True,
        False,
    ]


def test_what_was_saved_in_both_clones_stays_in_both(clones, tmp_path):
    rows = write_rows(tmp_path / "rows", [{"content": "a rule"}])
    for clone in clones:
        capture(clone, "the same")
        terragraph.open(folder=clone).import_from(rows)
    set_origin(clones[1], "other")
    assert contents(clones[0]) == {"a zebrafish", "the same", "a rule"}
    assert contents(clones[1]) == {"a quokka", "the same", "a rule"}


def test_an_open_handle_follows_a_change_of_origin_and_says_what_stayed(clones):
    with terragraph.open(folder=clones[1]) as memory:
        assert memory.count() == 2
        set_origin(clones[1], "other")
        assert [each.content for each in memory.list()] == ["a quokka"]
        assert "1 memory of other clones stayed" in memory.warnings()[0]


@pytest.mark.parametrize("is_opened_between", [True, False])
def test_clones_of_a_renamed_repository_share_again(clones, is_opened_between):
    for clone in clones:
        set_origin(clone, "renamed")
        if is_opened_between:
            contents(clone)
    assert contents(clones[0]) == contents(clones[1]) == {"a zebrafish", "a quokka"}
    assert len(terragraph.open(folder=clones[0]).contexts.list()) == 2


def test_a_later_clone_of_the_starter_gets_nothing_of_an_earlier_one(tmp_path):
    one = new_repository(tmp_path / "one", STARTER)
    capture(one, "mine")
    set_origin(one, "one")
    assert contents(new_repository(tmp_path / "two", STARTER)) == set()
    assert contents(one) == {"mine"}


def test_a_linked_fork_keeps_sharing(tmp_path):
    capture(new_repository(tmp_path / "app", STARTER), "kept")
    fork = new_repository(tmp_path / "fork", "git@example.invalid:me/fork")
    terragraph.open(folder=fork).contexts.link("app")
    capture(fork, "added")
    assert contents(fork) == contents(tmp_path / "app") == {"kept", "added"}


@pytest.mark.parametrize(
    ("config", "is_same"),
    [
        ('[remote "origin"]\nurl = git@example.invalid:5678/app', False),
        ('[remote "origin"]\nurl = ssh://git@example.invalid:2222/1234/app.git', True),
        ('[remote "origin"]\nurl = https://example.invalid/1234/app # the main one', True),
        (
            '[remote "origin"]\nurl = ex:app\n[url "git@example.invalid:1234/"]\ninsteadOf = ex:',
            True,
        ),
        ("[include]\npath = remote.inc", True),
    ],
)
def test_the_origin_is_the_one_that_git_reads(tmp_path, config, is_same):
    capture(new_repository(tmp_path / "one", "git@example.invalid:1234/app"), "kept")
    two = new_repository(tmp_path / "two")
    (two / ".git/remote.inc").write_text('[remote "origin"]\nurl = git@example.invalid:1234/app')
    with open(two / ".git/config", "a") as file:
        file.write(config + "\n")
    assert contents(two) == ({"kept"} if is_same else set())


@pytest.mark.parametrize("is_main_opened", [True, False])
def test_a_worktree_keeps_its_project_when_the_main_folder_is_renamed(tmp_path, is_main_opened):
    app = new_repository(tmp_path / "app")
    git(app, "worktree", "add", "-q", tmp_path / "tree")
    capture(app, "one")
    renamed = app.rename(tmp_path / "renamed")
    if is_main_opened:
        contents(renamed)
    capture(new_repository(app), "of a new repository")
    capture(tmp_path / "tree", "two")
    assert contents(renamed) == contents(tmp_path / "tree") == {"one", "two"}


def test_a_project_recorded_without_its_clones_opens_whole_and_leaks_to_no_new_clone(tmp_path):
    old = new_repository(tmp_path / "old", STARTER)
    capture(old, "kept")
    record_without_clones(tmp_path, old)
    new = new_repository(tmp_path / "new", STARTER)
    capture(new, "added")
    set_origin(new, "new")
    assert (contents(new), contents(old)) == ({"added"}, {"kept"})


def test_a_plain_folder_becomes_a_project_when_a_hook_saves_there(tmp_path):
    say(tmp_path / "one", "Remember that herons nest here.")
    (tmp_path / "one" / "src").mkdir()
    say(tmp_path / "two", "Remember that owls hunt.")
    assert contents(tmp_path / "one") == contents(tmp_path / "one" / "src") == {"herons nest here."}
    assert contents(tmp_path / "two") == {"owls hunt."}
    assert contents(tmp_path) == set()


def test_a_plain_folder_keeps_its_memories_through_git_init_and_a_rename(tmp_path):
    (folder := tmp_path / "plain").mkdir()
    with terragraph.open(folder=folder) as memory:
        memory.init()
        assert memory.capture("kept").context == "project"
        git(folder, "init", "-q")
        git(folder, "remote", "add", "origin", STARTER)
        memory.capture("added")
    assert contents(folder.rename(tmp_path / "renamed")) == {"kept", "added"}
    folder.mkdir()
    assert contents(folder) == set()


def test_the_home_folder_is_no_project_and_its_repository_pools_nothing(tmp_path):
    say(tmp_path / "home", "Remember that I like tabs.")
    assert contents(tmp_path) == {"I like tabs."}
    git(tmp_path / "home", "init", "-q")
    say(tmp_path / "home" / "one", "Remember that herons nest here.")
    (tmp_path / "home" / "two").mkdir()
    assert contents(tmp_path / "home" / "two") == {"I like tabs."}


def test_teaching_and_promoting_stay_in_the_project_unless_told_otherwise(app, tmp_path):
    app.capture("The zebrafish swims.")
    app.capture("The quokka smiles.", context="global")
    (tmp_path / "app/.terragraph/roles/default").mkdir()
    app.roles.teach("default", "Quokka", ["codename"])
    for word in ("zebrafish", "smiles"):
        app.roles.promote("default", word)
    assert texts(app.retrieve("codename")) == ["The quokka smiles."]
    assert app.retrieve("zebrafish")[0].rests_on == "authored"
    assert b"zebrafish" not in all_bytes(tmp_path / "app")
    with terragraph.open(folder=new_repository(tmp_path / "other")) as other:
        assert other.retrieve("codename zebrafish") == []
        assert known_terms(other).isdisjoint({"codename", "zebrafish"})
        assert texts(other.retrieve("smiles")) == ["The quokka smiles."]
        other.roles.teach("default", "Quokka", ["marsupial"], everywhere=True)
    assert texts(app.retrieve("marsupial")) == ["The quokka smiles."]


@pytest.mark.parametrize("opened_first", [0, 1])
@pytest.mark.parametrize("is_opened_before", [True, False])
def test_memories_of_no_known_clone_stay_with_each_that_had_them(
    clones, tmp_path, opened_first, is_opened_before
):
    record_without_clones(tmp_path, *clones)
    order = clones[opened_first], clones[1 - opened_first]
    for clone in order if is_opened_before else ():
        contents(clone)
    set_origin(clones[1], "other")
    assert [contents(clone) for clone in order] == [{"a zebrafish", "a quokka"}] * 2
    capture(clones[1], "later")
    assert "later" not in contents(clones[0])


KILLED = """
import os, sys, terragraph
left, replace = int(sys.argv[1]), os.replace
def replace_or_die(*paths):
    global left
    if not (left := left - 1):
        os._exit(9)
    replace(*paths)
os.replace = replace_or_die
terragraph.open().list()
"""


@pytest.mark.parametrize("writes", range(1, 12))
def test_clones_part_wherever_the_process_is_killed(clones, writes):
    set_origin(clones[0], "other")
    subprocess.run([sys.executable, "-c", KILLED, str(writes)], cwd=clones[0])
    assert [contents(clone) for clone in clones] == [{"a zebrafish"}, {"a quokka"}]


def test_a_clone_that_starts_its_history_afresh_keeps_its_memories(tmp_path):
    one = new_repository(tmp_path / "one", STARTER)
    (one / "README.md").write_text("A starter.")
    capture(one, "mine")
    shutil.rmtree(one / ".git")
    git(one, "init", "-q")
    assert contents(new_repository(tmp_path / "two", STARTER)) == set()
    assert contents(one) == {"mine"}


def test_a_new_repository_in_a_deleted_ones_place_starts_empty(tmp_path):
    capture(new_repository(tmp_path / "one"), "mine")
    shutil.rmtree(tmp_path / "one")
    assert contents(new_repository(tmp_path / "one")) == set()


def test_a_clone_takes_nothing_along_from_one_that_is_out_of_sight(tmp_path):
    capture(one := new_repository(tmp_path / "one", STARTER), "first")
    one = one.rename(tmp_path / "renamed")
    capture(two := new_repository(tmp_path / "two", STARTER), "second")
    set_origin(one, "one")
    set_origin(two, "two")
    assert (contents(two), contents(one)) == ({"second"}, {"first"})


def test_taught_concepts_go_with_the_clone_in_which_they_were_taught(clones):
    for clone, name in zip(clones, ("Zebrafish", "Quokka"), strict=True):
        terragraph.open(folder=clone).roles.teach("default", name, [f"{name}client"])
    set_origin(clones[1], "other")
    for clone, name in zip(clones, ("Zebrafish", "Quokka"), strict=True):
        concepts = terragraph.open(folder=clone).roles.concepts()
        assert [each.name for each in concepts if each.kind == "authored"] == [name]


@pytest.mark.parametrize("way", ["renamed", "deleted"])
def test_a_repository_in_a_plain_folders_place_gets_nothing_of_it(tmp_path, way):
    source = new_repository(tmp_path / "source")
    say(folder := tmp_path / "tmp", "Remember that we use the client's plan.")
    if way == "renamed":
        folder.rename(tmp_path / "client")
        new_repository(folder)
    else:
        shutil.rmtree(folder)
        git(tmp_path, "clone", "-q", source, folder)
    assert contents(folder) == set()
    assert terragraph.open(project="tmp").count() == 1


def test_a_save_in_a_parent_folder_does_not_pool_the_folders_under_it(tmp_path):
    say(tmp_path / "work", "Remember that we start at nine.")
    say(tmp_path / "work" / "one", "Remember that we use the client's plan.")
    (tmp_path / "work" / "two").mkdir()
    assert "we use the client's plan." not in contents(tmp_path / "work" / "two")


def test_a_folder_that_init_made_a_project_takes_what_is_saved_in_its_subfolders(tmp_path):
    (tmp_path / "work").mkdir()
    terragraph.open(folder=tmp_path / "work").init()
    say(tmp_path / "work" / "src", "Remember that herons nest here.")
    assert contents(tmp_path / "work") == {"herons nest here."}


def test_what_a_clone_forgot_does_not_return_from_an_export_after_it_parts(clones, tmp_path):
    with terragraph.open(folder=clones[0]) as memory:
        memory.export_to(tmp_path / "old.json")
        memory.forget(memory.list(search="zebrafish")[0].id)
    set_origin(clones[0], "parted")
    with terragraph.open(folder=clones[0]) as memory:
        assert memory.import_from(tmp_path / "old.json").forgotten == 1
    assert "a zebrafish" not in contents(clones[0])


def notes(folder):
    with terragraph.open(folder=folder) as memory:
        memory.list()
        return " ".join(memory.warnings())


def link_as_told(folder, notice):
    project = re.search(r"`terragraph context link (\w+)`", notice)[1]
    terragraph.open(folder=folder).contexts.link(project)


@pytest.mark.parametrize(
    ("is_opened_between", "cause"), [(True, "whose folder is gone"), (False, "earlier repository")]
)
def test_a_fresh_clone_with_a_new_origin_is_told_how_to_get_the_memories_back(
    tmp_path, is_opened_between, cause
):
    capture(one := new_repository(tmp_path / "one", STARTER), "mine")
    shutil.rmtree(one)
    new_repository(one, STARTER)
    if is_opened_between:
        contents(one)
    set_origin(one, "renamed")
    assert contents(one) == set()
    notice = notes(one)
    assert cause in notice
    link_as_told(one, notice)
    assert contents(one) == {"mine"}
    assert notes(one) == ""


def test_the_notice_waits_for_the_clone_that_left_and_is_given_once(clones):
    set_origin(clones[1], "other")
    assert notes(clones[0]) == ""
    assert "1 memory of other clones stayed" in notes(clones[1])
    assert notes(clones[1]) == ""


def test_the_doctor_reports_a_project_that_has_memories_and_no_folder(tmp_path):
    capture(one := new_repository(tmp_path / "one", STARTER), "mine")
    assert terragraph.open().doctor().findings == ()
    shutil.rmtree(one)
    (finding,) = terragraph.open().doctor().findings
    link_as_told(two := new_repository(tmp_path / "two"), finding.problem)
    assert contents(two) == {"mine"}
    assert terragraph.open().doctor().findings == ()


def test_a_persons_save_keeps_the_subfolders_in_a_plain_folders_project(tmp_path):
    say(tmp_path / "work", "Remember that we use pnpm.")
    capture(tmp_path / "work", "mine")
    say(sub := tmp_path / "work" / "sub", "Remember that owls hunt.")
    assert contents(sub) == contents(tmp_path / "work") == {"we use pnpm.", "mine", "owls hunt."}


def test_the_user_is_told_when_an_agents_save_splits_a_subfolder_off(tmp_path):
    say(tmp_path / "work", "Remember that we use pnpm.")
    (sub := tmp_path / "work" / "sub").mkdir()
    conversation = terragraph.open(folder=sub).conversation("two")
    replies = [conversation.prompt(each) for each in ("Remember that owls hunt.", "Go on.")]
    link_as_told(sub, " ".join(each.notice for each in replies))
    assert "we use pnpm." in contents(sub)


def authored_terms(folder):
    concepts = terragraph.open(folder=folder).roles.concepts()
    return {term for each in concepts if each.kind == "authored" for term in each.synonyms}


def test_both_clones_keep_what_no_clone_is_known_to_have_saved(clones, tmp_path):
    terragraph.open(project="one").capture("from outside")
    (record,) = (tmp_path / "home").rglob("project.json")
    (record.parent / "authored/default").mkdir(parents=True)
    (record.parent / "authored/default/heron.md").write_text("# Heron\nsynonyms:: egret\n")
    set_origin(clones[0], "other")
    assert contents(clones[0]) == {"a zebrafish", "from outside"}
    assert contents(clones[1]) == {"a quokka", "from outside"}
    assert [authored_terms(clone) for clone in clones] == [{"egret"}] * 2


def test_a_later_clone_of_the_starter_gets_nothing_that_a_deleted_one_had(tmp_path):
    capture(one := new_repository(tmp_path / "one", STARTER), "mine")
    terragraph.open(project="one").capture("from outside")
    shutil.rmtree(one)
    contents(two := new_repository(tmp_path / "two", STARTER))
    set_origin(two, "two")
    assert contents(two) == set()


def test_terms_of_one_concept_go_with_the_clone_in_which_each_was_taught(clones):
    for clone, term in zip(clones, ("acmecorp", "globex"), strict=True):
        terragraph.open(folder=clone).roles.teach("default", "Customer", [term])
    set_origin(clones[1], "other")
    assert [authored_terms(clone) for clone in clones] == [{"acmecorp"}, {"globex"}]
