"""What `doctor` makes of damage, and what repairing keeps."""

import json

import pytest
from conftest import all_bytes


def test_doctor_reports_a_last_line_that_was_cut_short(cli, memory, log_file):
    memory.capture("We use pnpm.")
    with log_file.open("ab") as log:
        log.write(b'{"kind": "capt')
    reply = cli("doctor")
    assert reply.code == 1
    assert "line 2: It is no event: it was cut short" in reply.out


@pytest.mark.parametrize("damage", ["torn", "no object", "no content"])
def test_repairing_sets_a_damaged_line_aside_and_keeps_the_rest(
    cli, memory, log_file, root, damage
):
    memory.capture("We use pnpm.")
    event = json.loads(log_file.read_bytes())
    line = {
        "torn": '{"fields": {"content": "zq9zq9',
        "no object": '["zq9zq9"]\n',
        "no content": json.dumps({**event, "memory": "b", "fields": {"title": "zq9zq9"}}) + "\n",
    }[damage]
    with log_file.open("a") as log:
        log.write(line)
    assert cli("doctor", "--repair").code == 0
    assert "zq9zq9" not in log_file.read_text()
    assert line.encode() in all_bytes(root)
    assert [each.content for each in memory.list()] == ["We use pnpm."]
