"""The slips that people make at the command line, and how it reads on a terminal."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAM, shown_on_terminal


def on_terminal(root, *arguments, typed="", **variables):
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    return shown_on_terminal(["--data", root, *arguments], typed, (24, 60), env=environment)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("retrieve", "`terragraph memory retrieve`"),
        ("search", "`terragraph memory retrieve`"),
        ("list", "`terragraph memory list`"),
        ("memory add", "`terragraph memory capture`"),
        ("memory captrue", "`terragraph memory capture`"),
        ("team ad", "`terragraph team add`"),
        ("add", "`terragraph memory capture`"),
        ("delete", "`terragraph memory forget`"),
        ("token delete", "`terragraph token revoke`"),
        ("user create", "`terragraph user add`"),
        ("role ls", "`terragraph role list`"),
        ("help", "`terragraph --help`"),
        ("memory capture We use tabs", "in quotes"),
    ],
)
def test_a_slip_is_pointed_to_what_was_meant(cli, typed, advice):
    reply = cli(*typed.split())
    assert reply.code == 2
    assert advice in reply.err


def test_the_global_options_work_anywhere(run, memory, root):
    memory.capture("pnpm")
    for words in ("memory --json list", "memory list --json", "memory retrieve pnpm --robot"):
        assert run(*words.split(), "--data", root).json["count"] == 1


def test_a_global_option_after_two_dashes_is_a_plain_word(run, memory, root):
    run("--data", root, "role", "teach", "flags", "Output", "-Wshadow", "--", "--json")
    assert memory.roles.concepts("flags")[0].synonyms == ("-Wshadow", "--json")
    assert run("memory", "retrieve", "--data", root, "--", "is", "--json", "on").code == 0


def test_the_short_help_option_is_not_taken_for_a_query(run):
    assert "Usage:" in run("memory", "retrieve", "-h").out


def test_a_global_option_may_stand_between_hook_and_log():
    assert b"entries" in subprocess.check_output([*PROGRAM, "hook", "--json", "log"], input=b"")


def test_silence_says_what_a_newcomer_should_do_next(cli):
    assert "Nothing is saved yet" in cli("memory", "retrieve", "weights").out
    cli("role", "learn", "--no-follow")
    cli("memory", "capture", "Pet weights are in grams.")
    assert "--follow" in cli("memory", "retrieve", "volcano").out
    cli("role", "learn", "--follow")
    assert "in grams" in cli("memory", "apply", "pet weights").out


def test_an_id_is_not_taken_for_the_replacements_text(cli, memory):
    old, new = (memory.capture(text).id for text in ("Port 1.", "Port 2."))
    assert "use --by" in cli("memory", "supersede", old, new[:8]).err
    assert memory.count() == 2


def test_an_id_is_not_taken_for_the_amended_text(cli, memory):
    old, new = (memory.capture(text).id for text in ("Port 1.", "Port 2."))
    assert "one memory at a time" in cli("memory", "amend", old, new, "--star").err


@pytest.fixture
def two_files():
    Path("A.md").write_text("".join(f"- Rule {n}.\n" for n in range(30)))
    Path("A.md.bak.md").write_text("- Keep me.\n")
    return "A.md", "A.md.bak.md"


def test_an_empty_provenance_is_refused_as_a_filter(cli):
    assert cli("memory", "list", "--provenance", "").code == 1


def test_one_missing_file_stops_the_import_of_all(cli, memory, two_files):
    assert cli("memory", "import", *two_files, "missing.md").code == 1
    assert not memory.count()


def test_several_files_are_imported_and_one_of_them_taken_out_again(cli, memory, two_files):
    assert "31 memories" in cli("memory", "import", *two_files).out
    ids = cli("memory", "list", "--provenance", "A.md", "--ids", "--since", "yesterday").out.split()
    assert cli("memory", "forget", *ids, "unknown").code == 1
    assert memory.count() == 31
    assert len(cli("memory", "forget", *ids, "--json").json["items"]) == 30
    assert [each.content for each in memory.list()] == ["Keep me."]


def test_one_secret_stops_the_sharing_of_several_memories(app, run):
    ids = [app.capture(text).id for text in ("One.", "Two.")]
    secret = app.capture("password=hunter2", allow_secrets=True).id
    assert secret in run("memory", "move", *ids, secret, "--to", "repo").err
    assert app.count(context="repo") == 0


def test_moving_several_memories_leaves_out_those_that_are_there(app, run):
    ids = [app.capture(text).id for text in ("One.", "Two.")]
    assert app.move(ids[0], "repo")
    assert run("memory", "move", *ids, "--to", "repo").out.count("to repo") == 1


def test_forgetting_several_memories_with_shared_ones_needs_a_yes(app, run):
    shared = [app.capture(text, context="repo").id for text in ("One.", "Two.")]
    assert "Add --yes" in run("memory", "forget", *shared, app.capture("Three.").id).err
    assert app.count() == 3


def test_a_terminal_gets_rows_that_fit(root, memory):
    saved = memory.capture("A long line \x1b[31m " + "word " * 30).id
    shown = on_terminal(root, "memory", "list")
    (row,) = re.sub(r"\x1b\[[02]m", "", shown).splitlines()
    assert "\x1b[2m" in shown
    assert "\x1b" not in row
    assert len(row) == 60
    assert row.startswith(f"{saved[:8]}  [")


def test_colour_can_be_turned_off(root, memory):
    memory.capture("A long line \x1b[31m " + "word " * 30)
    assert "\x1b" not in on_terminal(root, "memory", "list", NO_COLOR="1")


def test_a_pipe_gets_plain_whole_ids(cli, memory):
    saved = memory.capture("A long line \x1b[31m " + "word " * 30).id
    assert cli("memory", "list").out.startswith(saved)
    assert "\x1b" not in cli("memory", "list").out


def test_a_row_of_wide_characters_fits_too(root, memory):
    memory.capture("語" * 80)
    (row,) = on_terminal(root, "memory", "list", NO_COLOR="1").splitlines()
    assert 59 <= len(row) + row.count("語") <= 60


def test_forgetting_by_a_prefix_asks_on_a_terminal(root, memory):
    saved = memory.capture("Keep me?").id
    assert "Keep me?" in on_terminal(root, "memory", "forget", saved[0], typed="n\n")
    assert memory.count() == 1
    assert "Forgot" in on_terminal(root, "memory", "forget", saved[0], typed="y\n")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("mem", "memory"),
        ("memory ret", "retrieve"),
        ("memory capture --typ", "--type"),
        ("memory capture --type dec", "decision"),
        ("memory show m", "m1"),
        ("memory retrieve --role Bri", "Brief-Reviewer"),
        ("memory list --context i", "isolated"),
        ("memory import AG", "-o default"),
    ],
)
def test_bash_completes(root, add, typed, offered):
    add({"id": "m1", "content": "One."})
    script = f"""
        eval "$(terragraph completion bash)"
        compopt() {{ echo "$@"; }}
        COMP_WORDS=(terragraph --data {root} {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _terragraph_completion terragraph; echo "${{COMPREPLY[@]}}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(["bash", "-c", script], env={**os.environ, "PATH": path})
    assert printed.decode().strip() == offered
