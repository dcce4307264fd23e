import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import all_bytes, ids, write_rows

import terragraph


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        (" \n\t", {}, "blank"),
        ("\ufeff", {}, "blank"),
        (None, {}, "must be text"),
        ("\ud800", {}, "UTF-8"),
        ("é" * 500_001, {}, "1,000,000 bytes"),
        ("<private>all</private>", {}, "private parts"),
        ("a <PRIVATE>b", {}, "never closed"),
        ("a </private>", {}, "closes nothing"),
        ("a", {"title": "<private>b"}, "never closed"),
        ("a", {"item_type": "Fcat"}, "Did you mean 'Fact'"),
        ("a", {"status": "open"}, "Only commitments"),
        ("a", {"tags": ["a\0b"]}, "NUL"),
        ("a" * 257, {"pinned": True}, "256 characters"),
        ("a", {"pinned": True, "title": "t" * 61}, "60 characters"),
        ("a", {"pinned": "yes"}, "cannot be a str"),
        ("a", {"colour": "red"}, "no field"),
        ("a", {"context": "elsewhere"}, "not in view"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_input_is_refused_and_changes_nothing(memory, root, content, fields, cause):
    with pytest.raises(terragraph.InvalidInputError, match=cause):
        memory.capture(content, **fields)
    assert not root.exists()


def test_content_of_the_largest_size_is_kept_whole(memory):
    content = "é" * 500_000
    assert memory.show(memory.capture(content).id).content == content


def test_private_parts_never_reach_the_disk(memory, root):
    memory.init()
    hidden = "<Private>zq9 <private>zq9</private> zq9\n</PRIVATE>"
    fields = {
        "title": f"T{hidden}",
        "tags": [hidden],
        "provenance": hidden,
        "details": {"k": [hidden]},
    }
    receipt = memory.save(f"a {hidden}b", concepts=[f"Name: term{hidden}"], **fields)
    assert (receipt.memory.content, receipt.memory.title, receipt.redacted) == ("a b", "T", True)
    assert b"zq9" not in all_bytes(root)


def test_the_same_text_returns_the_same_memory_with_new_fields(memory, log_file):
    first = memory.capture("Use pnpm.", tags=["one"])
    receipt = memory.save("Use pnpm.", tags=["two"], importance="high")
    assert (receipt.memory.id, receipt.created) == (first.id, False)
    assert (receipt.memory.tags, receipt.memory.importance) == (("one", "two"), "High")
    before = log_file.read_bytes()
    assert memory.capture("Use pnpm.", tags=["two"]) == receipt.memory
    assert log_file.read_bytes() == before


def test_an_automatic_capture_does_not_change_a_persons_memory(memory):
    mine = memory.capture("The port is 6001.", title="Mine")
    assert memory.capture(mine.content, source="auto", title="Hook", status="proposed") == mine


def test_another_type_or_a_dormant_memory_is_no_twin(memory):
    saved = [
        memory.capture("A", status="retired"),
        memory.capture("A"),
        memory.capture("A", item_type="Fact"),
    ]
    assert len({each.id for each in saved}) == 3


def test_reusing_a_title_loses_nothing(memory):
    memory.capture("A", title="Daily")
    memory.capture("B", title="Daily")
    assert [each.content for each in memory.list()] == ["B", "A"]


def test_an_id_or_a_unique_prefix_names_a_memory(memory, tmp_path):
    rows = [{"id": name, "content": name} for name in ("m1", "m10", "m20", "m21")]
    memory.import_from(write_rows(tmp_path / "rows.jsonl", rows))
    assert (memory.show("m1").id, memory.show("m21").id) == ("m1", "m21")
    for wrong, cause in (("m2", "Several ids"), ("x", "No memory"), ("m%", "No memory")):
        with pytest.raises(terragraph.MemoryNotFoundError, match=cause):
            memory.show(wrong)


def test_a_capture_that_the_role_cannot_reach_says_so(memory):
    memory.roles.learn("default", follow=False)
    assert "--follow" in memory.save("The heron nests here.").warnings[0]
    assert "role teach" in memory.save("A heron.", role="Brief Reviewer").warnings[0]
    assert memory.save("Use pnpm.").warnings == ()


def test_a_broken_role_does_not_lose_a_capture(memory, make_role):
    receipt = memory.save("kept", role=make_role(files={"a.md": b"\xff"}))
    assert "a.md is not UTF-8" in receipt.warnings[0]
    assert memory.list() == (receipt.memory,)


def test_every_file_is_private(memory, root):
    memory.init()
    memory.save("Use pnpm.", concepts=["Tool: pnpm"])
    memory.roles.teach("mine", "Tool", ["pnpm"])
    memory.retrieve("pnpm here")
    assert [p for p in (root, *root.rglob("*")) if stat.S_IMODE(p.stat().st_mode) & 0o077] == []


def test_reading_creates_nothing(memory, root):
    assert (memory.list(), memory.retrieve("pnpm"), memory.doctor().findings) == ((), [], ())
    assert not root.exists()


def test_a_handle_is_safe_across_threads_and_sees_other_processes(memory, process):
    def work(number):
        saved = memory.capture(f"Validate brief {number}")
        return saved.id in ids(memory.retrieve("brief validation", "Brief Reviewer", 100))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(40)))
    process("memory", "capture", "Validate brief elsewhere")
    assert len(memory.retrieve("--check", "Brief Reviewer", 100)) == 41


def test_saving_a_text_again_says_what_it_changed(cli):
    cli("memory", "capture", "Lint first.", "--title", "Old")
    reply = cli("memory", "capture", "Lint first.", "--title", "New", "--tag", "ci").out
    assert "Changed its title from 'Old' to 'New'.\nAdded to its tags: ci." in reply
    assert "Changed" not in cli("memory", "capture", "Lint first.", "--title", "New").out
