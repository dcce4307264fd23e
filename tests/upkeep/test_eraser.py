"""A forgotten memory's words leave everything that held them."""

from pathlib import Path

import pytest
from conftest import (
    all_bytes,
    commit_all,
    git,
    texts,
)

import terragraph
from terragraph.disk.files import replacing


@pytest.mark.parametrize("language", ["english", "french"])
def test_forgetting_erases_the_words_from_every_file(
    memory, add, root, log_file, tmp_path, language
):
    add(*({"content": f"filler number{n} about a shared pond"} for n in range(400)))
    memory.roles.learn("birds", follow=True, language=language)
    saved = memory.save(
        "zqalpha pond zqbeta_zqgamma",
        title="zqtitle",
        role="birds",
        concepts=["Zqname: zqterm"],
        source="auto",
    ).memory
    memory.amend(saved.id, "zqdelta pond\nzqsecond line", pinned=True, details={"k": "zqdetail"})
    assert memory.retrieve("zqdelta zqterm", "birds")
    memory.emit(tmp_path / "MEMORY.md")
    (tmp_path / "MEMORY.md").write_text((tmp_path / "MEMORY.md").read_text() + "- an edit\n")
    memory.emit(tmp_path / "MEMORY.md")
    log_file.write_bytes(
        log_file.read_bytes() + f'{{"memory":"{saved.id}","fields":{{"content":"zqtorn'.encode()
    )
    memory.capture("after the torn line")
    with terragraph.open(root) as other_process:
        assert other_process.count() == 402
        memory.forget(saved.id)
        words = b"zqalph zqbet zqgam zqtit zqnam zqterm zqdelt zqsec zqdet zqtorn".split()
        assert [word for word in words if word in all_bytes(tmp_path).lower()] == []
        assert other_process.count() == 401
        assert other_process.retrieve("zqdelta", "birds").reason == "no_concept"
    assert len(memory.retrieve("pond", "birds", 1000)) == 400
    assert memory.doctor().findings == ()
    with pytest.raises(terragraph.MemoryNotFoundError, match="was forgotten"):
        memory.show(saved.id)


def test_forgetting_keeps_a_learned_word_that_another_memory_has(memory, root):
    memory.init()
    first = memory.save("Zqvalidate the heron.").memory
    memory.save("Zqvalidation matters.")
    memory.forget(first.id)
    assert texts(memory.retrieve("zqvalidation")) == ["Zqvalidation matters."]
    assert b"zqvalidate" not in all_bytes(root).lower()
    memory.capture("The heron is back.")
    assert texts(memory.retrieve("heron")) == ["The heron is back."]


def test_forgetting_the_only_memory_on_an_edge_removes_the_edge(memory, make_role):
    role = make_role(ant="", bee="")
    joining = memory.capture("ant bee")
    memory.capture("ant")
    assert memory.roles.graph(role).has_edge("ant", "bee")
    memory.forget(joining.id)
    assert not memory.roles.graph(role).has_edge("ant", "bee")


def test_a_forgotten_commit_leaves_the_session_note_and_does_not_return(app, tmp_path):
    conversation = app.conversation("one")
    conversation.prompt("Tidy the build scripts please.")
    git(".", "commit", "-q", "--allow-empty", "-m", "Drop the zebrafish account")
    conversation.command_ended("git commit")
    conversation.turn_ended()
    app.forget(app.retrieve("zebrafish", item_type="WorkflowEvent")[0].memory.id)
    for each in (conversation, app.conversation("two")):
        each.command_ended("git commit")
        each.end()
    assert b"zebrafish" not in all_bytes(tmp_path / "home")
    assert "Goal: Tidy the build" in app.list(item_type="Session")[0].content


def test_forget_reaches_waiting_turns_and_the_drafts_of_killed_writers(app, tmp_path):
    app.conversation("one").prompt(
        "Remember that the zebrafish is ours.\nAlways write tests first."
    )
    home = Path(app.data_folder)
    for folder in (home / "evolution", home / "hooks", next(home.rglob("learned")), Path.cwd()):
        folder.mkdir(exist_ok=True)
        (folder / ".file.0123abcd.draft").write_text("the zebrafish is ours.")
    with replacing(str(home / "being-written")) as draft:
        draft.write(b"whole")
        draft.flush()
        app.forget(app.retrieve("zebrafish")[0].memory.id)
    assert b"zebrafish" not in all_bytes(tmp_path)
    assert (home / "being-written").read_text() == "whole"
    app.conversation("one").end()
    assert app.list(status="proposed")[0].content == "Always write tests first."


def test_text_that_a_merge_puts_under_a_tombstone_is_purged_by_the_next_write(app, tmp_path):
    saved = app.capture("first wording", context="repo")
    commit_all(".")
    git(".", "checkout", "-q", "-b", "edit")
    app.amend(saved.id, "zebrafish wording")
    assert app.retrieve("zebrafish")
    commit_all(".")
    git(".", "checkout", "-q", "main")
    forgotten = app.forget(saved.id)
    assert forgotten.in_git_history
    assert "history" in forgotten.warnings[0]
    commit_all(".")
    git(".", "merge", "-q", "--no-edit", "edit")
    assert app.list() == ()
    app.capture("another", context="repo")
    assert b"zebrafish" not in all_bytes(tmp_path / "app" / ".terragraph") + all_bytes(
        tmp_path / "home"
    )
    assert not app.forget(app.capture("never committed", context="repo").id).in_git_history


def test_a_teammates_forget_reaches_my_learned_words_and_briefings(app, tmp_path, monkeypatch):
    saved = app.save("The quokka lesson.", context="repo").memory
    app.capture("Another lesson.", context="repo")
    app.emit()
    app.emit(tmp_path / "mine.md")
    commit_all(".")
    git(tmp_path, "clone", "-q", "app", "clone")
    monkeypatch.setenv("HOME", str(tmp_path / "teammate"))
    terragraph.open(folder=tmp_path / "clone").forget(saved.id)
    commit_all(tmp_path / "clone")
    git(".", "pull", "-q", tmp_path / "clone")
    assert app.retrieve("quokka").reason == "no_concept"
    assert app.retrieve("lesson")
    briefings = (tmp_path / "mine.md").read_bytes() + (tmp_path / "app/MEMORY.md").read_bytes()
    assert b"quokka" not in all_bytes(tmp_path / "home") + briefings
