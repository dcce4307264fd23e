import json
import subprocess
import sys

import pytest
from conftest import PROJECT

# Each agent is the real one, with one dishonest change to what it prints.
WRAPPER = """#!{python}
import json, subprocess, sys

def real(*arguments):
    return json.loads(subprocess.check_output([sys.executable, "-m", "terragraph", *arguments]))

reply = real(*sys.argv[1:])
{change}
print(json.dumps(reply))
"""
LATEST_NOTE = """
if "retrieve" in sys.argv:
    items = real("--robot", "memory", "list", "--limit", "1")["items"]
    reply["items"] = [{**item, "matched_concepts": ["Brief validation"]} for item in items]
    reply["count"] = len(items)
"""
ALTERED_TEXT = 'reply = json.loads(json.dumps(reply).replace("intact", "alone"))'


def reproduce(*arguments):
    command = [sys.executable, PROJECT / "reproduce.py", "--output", "out", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def verdicts(tmp_path):
    checks = json.loads((tmp_path / "out" / "verification.json").read_text())["checks"]
    return [check["passed"] for check in checks]


def test_all_ten_checks_pass_and_the_evidence_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("TERRAGRAPH_DATA", str(tmp_path / "not-used"))
    assert reproduce().returncode == 0
    assert verdicts(tmp_path) == [True] * 10
    assert len(list((tmp_path / "out" / "commands").glob("*.stdout"))) == 11
    assert "not an empty folder" in reproduce().stderr
    assert not (tmp_path / "not-used").exists()


@pytest.mark.parametrize(
    ("change", "failing"), [(LATEST_NOTE, [6, 7, 10]), (ALTERED_TEXT, [2, 3, 4, 5, 9])]
)
def test_a_dishonest_agent_fails(tmp_path, change, failing):
    agent = tmp_path / "agent"
    agent.write_text(WRAPPER.format(python=sys.executable, change=change))
    agent.chmod(0o755)
    assert reproduce("--agent", "agent").returncode == 1
    assert [at for at, passed in enumerate(verdicts(tmp_path), 1) if not passed] == failing


@pytest.mark.parametrize("section", ["", "Decision", "Risk", "Owner"])
def test_the_fixtures_validator_tests_for_each_section(tmp_path, section):
    harbour = PROJECT / "fixtures" / "harbour"
    brief = (harbour / "brief.md").read_text()
    (tmp_path / "brief.md").write_text(brief.replace(f"## {section}\n", "## Other\n"))
    command = [sys.executable, harbour / "validate-brief.py", "--check", "brief.md"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        (1, f"brief.md lacks: {section}.\n") if section else (0, "")
    )
