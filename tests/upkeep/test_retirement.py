from conftest import ids


def test_unused_automatic_memories_retire_reversibly(memory, log_file, days_pass):
    unused, used = (memory.capture(text, source="auto") for text in ("Use yarn.", "Use redis."))
    memory.capture("Use tabs.")
    memory.capture("Use spaces.", source="hook")
    memory.capture("Use spaces.")
    days_pass(60)
    before = log_file.read_bytes()
    assert ids(memory.retrieve("redis")) == [used.id]
    assert log_file.read_bytes() == before
    days_pass(100)
    assert [each.id for each in memory.list(status="retired")] == [unused.id]
    assert memory.retrieve("yarn") == []
    days_pass(0)
    memory.amend(unused.id, status="active")
    assert ids(memory.retrieve("yarn")) == [unused.id]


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
