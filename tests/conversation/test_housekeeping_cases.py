"""What the hooks keep does not grow without end."""

import os
import time
from pathlib import Path


def test_the_state_of_a_conversation_goes_after_a_month(app):
    folder = Path(app.data_folder, "hooks", "conversations")
    for name, days in (("old", 31), ("recent", 29)):
        app.conversation(name).prompt(f"Plan the {name} offer for the board")
        (state,) = [path for path in folder.glob("[!.]*") if f"{name} offer" in path.read_text()]
        os.utime(state, (time.time() - days * 24 * 3600,) * 2)
    app.conversation("new").start()
    kept = "".join(path.read_text() for path in folder.iterdir())
    assert "old offer" not in kept
    assert "recent offer" in kept


def test_the_hooks_log_drops_its_oldest_entries_and_keeps_the_rest_in_order(app):
    for number in range(2_500):
        app.log_hook_error(str(number), "." * 1_000)
    kept = [int(entry.event) for entry in app.hook_log(limit=2_500)]
    assert 500 < len(kept) < 2_500
    assert kept == list(range(2_499, 2_499 - len(kept), -1))
