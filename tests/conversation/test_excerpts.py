"""Which passages a prompt is given."""

import pytest
from conftest import write_user_settings

import terragraph

SECTIONS = {
    "Database": "Postgres migrations must be reversible, and are reviewed by the data team.",
    "Kitchen": "The coffee machine is descaled on Fridays, and the milk is in the small fridge.",
    "Travel": "Book train tickets through the agency, and keep every hotel receipt for a year.",
    "Garden": "The roses by the gate are pruned in March, and the lawn is mown once a fortnight.",
    "Visitors": "Guests sign in at reception, wear a badge, and are met by whoever invited them.",
    "Parking": "Bicycles go in the basement rack, and cars need a permit from the landlord.",
}
HANDBOOK = "# Handbook\n\n" + "".join(f"## {h}\n\n{text}\n\n" for h, text in SECTIONS.items())
MIGRATIONS = "Must Postgres migrations be reversible?"
COFFEE = "When is the coffee machine descaled?"
LOCK_DIFF = "diff --git a/yarn.lock b/yarn.lock\n--- a/yarn.lock\n+++ b/yarn.lock\n" + "".join(
    f'@@ -{n},7 +{n},8 @@\n "pkg-{n}@^7.0.2":\n-  version "7.0.{n}"\n+  version "8.1.{n}"\n'
    for n in range(40)
)


def sections_in(text):
    return [heading for heading, section in SECTIONS.items() if section in text]


def test_a_whole_passage_comes_with_its_headings_and_a_pointer(memory):
    memory.capture(HANDBOOK)
    text = memory.apply(COFFEE).text
    assert sections_in(text) == ["Kitchen"]
    assert "# Handbook\n" in text
    assert f"## Kitchen\n\n{SECTIONS['Kitchen']}\n" in text
    assert 'cut="1 of 6, see `show`"' in text


def test_a_part_of_a_code_block_keeps_its_fences(memory):
    lines = [f"run_step --number {n} --quietly" for n in range(90)]
    lines[45] = "descale_coffee_machine --weekly"
    memory.capture("\n".join(["~~~sh", *lines, "~~~", "", SECTIONS["Garden"]]))
    body = memory.apply("How is the coffee machine descaled?").text.splitlines()[3:-2]
    assert lines[45] in body
    assert lines[0] not in body
    assert (body[0], body[-1]) == ("~~~", "~~~")


def test_a_conversation_gets_each_passage_once(app):
    app.capture(HANDBOOK)
    talk = app.conversation("one")
    given = [sections_in(talk.prompt(each).text) for each in (MIGRATIONS, COFFEE, MIGRATIONS)]
    assert given == [["Database"], ["Kitchen"], []]


def test_repeats_take_one_slot(memory, add):
    add(*({"id": f"m{n}", "content": SECTIONS["Database"] + "!" * n} for n in range(3)))
    assert memory.count() == 3
    assert len(memory.apply(MIGRATIONS).hits) == 1


def test_memories_that_differ_in_a_port_are_both_given(memory):
    for port in (5433, 6544):
        memory.capture(f"The staging database of the billing service listens on port {port}.")
    assert len(memory.apply("Which port does the staging database listen on?").hits) == 2


def test_a_credential_that_runs_across_passages_is_masked(memory, make_role):
    role, line = make_role(heron=""), "Zm9vYmFy" * 8
    body = f"{line}\n" * 30
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{body}-----END RSA PRIVATE KEY-----"
    memory.capture(f"{HANDBOOK}{key} opens the heron cage.", allow_secrets=True)
    for text in (memory.apply("heron cage", each).text for each in (role, None)):
        assert "[masked] opens the heron cage." in text
        assert "Zm9v" not in text


@pytest.mark.parametrize("budget", [1_000, 1_500, 3_000])
def test_the_budget_is_kept(memory, budget):
    for port in range(6000, 6012):
        memory.capture(f"Postgres migrations on port {port} must be reversible. {'é ' * 150}")
    assert 0 < memory.apply(MIGRATIONS, budget=budget).injected_bytes <= budget


