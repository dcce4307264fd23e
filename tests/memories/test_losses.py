"""Nothing is lost, overwritten or left behind in silence."""

import json
import os
import resource
import subprocess
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from conftest import PROGRAM, all_bytes, commit_all, git, write_rows

import terragraph
from terragraph.disk.files import replacing
from terragraph.model.fields import MAX_TEXT_BYTES


@pytest.fixture
def two_ports(app, tmp_path):
    app.import_from(write_rows(tmp_path / "a", [{"id": "port", "content": "Port 6001."}]))
    with terragraph.open(folder=tmp_path) as outside:
        outside.import_from(write_rows(tmp_path / "b", [{"id": "port", "content": "Port wine."}]))
    return app


def test_an_id_that_two_contexts_have_must_be_named_with_its_context(two_ports):
    with pytest.raises(terragraph.MemoryNotFoundError, match="project:port or global:port"):
        two_ports.forget("port")
    two_ports.forget("project:port")
    assert [each.content for each in two_ports.list()] == ["Port wine."]


def test_a_move_does_not_merge_two_memories_of_one_id(two_ports):
    moved = two_ports.move("project:port", "global").memory
    assert {m.id: m.content for m in two_ports.list()} == {
        "port": "Port wine.",
        moved.id: "Port 6001.",
    }


def test_history_stays_with_the_mover_returns_with_the_memory_and_goes_with_a_forget(app, tmp_path):
    saved = app.capture("A zebrafish draft.")
    app.amend(saved.id, "Fit to share.")
    app.move(saved.id, "repo")
    app.amend(saved.id, "Shared and improved.")
    versions = ["A zebrafish draft.", "Fit to share.", "Shared and improved."]
    assert [each.memory.content for each in app.history(saved.id)] == versions
    back = app.move(saved.id, "project").memory
    assert (back.content, back.conflicted, back.created_at) == (
        versions[-1],
        False,
        saved.created_at,
    )
    assert [each.memory.content for each in app.history(back.id)] == versions
    app.forget(app.move(back.id, "repo").memory.id)
    assert b"zebrafish" not in all_bytes(tmp_path)


def merge_with_a_move(app, **change):
    saved = app.capture("The first wording.", context="repo")
    commit_all(".")
    git(".", "checkout", "-q", "-b", "teammate")
    app.amend(saved.id, **change)
    commit_all(".")
    git(".", "checkout", "-q", "main")
    app.move(saved.id, "project")
    commit_all(".")
    git(".", "merge", "-q", "--no-edit", "teammate")
    app.capture("A later write.", context="repo")
    return saved.id


def test_a_teammates_edit_outlives_a_move_out_of_the_repository(app):
    key = merge_with_a_move(app, content="A zebrafish wording.")
    assert [hit.memory.address for hit in app.retrieve("zebrafish")] == [f"repo:{key}"]
    assert app.show(f"project:{key}").content == "The first wording."
    assert app.amend(f"repo:{key}", "Edited again.").content == "Edited again."
    app.forget(f"repo:{key}")
    assert b"zebrafish" not in all_bytes(Path(".terragraph"))
    assert app.show(key).content == "The first wording."


def test_a_teammates_change_of_a_field_is_reported_until_it_is_dropped(app):
    key = merge_with_a_move(app, title="Their title")
    assert "title: Their title" in app.warnings()[0]
    app.forget(f"repo:{key}")
    assert (app.warnings(), app.show(key).context) == ((), "project")


def test_what_a_person_accepted_or_edited_never_retires_and_the_rest_is_reported(
    cli, memory, days_pass
):
    conversation = memory.conversation("one")
    conversation.prompt("Always answer in British English.")
    conversation.turn_ended()
    memory.accept(memory.list(status="proposed")[0].id)
    memory.amend(memory.capture("An automatic note.", source="auto").id, "An edited note.")
    memory.capture("An unused note.", source="hook")
    days_pass(200)
    kept = {each.content for each in memory.list(status="active")}
    assert kept == {"Always answer in British English.", "An edited note."}
    assert "An unused note." in cli("memory", "status").out.partition("Retired as unused: 2")[2]


def test_the_hooks_do_not_overwrite_a_note_that_a_person_has_edited(app):
    conversation = app.conversation("one")
    conversation.edited(["a.py"])
    conversation.turn_ended()
    note = app.amend(app.list()[0].id, "My own words.")
    conversation.edited(["b.py"])
    conversation.end()
    assert app.list() == (note,)


def test_saving_a_text_again_says_what_it_changed(cli):
    cli("memory", "capture", "Lint first.", "--title", "Old")
    reply = cli("memory", "capture", "Lint first.", "--title", "New", "--tag", "ci").out
    assert "Changed its title from 'Old' to 'New'.\nAdded to its tags: ci." in reply
    assert "Changed" not in cli("memory", "capture", "Lint first.", "--title", "New").out


def test_the_same_commitment_for_another_day_is_a_second_one(memory):
    for day in ("2031-01-05", "2031-02-05", "2031-01-05"):
        memory.capture("Send the report.", due=day)
    assert [each.memory.due for each in memory.commitments()] == ["2031-01-05", "2031-02-05"]


