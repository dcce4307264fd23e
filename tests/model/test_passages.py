from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terragraph.model.passages import passages_of

FILLER = "Herons nest in tall trees by the river. " * 13 + "That is all."
STARTS = ("", "", "# ", "## ", "### ", "- ", "  - ", "1. ", "| ", "> ")
LINES = st.builds(
    lambda start, words, count, end: start + " ".join([words] * count) + end,
    st.sampled_from(STARTS),
    st.sampled_from(["heron", "Storks fly south.", "café crème"]),
    st.sampled_from([1, 3, 20, 250]),
    st.sampled_from(["", ":", "."]),
)
TEXTS = st.builds(
    str.join,
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.lists(LINES | st.sampled_from(["", "```", "|---|---|"]), min_size=3, max_size=20),
)


def read(text):
    return [each.read_from(text) for each in passages_of(text)]


@given(TEXTS | st.text().map(lambda text: text * 60))
def test_passages_are_in_order_within_the_text_and_apart(text):
    edges = [0, *(at for each in passages_of(text) for at in each[:2]), len(text)]
    assert len(edges) > 2
    assert all(first <= second for first, second in pairwise(edges))


@given(TEXTS)
def test_no_cut_is_inside_a_word(text):
    cuts = {at for each in passages_of(text) for at in each[:2]} - {0, len(text)}
    assert [at for at in cuts if text[at - 1 : at + 1].isalnum()] == []


@given(TEXTS)
def test_only_headings_can_be_left_out(text):
    left = list(text)
    for passage in passages_of(text):
        for start, end in (*passage.leads, passage[:2]):
            left[start:end] = " " * (end - start)
    lines = filter(str.strip, "".join(left).splitlines())
    assert [line for line in lines if not line.startswith("#")] == []


def test_a_short_text_is_one_passage():
    assert read("# Birds\n\nHerons.\n\nStorks.") == ["# Birds\n\nHerons.\n\nStorks."]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_passage_has_its_own_headings(newline):
    text = f"# Birds\n\n## Herons\n\n{FILLER}\n\n## Storks\n\nThey fly.\n".replace("\n", newline)
    assert read(text) == [f"# Birds\n## Herons\n{FILLER}", "# Birds\n## Storks\nThey fly."]


def test_code_stays_whole_with_what_leads_into_it():
    code = "Run this.\n\n```sh\n# a comment\n\n- make\n```"
    assert read(f"{FILLER}\n\n{code}\n\nDone.") == [FILLER, code, "Done."]


def test_a_row_of_a_table_has_the_header():
    header = "| Bird | Nest |\n|---|---|"
    rows = ["| heron | tree |", "| stork | roof |"]
    assert read("\n".join([FILLER, "", header, *rows]))[1:] == [f"{header}\n{r}" for r in rows]


def test_an_item_has_the_introduction_of_its_list():
    text = f"{FILLER}\n\nNever do these:\n\n- push\n  - with force\n- rebase\n\nDone."
    assert read(text)[1:] == [
        "Never do these:\n- push\n  - with force",
        "Never do these:\n- rebase",
        "Done.",
    ]


ROOMS = "\n\n".join(f"Room {n} has chairs and a table by the window." for n in range(12))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Never run the commands below.\n\n- a\n- flush", "Never run the commands below.\n- flush"),
        (f"{'So it goes. ' * 20}Never do this:\n- a\n- flush", "Never do this:\n- flush"),
        ("Ports:\n\n| a |\n|---|\n| b |\n| flush |", "Ports:\n| a |\n|---|\n| flush |"),
        ("## Mail\n\nSend.\n\nOld\n---\nflush", "Old\n---\nflush"),
        ("# Real\n\n````\n```sh\n# comment\n```\n````\n\nflush", "# Real\nflush"),
    ],
)
def test_a_passage_has_what_gives_it_its_meaning(text, expected):
    text = f"{ROOMS}\n\n{text}"
    assert passages_of(text)[-1].read_from(text) == expected
