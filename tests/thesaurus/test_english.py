import re
import sqlite3
from contextlib import closing

import pytest
from conftest import PROJECT

import terragraph
from terragraph.thesaurus.english import TABLE_FILE, Table
from terragraph.thesaurus.text import tokeniser_for

SHIPPED = PROJECT / "roles" / "english" / TABLE_FILE
(DOG,) = tokeniser_for("english").tokens("dog")


def with_a_wrong_byte(data):
    at = data.index(Table(str(SHIPPED.parent)).vectors([DOG])[DOG])
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    "damage",
    [None, lambda data: b"", lambda data: data[: len(data) // 2], with_a_wrong_byte],
    ids=["missing", "empty", "truncated", "one byte"],
)
def test_an_unusable_table_is_named(tmp_path, damage):
    path = tmp_path / TABLE_FILE
    if damage:
        path.write_bytes(damage(SHIPPED.read_bytes()))
    with pytest.raises(terragraph.StorageError, match=re.escape(str(path))):
        Table(str(tmp_path)).words([DOG])


def test_the_tables_tokens_are_the_tokenisers():
    with closing(sqlite3.connect(f"{SHIPPED.as_uri()}?immutable=1", uri=True)) as table:
        sample = table.execute("SELECT token, spelling FROM words WHERE id % 25 = 0").fetchall()
    tokens = tokeniser_for("english").tokens
    assert len(sample) > 1_000
    assert [(token, word) for token, word in sample if tokens(word)[:1] != [token]] == []


def test_doctor_reads_the_whole_table(memory, tmp_path, monkeypatch):
    (tmp_path / TABLE_FILE).write_bytes(with_a_wrong_byte(SHIPPED.read_bytes()))
    monkeypatch.setattr("terragraph.thesaurus.english.table_in", lambda _: Table(str(tmp_path)))
    assert ["is missing or damaged" in each.problem for each in memory.doctor().findings] == [True]
