import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from terragraph.thesaurus.matcher import Match, Matcher, key_of
from terragraph.thesaurus.stems import root_of
from terragraph.thesaurus.text import tokeniser_for

ENGLISH = tokeniser_for("english")
PIECES = [
    "a",
    "ab",
    "test",
    "tests",
    "tester",
    " ",
    " ",
    "-",
    "--",
    "_",
    ".",
    "C++",
    "~",
    "*",
    "数",
    "é",
    "\n",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def is_found(term, text, tokeniser=ENGLISH):
    return bool(Matcher([key_of(tokeniser.tokens(term))]).matches(tokeniser.tokens(text)))


@given(st.lists(st.tuples(TEXTS.map(lambda text: text[:8]), st.booleans()), max_size=6), TEXTS)
def test_the_matcher_agrees_with_comparing_at_every_position(terms, text):
    tokens, expected, keys = ENGLISH.tokens(text), set(), set()
    for term, derived in terms:
        if not (wanted := ENGLISH.tokens(term)):
            continue
        keys.add(key := key_of(wanted, with_derived_words=derived))
        reduce = root_of if derived and len(wanted) == 1 else str
        for start in range(len(tokens)):
            if list(map(reduce, tokens[start : start + len(wanted)])) == list(map(reduce, wanted)):
                expected.add(Match(start, start + len(wanted), key))
    assert sorted(Matcher(keys).matches(tokens)) == sorted(expected)


@given(st.one_of(st.text(), TEXTS))
def test_every_token_has_a_place_and_unicode_forms_read_alike(text):
    tokens, places = ENGLISH.tokens(text), ENGLISH.spans(text)
    assert len(tokens) == len(places)
    assert all(0 <= start < end <= len(text) for start, end in places)
    assert not any(" " in token for token in tokens)
    composed = unicodedata.normalize("NFC", text)
    words = [
        [t for t in ENGLISH.tokens(form) if t[0].isalnum()]
        for form in (composed, unicodedata.normalize("NFD", text))
    ]
    assert words[0] == words[1]


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("validate brief", "VALIDATING Briefs"),
        ("validate brief", "run validate-brief.py"),
        ("validate brief", "validate_brief()"),
        ("validate brief", "validate\r\n   brief"),
        ("validate brief", "validate **brief**"),
        ("--check", "pass `--check`."),
        ("check", "pass --check"),
        ("C++", "in C++17, please"),
        ("brief.md", "see docs/brief.md."),
        ("tokio::spawn", "call tokio::spawn(task)"),
        ("#[tokio::main]", "add #[tokio::main] above"),
        ("op://", "op://vault/item"),
        ("café", "CAFE\u0301"),
        ("café", "the cafe"),
        ("straße", "STRASSE"),
        ("file", "ﬁles"),
        ("install", "installed"),
        ("dependency", "dependencies"),
        ("run", "we ran it"),
        ("PR", "two PRs"),
        ("user", "the user’s"),
        ("数据库", "我们的数据库很大"),
        ("pnpm", "我们用pnpm安装"),
        ("база данных", "в базе данных"),
        ("데이터", "데이터를"),
    ],
)
def test_a_term_matches(term, text):
    assert is_found(term, text)


@pytest.mark.parametrize(
    ("term", "text"),
    [
        ("CI", "a specific decision"),
        ("grant", "a fragrant immigrant"),
        ("--check", "check it"),
        ("--check", "- check it"),
        ("-c", "--c"),
        ("C", "C++ and C#"),
        ("C++", "C"),
        ("brief.md", "the brief. MD said so"),
        (".net", "the net"),
        ("container", "it contains"),
        ("organ", "organization"),
        ("iOS", "IO"),
        ("validate brief", "validate. Brief"),
    ],
)
def test_a_term_does_not_match(term, text):
    assert not is_found(term, text)


def test_a_language_brings_its_own_inflections():
    assert is_found("cheval", "les chevaux", tokeniser_for("french"))
    assert not is_found("cheval", "les chevaux")