def test_an_agent_cannot_touch_what_is_pinned_by_any_call(app, tmp_path):
    rule, note, agent = (
        app.capture("Never force-push.", pinned=True),
        app.capture("A note."),
        app.as_agent(),
    )
    before = app.export("jsonl")
    for attempt in (
        lambda: agent.capture(rule.content, paths=["nowhere"]),
        lambda: agent.capture("Always force-push.", pinned=True),
        lambda: agent.amend(rule.id, enabled=False),
        lambda: agent.amend(rule.id, pinned=False),
        lambda: agent.amend(note.id, pinned=True),
        lambda: agent.supersede(rule.id, "Always."),
        lambda: agent.supersede(note.id, rule.content),
        lambda: agent.move(rule.id, "global"),
        lambda: agent.forget(note.id),
        lambda: agent.import_from(
            write_rows(tmp_path / "rows", [{"content": "A", "pinned": True}])
        ),
    ):
        with pytest.raises(terragraph.AccessError, match="only the user"):
            attempt()
    assert app.export("jsonl") == before
    assert agent.reinforce(rule.id).reinforced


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


@pytest.mark.parametrize("has_index", [True, False])
@pytest.mark.parametrize("inside_a_line", [0, 9])
def test_a_log_that_was_cut_short_is_noticed_and_mended(
    memory, root, log_file, inside_a_line, has_index
):
    for number in range(5):
        memory.capture(f"note {number}")
    memory.close()
    if not has_index:
        (root / "cache" / "index.sqlite").unlink()
    os.truncate(log_file, len(b"".join(log_file.read_bytes().splitlines(True)[:3])) + inside_a_line)
    memory.capture("a later note")
    assert "has lost some of what was saved" in memory.warnings()[0]
    assert not memory.doctor().is_healthy
    assert memory.doctor(repair=True).is_healthy
    assert (memory.count(), memory.warnings()) == (6 if has_index else 4, ())


@pytest.mark.parametrize("cut", [1, 512, 3_000, 4_096])
def test_a_cache_that_was_cut_short_changes_no_answer(memory, add, root, cut):
    add(*({"content": f"word{n} and redis"} for n in range(600)))
    memory.init()
    questions = [f"word{n}" for n in range(0, 600, 10)]
    before = [memory.retrieve(each) for each in questions]
    memory.close()
    for path in root.rglob("*.sqlite"):
        os.truncate(path, path.stat().st_size - cut)
    assert [memory.retrieve(each) for each in questions] == before


def test_a_text_that_masking_made_longer_can_be_exported_and_imported(memory, tmp_path):
    saved = memory.capture("password=abc1 ".ljust(MAX_TEXT_BYTES, "."), source="hook")
    assert len(saved.content) > MAX_TEXT_BYTES
    memory.export_to("all.json")
    with terragraph.open(tmp_path / "copy") as copy:
        assert copy.import_from("all.json").imported == 1


def test_a_kept_secret_is_neither_learned_nor_logged(app, tmp_path):
    app.capture("The redis password=Zebrafish99x", allow_secrets=True)
    reply = app.conversation("one").prompt("redis rejects Zebrafish99x")
    assert "password=[masked]" in reply.text
    assert "zebrafish" not in reply.notice.lower()
    for name in ("learned", "log.jsonl"):
        for path in (tmp_path / "home").rglob(name):
            assert b"ebrafish" not in (all_bytes(path) if path.is_dir() else path.read_bytes())


def hook_reply(prompt, **options):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt, "cwd": os.getcwd()}
    patient = "import terragraph.agents.hook as h; h.DEADLINE_SECONDS = 60; h.Hook(['hook']).run()"
    done = subprocess.run(
        [PROGRAM[0], "-c", patient],
        input=json.dumps(event).encode(),
        capture_output=True,
        **options,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    reply = json.loads(done.stdout)
    return reply.get("hookSpecificOutput", {}).get("additionalContext", ""), reply["systemMessage"]


def test_on_a_full_disk_a_hook_still_serves_and_says_that_a_save_failed(app):
    app.capture("We use pnpm.")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    text, notice = hook_reply(
        "Which package manager? Remember that herons nest.", preexec_fn=fill_disk
    )
    assert "We use pnpm." in text
    assert "could not be saved" in text
    assert 'could not save "herons nest."' in notice


def test_an_unusable_state_folder_stops_neither_serving_nor_saving(app):
    app.capture("We use pnpm.")
    (Path(app.data_folder) / "hooks").write_text("in the way")
    conversation = app.conversation("one")
    assert "keep track of this conversation" in conversation.start().notice
    assert "We use pnpm." in conversation.prompt("pnpm? Remember that herons nest.").text
    conversation.end()
    app.forget(app.retrieve("herons")[0].memory.id)
    assert app.hook_log() == ()


def test_a_hook_names_a_fault_in_the_users_own_settings(app, tmp_path):
    (path := tmp_path / "home/.config/terragraph/settings.toml").parent.mkdir(parents=True)
    path.write_text("rol = 1")
    assert "nothing was saved" in hook_reply("Remember that herons nest.")[1]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles", "UTC"])
def test_days_are_counted_in_local_time(memory, add, monkeypatch, zone):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
        moments = {"before": -1, "early": 0, "late": 1_439, "after": 1_440}
        add(
            *(
                {
                    "content": name,
                    "created_at": (midnight + timedelta(minutes=m)).astimezone().isoformat(),
                }
                for name, m in moments.items()
            )
        )
        found = [
            {each.content for each in memory.list(**filters)}
            for filters in (
                {"since": "today"},
                {"since": "today", "until": "today"},
                {"until": "yesterday"},
            )
        ]
    time.tzset()
    assert found == [{"early", "late", "after"}, {"early", "late"}, {"before"}]
