"""What was written for a context's former owner."""


def test_a_title_written_before_a_transfer_is_kept_and_never_sent_to_the_new_owner(crew):
    ada = crew.laptop("ada", "@me/notes")
    saved = ada.capture("A note.", context="@me/notes")
    crew.call("ada", "transfer", context="@me/notes", to="+crew")
    ada.amend(saved.id, title="A xylocarp")
    ada.server.sync()
    assert "A xylocarp" in ada.server.sync(retry=True).refused[0].change
    assert "xylocarp" not in repr(crew.dump())