@pytest.mark.parametrize("layout", ["{typed}\n```\n{diff}```", "```\n{diff}```\n{typed}"])
def test_typed_text_outweighs_a_fenced_diff(memory, layout):
    for note in (*SECTIONS.values(), "Rooms 7, 0, 2, 8 and 1 are locked.", "Use version 7.0.2."):
        memory.capture(note)
    hits = memory.apply(layout.format(typed=COFFEE, diff=LOCK_DIFF)).hits
    assert hits[0].memory.content == SECTIONS["Kitchen"]
    assert not any("Rooms" in hit.memory.content for hit in hits)


def test_more_eagerness_answers_more_prompts(app, tmp_path):
    for note in SECTIONS.values():
        app.capture(note)
    subjects = "coffee tea flowers trains flights bikes trucks badges schemas cheese grass".split()
    forms = ("{}", "Tell me about {}.", "Write a long poem about {} for my sister's birthday.")
    prompts = [form.format(subject) for form in forms for subject in subjects]
    answered = []
    for level in ("low", "normal", "high"):
        write_user_settings(tmp_path / level, f'[inject]\neagerness = "{level}"')
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("XDG_CONFIG_HOME", str(tmp_path / level / "home" / ".config"))
            with terragraph.open() as handle:
                answered.append({prompt for prompt in prompts if handle.apply(prompt).hits})
    assert answered[0] < answered[1] < answered[2]


@pytest.mark.parametrize("layout", ["{typed}\n\n{diff}", "{diff}\n{typed}"])
def test_typed_text_outweighs_a_diff_with_no_fence(memory, layout):
    for note in (*SECTIONS.values(), "Rooms 7, 0, 2, 8 and 1 are locked.", "Use version 7.0.2."):
        memory.capture(note)
    hits = memory.apply(layout.format(typed=COFFEE, diff=LOCK_DIFF)).hits
    assert hits[0].memory.content == SECTIONS["Kitchen"]


@pytest.mark.parametrize(
    "other",
    [
        "Copy the data from production to staging.",
        "Never copy the data from staging to production.",
    ],
)
def test_a_memory_that_says_the_opposite_is_no_repeat(memory, other):
    memory.capture("Copy the data from staging to production.")
    memory.capture(other)
    assert len(memory.apply("copy the data between staging and production").hits) == 2


@pytest.mark.parametrize("prompt", ["continue", "ok continue", "wait", "lgtm"])
def test_a_word_that_only_moves_the_conversation_on_gets_nothing(memory, prompt):
    memory.capture("Wait for the build, and then continue with the release.")
    assert memory.apply(prompt).text == ""


def test_a_prompt_with_two_subjects_gets_a_note_on_each(memory):
    notes = {memory.capture(text).id for text in ("We use pnpm.", "Herons nest by the lake.")}
    hits = memory.apply("Which package manager? Tell me where herons nest.").hits
    assert {hit.memory.id for hit in hits} == notes


@pytest.mark.parametrize(
    "prompt",
    [
        f"Here is the log:\n2027-01-01 12:02 INFO hotel receipt booked\n{COFFEE}\nThanks",
        "Fix this:\n- descale the coffee machine\n- prune the roses by the gate",
    ],
)
def test_a_typed_line_counts_wherever_it_stands(memory, prompt):
    for note in SECTIONS.values():
        memory.capture(note)
    assert "Kitchen" in sections_in(memory.apply(prompt).text)


def test_a_diff_is_not_about_git(memory):
    for note in ("Never git push --force.", *SECTIONS.values()):
        memory.capture(note)
    diff = "diff --git a/pnpm-lock.yaml b/pnpm-lock.yaml\n@@ -1 +1 @@\n-  version: 7\n+  version: 8"
    assert memory.apply(diff).text == ""


def test_retrieve_prints_the_part_of_a_long_memory_that_answers(memory, cli):
    memory.capture(HANDBOOK + "\n\nThe walls are white and the floors are grey." * 50)
    assert sections_in(out := cli("memory", "retrieve", COFFEE).out) == ["Kitchen"]
    assert "passages; `show` has all]" in out
