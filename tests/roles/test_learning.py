import shutil
from pathlib import Path

import pytest
from conftest import all_bytes, texts, write_rows

import terragraph


def terms(memory, role):
    return {each.name: set(each.synonyms) for each in memory.roles.concepts(role)}


def test_learning_finds_words_phrases_identifiers_and_abbreviations(memory):
    for number in range(3):
        memory.capture(f"The feature flag {number} is validated in get_user.")
    memory.capture("Validation of a DataFrame runs in continuous integration (CI), with --dry-run.")
    assert memory.roles.learn("new").created
    learned = terms(memory, "new")
    assert (learned["validated"], learned["DataFrame"]) == ({"Validation"}, {"data frame"})
    assert learned["continuous integration"] == {"CI"}
    assert {"feature flag", "get_user", "--dry-run"} < learned.keys()
    assert "the" not in learned
    assert memory.roles.show("new").extends == ()
    assert memory.retrieve("validator", "new")[0].rests_on == "learned"


def test_what_the_learner_caches_is_what_its_markdown_says(memory, root):
    memory.capture("Café __init__ C++ a_b x.y DataFrame 数据库 ½ Ⅻ synonyms related alias")
    memory.roles.learn("new", follow=True)
    memory.capture("and more words")
    cached = memory.roles.concepts("new")
    shutil.rmtree(root / "cache")
    assert terragraph.open(root).roles.concepts("new") == cached


def test_a_dry_run_writes_nothing(memory, root):
    memory.capture("Herons nest here.")
    learned = memory.roles.learn("new", dry_run=True, follow=True)
    assert [each.name for each in learned.concepts] == ["Herons", "nest"]
    assert {path.name for path in root.iterdir()} == {"cache", "evolution", "length", "write.lock"}


def test_learning_again_keeps_edits_and_rejections(memory, root):
    memory.capture("heron nest reeds")
    memory.roles.learn("new")
    file = root / "learned" / "new" / "concepts-001.md"
    edited = file.read_text().replace("# nest\nsynonyms::\n", "")
    file.write_text(edited.replace("# heron\nsynonyms::", "# heron\nMy note.\nsynonyms:: egret"))
    memory.capture("another nest, for a stork")
    memory.roles.learn("new")
    assert {"stork"} < terms(memory, "new").keys()
    assert "My note." in file.read_text()
    assert texts(memory.retrieve("egret", "new")) == ["heron nest reeds"]
    assert memory.retrieve("nest", "new").reason == "no_concept"


def test_only_a_following_role_changes_by_itself(memory, root, tmp_path):
    memory.capture("first words")
    memory.roles.learn("still")
    memory.roles.learn("following", follow=True)
    before = all_bytes(root / "learned" / "still")
    memory.capture("heron")
    memory.import_from(write_rows(tmp_path / "rows.jsonl", [{"content": "stork"}]))
    assert [len(memory.retrieve(bird, "following")) for bird in ("heron", "stork")] == [1, 1]
    assert memory.retrieve("heron", "still").reason == "no_concept"
    assert all_bytes(root / "learned" / "still") == before
    memory.roles.learn("following", follow=False)
    memory.capture("crane")
    assert memory.retrieve("crane", "following").reason == "no_concept"


def test_a_promoted_concept_is_the_roles_own(memory):
    memory.capture("The heron nests in the reeds.")
    memory.roles.learn("birds")
    query = "Did Darwin ever write a long letter about some heron while sailing past Chile?"
    assert memory.retrieve(query, "birds").reason == "below_bar"
    assert len(memory.retrieve(query, "birds", all=True)) == 1
    memory.roles.promote("birds", "herons")
    memory.roles.learn("birds")
    assert memory.retrieve(query, "birds")[0].rests_on == "authored"
    assert [c.kind for c in memory.roles.concepts("birds") if c.name == "heron"] == ["authored"]


def test_promoting_keeps_the_owners_edits_and_every_match(memory, root):
    memory.roles.learn("ops", follow=True)
    memory.save("Validate it.", role="ops")
    memory.save("The validation.", role="ops")
    file = root / "learned" / "ops" / "concepts-001.md"
    file.write_text(file.read_text().rstrip() + "\nrelated:: alarm (0.7)\nMy note.\n\n## Later\n")
    taught = memory.roles.promote("ops", "validate")
    assert "My note." in Path(taught.file).read_text()
    assert "## Later" in file.read_text()
    assert [hit.rests_on for hit in memory.retrieve("validation", "ops")] == ["authored"] * 2
    assert len(memory.retrieve("alarm", "ops", all=True)) == 2


@pytest.mark.parametrize(
    ("language", "content", "query", "unrelated"),
    [
        (None, "Le déploiement se fait le jeudi.", "deploiement", "volcanique"),
        (
            "fr",
            "Les journaux sont gardés trente jours.",
            "Où est le journal ?",
            "Où sont les volcans ?",
        ),
        (
            None,
            "Миграции базы данных запускаем по четвергам.",
            "Когда запускать миграцию?",
            "Где извержение вулкана?",
        ),
        (None, "数据库迁移必须在周四进行。", "什么时候进行数据库迁移？", "火山在哪里喷发？"),
    ],
)
def test_other_languages_are_learned_and_found(memory, language, content, query, unrelated):
    memory.capture(content)
    memory.capture("Something else entirely.")
    memory.roles.learn("new", language=language)
    memory.capture("And one more.")
    assert texts(memory.retrieve(query, "new")) == [content]
    assert memory.retrieve(unrelated, "new") == []


def test_an_unusable_model_changes_nothing(memory, root, tmp_path, monkeypatch):
    monkeypatch.setenv("TERRAGRAPH_MODEL", str(tmp_path))
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx" / "model_quantized.onnx").write_text("junk")
    with pytest.raises(terragraph.StorageError, match="TERRAGRAPH_MODEL"):
        memory.roles.learn("new", related=True)
    assert not root.exists()
