import json

import pytest

import terragraph


@pytest.fixture
def config(tmp_path):
    """Write a config file where Terraphim keeps its own, far from the concepts."""
    (concepts := tmp_path / "checkout/docs/kg").mkdir(parents=True)
    (concepts / "heron.md").write_text("# Heron\nsynonyms:: egret\n")
    (file := tmp_path / "checkout/server/default/config.json").parent.mkdir(parents=True)

    def write(path="docs/kg", selected="Birds", automata=None):
        graph = {"automata_path": automata, "knowledge_graph_local": {"path": path}}
        roles = {"Default": {"kg": None}, "Birds": {"kg": graph}}
        file.write_text(json.dumps({"roles": roles, "selected_role": selected}))
        return file

    return write


def concepts_of_egret(root, config=None):
    with terragraph.open(root, config=config) as memory:
        return memory.retrieve("egret").query_concepts


def test_a_path_can_start_at_the_working_folder(root, config, monkeypatch):
    monkeypatch.chdir("checkout")
    assert concepts_of_egret(root, config()) == ("Heron",)


def test_a_path_can_start_at_the_top_of_the_repository(root, config, tmp_path):
    with pytest.raises(terragraph.RoleNotFoundError, match=r"kg does not exist.*working folder"):
        concepts_of_egret(root, config())
    (tmp_path / "checkout/.git").mkdir()
    assert concepts_of_egret(root, config()) == ("Heron",)


def test_a_folder_beside_the_config_file_comes_first(root, config, monkeypatch):
    (beside := config().parent / "docs/kg").mkdir(parents=True)
    (beside / "egret.md").write_text("# Egret\n")
    monkeypatch.chdir("checkout")
    assert concepts_of_egret(root, config()) == ("Egret",)


@pytest.mark.parametrize(
    "path", ["$TOP/docs/kg", "${TOP}/docs/kg", "${TOP:-/nowhere}/docs/kg", "${NO:-${TOP}/docs}/kg"]
)
def test_a_path_can_have_variables(root, config, tmp_path, monkeypatch, path):
    monkeypatch.setenv("TOP", str(tmp_path / "checkout"))
    assert concepts_of_egret(root, config(path)) == ("Heron",)


def test_a_built_thesaurus_serves_if_the_folder_is_missing(root, config, tmp_path):
    (tmp_path / "built.json").write_text('{"data": {"egret": {"id": 1, "nterm": "wader"}}}')
    assert concepts_of_egret(root, config("gone", automata={"Local": "built.json"})) == ("wader",)


def test_the_settings_can_name_the_config_from_the_working_folder(root, config, monkeypatch):
    settings = config().parent / "settings.toml"
    settings.write_text('role_config = "server/default/config.json"')
    monkeypatch.setenv("TERRAPHIM_SETTINGS_PATH", str(settings.parent))
    monkeypatch.chdir("checkout")
    assert concepts_of_egret(root) == ("Heron",)


def test_a_default_role_without_concepts_is_the_built_in_one(root, config):
    with terragraph.open(root, config=config(selected="Default")) as memory:
        assert memory.roles.show().extends == ("software", "english")
