"""What was written for a context's former owner."""


def test_a_title_written_before_a_transfer_is_kept_and_never_sent_to_the_new_owner(crew):
    ada = crew.laptop("ada", "@me/notes")
    saved = ada.capture("A note.", context="@me/notes")
    crew.call("ada", "transfer", context="@me/notes", to="+crew")
    ada.amend(saved.id, title="A xylocarp")
    ada.server.sync()
    assert "A xylocarp" in ada.server.sync(retry=True).refused[0].change
    assert "xylocarp" not in repr(crew.dump())


def test_to_stop_using_the_former_name_keeps_the_replica_under_the_new_one(crew):
    crew.call("ada", "create_context", context="@me/tips")
    ada = crew.laptop("ada", "@me/tips")
    ada.capture("A tip.", context="@me/tips")
    ada.server.use(new := ada.server.transfer("@me/tips", "+crew"))
    report = ada.server.use("@me/tips", stop=True)
    assert ([each.context for each in report.contexts], report.warnings) == ([new], ())
    assert [(each.context, each.content) for each in ada.list()] == [(new, "A tip.")]
    ada.server.use(new, stop=True)
    assert ada.count() == 0
