"""What upkeep finds reaches the user through every interface."""

import os
from pathlib import Path


def test_a_hook_says_that_the_log_has_lost_lines(memory, log_file):
    for number in range(3):
        memory.capture(f"note {number}")
    os.truncate(log_file, log_file.stat().st_size - 250)
    assert "has lost some of what was saved" in memory.conversation("one").start().notice


def test_doctor_works_without_the_hooks_folder(app, run):
    (Path(app.data_folder) / "hooks").write_text("in the way")
    assert run("doctor").code == 0
