"""Asking under `default`, which extends `english`."""

import pytest
from conftest import ids, texts

PUPPY = "Our puppy sleeps in the kitchen."
NOTES = (
    PUPPY,
    "Errors are tracked in Honeybadger.",
    "Alice is allergic to peanuts.",
    "getShippingRate throws on empty baskets.",
    "Release v1.2.3 broke uploads.",
    "Release v1.3.2 fixed uploads.",
    "Invoices are paid monthly.",
)
EXTENDS = {"role.toml": 'extends = ["english"]'}


@pytest.fixture
def notes(memory, add):
    add(*({"content": note} for note in NOTES))
    return memory


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("where do errors get tracked?", NOTES[1]),
        ("any allergies?", NOTES[2]),
        ("shipping rate", NOTES[3]),
        ("v1.2.3", NOTES[4]),
        ("dog", PUPPY),
    ],
)
def test_a_note_is_found_in_other_words(notes, query, expected):
    best, *others = notes.retrieve(query)
    assert best.memory.content == expected
    assert all(other.score < best.score for other in others)


def test_another_subject_gets_silence(notes):
    assert notes.retrieve("When did the Roman empire conquer Gaul?") == []


def test_only_a_role_that_extends_english_associates(notes, make_role):
    make_role("strict", puppy="")
    make_role("wide", files=EXTENDS)
    assert notes.retrieve("dog", "strict").reason == "no_concept"
    assert notes.retrieve("kitchen", "strict").reason == "no_concept"
    assert texts(notes.retrieve("dog", "wide")) == [PUPPY]


def test_an_association_explains_itself(notes, cli):
    assert 'you said "dog", it says "puppy"' in cli("memory", "retrieve", "dog", "--explain").out


def test_a_typo_is_mended_and_reported(notes, cli):
    answer = notes.retrieve("honeybagder")
    assert texts(answer)[0] == NOTES[1]
    assert answer.typos == (("honeybagder", "honeybadger"),)
    assert 'Read "kitchne" as "kitchen".' in cli("memory", "retrieve", "kitchne").out


def test_a_real_word_is_no_typo(notes):
    assert notes.retrieve("cracked trucked").typos == ()


def test_an_ambiguous_typo_is_left_alone(memory):
    memory.capture("Zorbank hosts the site.")
    assert memory.retrieve("zorbonk").typos == (("zorbonk", "zorbank"),)
    memory.capture("Zorbink sends the mail.")
    assert memory.retrieve("zorbonk").typos == ()


def test_an_association_can_be_cut(notes, make_role, cli):
    make_role("wide", files=EXTENDS | {"puppy.md": "# puppy\n"})
    make_role("cut", files=EXTENDS | {"puppy.md": "# puppy\nrelated:: dog (0.0)\n"})
    assert texts(notes.retrieve("dog", "wide")) == [PUPPY]
    assert PUPPY not in texts(notes.retrieve("dog", "cut"))
    assert texts(notes.retrieve("puppy", "cut")) == [PUPPY]
    assert "puppy (association)" in cli("role", "graph", "wide", "dog").out
    assert "0.00  puppy (cut)" in cli("role", "graph", "cut", "dog").out


def test_a_written_weight_wins(notes, make_role):
    scores = []
    for role, weight in (("weak", 0.1), ("strong", 0.9)):
        make_role(role, files=EXTENDS | {"puppy.md": f"# puppy\nrelated:: dog ({weight})\n"})
        hit = notes.retrieve("dog", role, all=True, explain=True)[0]
        assert hit.evidence[0][:2] == ("related", ("puppy",))
        scores.append(hit.score)
    assert scores[0] < scores[1]


@pytest.mark.parametrize(
    "query", ["dog", "where does the dog sleep?", "release uploads broke", "shipping rate errors"]
)
def test_the_shares_add_up(notes, query):
    hits = notes.retrieve(query, all=True, explain=True)
    assert hits
    for hit in hits:
        assert sum(part.share for part in hit.evidence) == pytest.approx(1)


def test_near_identical_hits_keep_their_own_scores(memory):
    older = memory.capture("The staging database listens on port 5433 of the blue host.")
    newer = memory.capture("The staging database listens on port 6544 of the blue host.")
    scores = {hit.memory.id: hit.score for hit in memory.retrieve("staging database port 5433")}
    assert scores[older.id] > scores[newer.id]


