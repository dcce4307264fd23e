import pytest

import terragraph

BIRDS = "# Heron\nsynonyms:: egret,  `ardea`, bittern\n\n- egret\n\n# Stork\nsynonyms:: egret\n"


@pytest.mark.parametrize(
    ("before", "term", "after"),
    [
        (BIRDS, "Egret", BIRDS.replace("egret,  ", "")),
        (BIRDS, "bittern", BIRDS.replace(", bittern", "")),
        ("# Heron\r\nsynonyms:: a1, b2\r\n", "a1", "# Heron\r\nsynonyms:: b2\r\n"),
        ("# Heron\nsynonyms::\n- a1\n- b2\n", "a1", "# Heron\nsynonyms::\n- b2\n"),
    ],
)
def test_only_the_term_leaves_the_file(memory, make_role, root, before, term, after):
    make_role(files={"birds.md": before})
    memory.roles.remove("test", "heron", [term])
    assert (root / "roles/test/birds.md").read_bytes().decode() == after


def test_a_removed_concept_leaves_its_notes(memory, make_role, root):
    make_role(files={"birds.md": BIRDS})
    memory.roles.remove("test", "Heron")
    assert (root / "roles/test/birds.md").read_text() == BIRDS[BIRDS.index("\n- egret") :]


def test_the_command_undoes_teaching(cli, memory):
    cli("role", "teach", "birds", "Heron", "egret")
    assert "Heron, egret" in cli("role", "teach", "birds", "Heron", "--remove").out
    assert not memory.roles.concepts("birds")


def test_a_supplied_term_is_removed_but_not_by_an_agent(memory):
    memory.roles.supply(None, "Heron", ["egret"])
    with pytest.raises(terragraph.AccessError):
        memory.as_agent().roles.remove(None, "Heron")
    memory.roles.remove(None, "Heron", ["egret"])
    assert not memory.roles.matches(None, "egret")


def test_a_project_needs_everywhere_for_the_roles_own_files(app):
    app.roles.teach("birds", "Heron", ["egret"], everywhere=True)
    with pytest.raises(terragraph.UnknownNameError, match="--everywhere"):
        app.roles.remove("birds", "Heron", ["egret"])
    assert app.roles.remove("birds", "Heron", ["egret"], everywhere=True).terms == ("egret",)


def test_a_term_that_is_the_files_name_is_refused(memory, make_role):
    make_role(files={"egret.md": "# Heron\nsynonyms:: ardea\n"})
    with pytest.raises(terragraph.InvalidInputError, match="rename"):
        memory.roles.remove("test", "Heron", ["egret"])
