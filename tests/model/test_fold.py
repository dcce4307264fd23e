from hypothesis import given
from hypothesis import strategies as st

from terragraph.model.events import (
    defect_of,
    fold,
    folds_along,
    following_event,
    in_order,
    new_event,
)

TIMES = st.sampled_from(["2026-01-01T00:00:00.000000Z", "2026-01-02T00:00:00.000000Z"])
WORDS = st.sampled_from("abc")
FIELDS = st.fixed_dictionaries(
    {},
    optional={"content": WORDS, "title": WORDS, "tags": st.lists(WORDS), "pinned": st.booleans()},
)


@st.composite
def histories(draw):
    events = []
    for number in range(draw(st.integers(1, 7))):
        kind = draw(
            st.sampled_from(["captured", "amended", "amended", "reinforced", "from-the-future"])
        )
        fields = {"content": "first", **draw(FIELDS)} if kind == "captured" else draw(FIELDS)
        remove = {"tags": draw(st.lists(WORDS, max_size=1))}
        event = new_event(
            kind, "m", draw(st.integers(1, 3)), draw(TIMES), "me", fields=fields, remove=remove
        )
        seen = [each["id"] for each in events if each["n"] < event["n"] and draw(st.booleans())]
        events.append({**event, "id": f"e{number}", "replaces": seen})
    return events


def captured(**fields):
    return new_event(
        "captured", "m", 1, "2026-01-01T00:00:00Z", "one", fields={"content": "a", **fields}
    )


@given(histories(), st.data())
def test_the_fold_ignores_order_and_repeats(events, data):
    repeats = data.draw(st.lists(st.sampled_from(events)))
    assert fold(data.draw(st.permutations(events + repeats))) == fold(events)
    assert not any(map(defect_of, events))


@given(histories())
def test_each_version_is_the_fold_of_the_events_up_to_it(events):
    ordered = in_order(events)
    assert list(folds_along(ordered)) == [fold(ordered[: at + 1]) for at in range(len(ordered))]


@given(histories())
def test_a_tombstone_beats_everything(events):
    assert fold([new_event("forgotten", "m", 0, "2000", "me"), *events]) is None


def test_the_counter_outranks_the_clock():
    first = captured()
    late = {**following_event([first], "amended", "two", {"title": "late"}), "at": "2999"}
    later = {**following_event([first, late], "amended", "three", {"title": "seen"}), "at": "1999"}
    memory = fold([later, late, first])
    assert (memory.title, memory.created_by, memory.updated_by) == ("seen", "one", "three")


def test_concurrent_changes_to_sets_and_other_fields_all_hold():
    first = captured(tags=["old", "kept"])
    one = following_event(
        [first], "amended", "x", {"tags": ["one"], "title": "T"}, {"tags": ["old"]}
    )
    two = following_event([first], "amended", "y", {"tags": ["two"], "pinned": True})
    memory = fold([first, one, two])
    assert (set(memory.tags), memory.title, memory.pinned) == ({"kept", "one", "two"}, "T", True)
    assert not memory.conflicted


def test_concurrent_edits_of_the_text_are_flagged_until_one_edit_has_seen_both():
    first = captured()
    one = following_event([first], "amended", "x", {"content": "b"})
    tagged = following_event([first], "amended", "y", {"tags": ["t"]})
    two = following_event([first, tagged], "amended", "y", {"content": "c"})
    assert not fold([first, one]).conflicted
    merged = [first, one, tagged, two]
    assert (fold(merged).content, fold(merged).conflicted) == ("c", True)
    assert not fold([*merged, following_event(merged, "amended", "x", {"content": "d"})]).conflicted