def test_only_a_weak_match_is_marked_as_loose(notes, cli):
    query = "Which breed of horse won the derby in the rain?"
    assert not notes.retrieve("Is Alice allergic to peanuts?")[0].is_loose
    assert notes.retrieve(query, all=True)[0].is_loose
    assert "loosely matched" in cli("memory", "retrieve", query, "--all").out


@pytest.mark.parametrize("is_authored", [True, False])
@pytest.mark.parametrize("filters", [{}, {"tag": "even"}])
def test_pages_join_up_and_keep_to_filters(memory, add, is_authored, filters):
    if is_authored:
        memory.roles.teach("default", "heron")
    rows = [
        {"id": f"m{n}", "content": f"The heron{' waded' * (n % 5)} {n}.", "tags": [tag]}
        for n, tag in enumerate(["even", "odd"] * 65)
    ]
    add(*rows)
    pages = [memory.retrieve("heron", limit=15, offset=at, **filters) for at in range(0, 135, 15)]
    joined = [each for page in pages for each in ids(page)]
    assert sorted(joined) == sorted(row["id"] for row in (rows[::2] if filters else rows))
    assert joined == ids(memory.retrieve("heron", limit=200, **filters))


def test_a_large_store_still_ranks_by_association(memory, add):
    add({"content": PUPPY}, *({"content": f"Invoice {n} was paid."} for n in range(3_500)))
    assert texts(memory.retrieve("dog", all=True))[0] == PUPPY


@pytest.mark.parametrize(
    ("query", "expected"), [("Où sont gardés les journaux ?", 0), ("Wann läuft die Sicherung?", 2)]
)
def test_notes_in_other_languages_are_found_by_their_words(memory, query, expected):
    notes = (
        "Les journaux sont gardés trente jours.",
        "Le déploiement se fait le jeudi.",
        "Die Sicherung läuft jede Nacht.",
        "Die Rechnungen werden monatlich bezahlt.",
    )
    for note in notes:
        memory.capture(note)
    assert texts(memory.retrieve(query))[0] == notes[expected]


def test_a_strong_association_is_enough_however_large_the_store(memory, add):
    add({"content": PUPPY}, *({"content": f"Invoice {n} was paid."} for n in range(3_500)))
    assert texts(memory.retrieve("dog")) == [PUPPY]


def test_a_cut_can_be_written_under_the_word_that_is_asked(notes, make_role):
    make_role("cut", files=EXTENDS | {"dog.md": "# dog\nrelated:: puppy (0.0)\n"})
    assert PUPPY not in texts(notes.retrieve("dog", "cut"))
    assert ("puppy", 0, True) in notes.roles.associations("cut", "dog")


def test_a_written_weight_is_listed_in_place_of_the_association(notes, make_role, cli):
    make_role("weak", files=EXTENDS | {"puppy.md": "# puppy\nrelated:: dog (0.1)\n"})
    assert "0.10  puppy (written)" in cli("role", "graph", "weak", "dog").out


def test_a_written_phrase_is_explained_in_one_row(memory):
    memory.capture("We use pnpm.")
    [row] = memory.retrieve("package manager", explain=True)[0].evidence
    assert (row.query_term, row.memory_terms) == ("package manager", ("pnpm",))
    assert row.share == pytest.approx(1)


def test_an_everyday_word_does_not_name_a_hit(memory):
    memory.capture("Use a lock around the counter.")
    assert memory.retrieve("use a mutex", all=True)[0].matched_concepts[0] != "use"
    assert memory.retrieve("use counter", all=True)[0].matched_concepts[0] == "counter"


def test_a_note_that_opens_with_the_subject_comes_first(memory):
    first = memory.capture("Herons stand near reeds beside otters.")
    memory.capture("Otters swim below rocks beside herons.")
    assert memory.retrieve("herons")[0].memory == first


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("Postgres 14", "Postgres 14 is used for billing.", "Postgres 16 is used for search."),
        ("--force", "Never run the deploy with --force.", "Push with --force-with-lease."),
    ],
)
def test_a_number_after_a_name_and_a_flag_match_whole(memory, query, right, wrong):
    for note in (right, wrong):
        memory.capture(note)
    assert texts(memory.retrieve(query))[0] == right


def test_a_foreign_question_is_not_matched_by_its_function_words(memory):
    memory.capture("Die Tests laufen mit pytest vor jedem Commit.")
    assert memory.retrieve("Wer macht die Übersetzung?") == []
    assert memory.retrieve("Wie laufen die Tests?")


def test_a_question_that_written_phrases_cover_is_answered(memory):
    memory.capture("Deploy Mon-Thu only.")
    assert memory.retrieve("Can we ship on Friday?")
