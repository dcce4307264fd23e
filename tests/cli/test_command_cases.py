"""Commands and options, by what they print and what they leave in the store."""

import os
import subprocess

import pytest
from conftest import PROGRAM, new_repository, write_rows


def test_verify_records_the_day_that_it_prints(cli, memory):
    saved = memory.capture("We use pnpm.")
    reply = cli("memory", "verify", saved.id)
    assert memory.show(saved.id).verified is not None
    assert reply.out.startswith(f"Verified {saved.id} on {memory.show(saved.id).verified}.\n")


def test_reinforce_counts_days_and_not_calls(cli, memory, days_pass):
    saved = memory.capture("We use pnpm.")
    cli("memory", "reinforce", saved.id)
    days_pass(2)
    cli("memory", "reinforce", saved.id)
    assert f"{saved.id} is reinforced on 2 days." in cli("memory", "reinforce", saved.id).out


def test_move_replies_in_json_with_each_memory(app, run):
    ids = [app.capture(text).id for text in ("One.", "Two.")]
    items = run("--json", "memory", "move", *ids, "--to", "global").json["items"]
    assert [(item["memory_id"], item["context"]) for item in items] == [(i, "global") for i in ids]


def test_one_new_text_is_not_given_to_two_proposals(cli, memory):
    one, two = (memory.capture(text, status="proposed", source="auto").id for text in "ab")
    assert cli("memory", "review", "--accept", one, "--accept", two, "--content", "c").code == 2
    assert {each.content for each in memory.list(status="proposed")} == {"a", "b"}


def test_a_markdown_export_goes_to_the_output_and_its_notes_do_not(cli, memory):
    memory.capture("We use pnpm.")
    reply = cli("memory", "export", "--format", "markdown")
    assert reply.out == memory.export("markdown")
    assert "terragraph backup" in reply.err


def test_a_markdown_export_is_wrapped_for_a_caller_that_wants_json(cli, memory):
    memory.capture("We use pnpm.")
    reply = cli("--robot", "memory", "export", "--format", "markdown")
    assert reply.json["content"] == memory.export("markdown")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="There is no device that is full")
def test_an_export_that_cannot_be_written_out_fails(memory, root):
    memory.capture("We use pnpm.")
    with open("/dev/full", "wb") as full:
        command = [*PROGRAM, "--data", root, "memory", "export"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: Cannot write the output: No space left on device.\n"


def test_a_list_says_how_to_see_the_rest(cli, add):
    add(*({"content": f"Note {number}."} for number in range(5)))
    reply = cli("memory", "list", "--limit", 2, "--offset", 1)
    assert reply.out.endswith("2 more. See them with --offset 3.\n")


def test_a_brief_list_in_json_shortens_the_text(cli, memory):
    saved = memory.capture("We use pnpm. " * 100, title="Packages")
    (item,) = cli("--json", "memory", "list", "--brief").json["items"]
    assert (item["id"], item["topic"]) == (saved.id, "Packages")
    assert saved.content not in item.values()


def test_capturing_a_files_name_points_to_the_option_that_reads_it(cli, tmp_path):
    (tmp_path / "note.md").write_text("We use pnpm.")
    assert "--file saves its text" in cli("memory", "capture", "note.md").err


def test_teaching_known_terms_again_changes_nothing(cli, memory):
    cli("role", "teach", "birds", "Heron", "wader")
    assert cli("role", "teach", "birds", "Heron", "wader").out == "Heron already has those terms.\n"
    assert [each.synonyms for each in memory.roles.concepts("birds")] == [("wader",)]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([], "has no questions"),
        ([{"expected_ids": []}], 'line 1: A question needs a "query"'),
        ([{"query": "pnpm", "expected": ["a"]}], "line 1: This question has 'expected' but no"),
    ],
)
def test_faulty_questions_never_meet_a_threshold(cli, tmp_path, rows, reason):
    reply = cli("eval", write_rows(tmp_path / "questions.jsonl", rows), "--threshold", 0)
    assert reply.code == 1
    assert reason in reply.err


def test_init_writes_no_shared_files_through_a_link(run, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(new_repository(tmp_path / "app"))
    os.symlink(elsewhere, ".terragraph")
    reply = run("init", "--repo")
    assert reply.code == 1
    assert "link" in reply.err
    assert list(elsewhere.iterdir()) == []


def test_init_shares_nothing_outside_a_repository(run, tmp_path, monkeypatch):
    (plain := tmp_path / "plain").mkdir()
    monkeypatch.chdir(plain)
    reply = run("init", "--repo")
    assert reply.code == 1
    assert "not a git repository" in reply.err
    assert list(plain.iterdir()) == []


@pytest.mark.parametrize("rejected", ["live", "proposal"])
def test_a_review_with_a_mistaken_id_changes_nothing(cli, memory, rejected):
    ids = {
        "proposal": memory.capture("Perhaps.", status="proposed", source="auto").id,
        "live": memory.capture("Surely.").id,
    }
    before = memory.list()
    assert cli("memory", "review", "--accept", ids["proposal"], "--reject", ids[rejected]).code
    assert memory.list() == before


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_output_is_an_error_and_no_traceback(process, memory, options):
    memory.capture("We use pnpm.")
    reply = process("memory", "list", *options, preexec_fn=lambda: os.close(1))
    assert (reply.code, reply.err) == (1, "Error: Cannot write the output: Bad file descriptor.\n")


def test_the_help_lists_the_everyday_commands_first(cli):
    rows = cli("memory", "--help").out.partition("Commands:\n")[2].splitlines()
    assert " ".join(row.split()[0] for row in rows[:6]) == "capture show list retrieve apply amend"
