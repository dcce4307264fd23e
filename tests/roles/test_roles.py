import json

import networkx as nx
import pytest
from conftest import PROJECT, texts

import terragraph


def test_a_role_is_found_by_any_spelling_of_its_name_or_by_path(memory):
    for name in ("brief reviewer", "brief-reviewer", PROJECT / "roles" / "brief-reviewer"):
        assert memory.roles.show(name).name == "Brief Reviewer"


def test_the_role_comes_from_the_config_then_the_settings(root, tmp_path, make_role):
    make_role("mine", Heron="")
    (root / "settings.toml").write_text('role = "mine"')
    local = {"knowledge_graph_local": {"path": "../data/roles/mine"}}
    config = {"selected_role": "Birds", "roles": {"Birds": {"shortname": "b", "kg": local}}}
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc" / "config.json").write_text(json.dumps(config))
    assert terragraph.open(root).roles.show().name == "mine"
    with terragraph.open(root, config="etc/config.json") as memory:
        assert memory.roles.show().name == memory.roles.show("B").name == "Birds"
        assert memory.retrieve("heron").query_concepts == ("Heron",)


def test_a_role_extends_another_and_adds_to_its_concepts(memory, make_role):
    role = make_role(
        files={"role.toml": 'extends = "software"', "p.md": "# package manager\nsynonyms:: zorp"}
    )
    memory.capture("Always pnpm.")
    (hit,) = memory.retrieve("is it zorp that the volcano people like?", role)
    assert hit.rests_on == "authored"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('extends = "other"', "circle"),
        ('extends = "sofware"', "Did you mean 'software'"),
        ("extend = []", "unknown key"),
        ('language = "klingon"', "not a language"),
        ("name = ", "not valid TOML"),
    ],
)
def test_a_bad_role_file_is_explained(memory, make_role, settings, cause):
    make_role("other", files={"role.toml": 'extends = "test"'})
    with pytest.raises(terragraph.TerragraphError, match=cause):
        memory.retrieve("a", make_role(files={"role.toml": settings}))


def test_teaching_creates_a_role_and_is_harmless_to_repeat(memory):
    memory.capture("We run kubernetes.")
    first = memory.roles.teach("Ops Team", "Cluster", ["kubernetes"])
    second = memory.roles.teach("ops team", "cluster", ["Kubernetes", "k8s, really"])
    assert (first.created, second.created, second.added) == (True, False, ("k8s, really",))
    assert memory.roles.teach("Ops Team", "Cluster", ["kubernetes"]).file is None
    assert memory.retrieve("k8s, really", "Ops Team")[0].matched_concepts == ("Cluster",)


@pytest.mark.parametrize(
    ("name", "other_word"), [(".NET", "net"), ("--force", "force"), ("README", "concept")]
)
def test_a_taught_concept_gains_no_term_from_its_file_name(memory, name, other_word):
    memory.roles.teach("mine", name)
    assert memory.retrieve(name, "mine").query_concepts == (name,)
    assert memory.retrieve(other_word, "mine").reason == "no_concept"


@pytest.mark.parametrize(
    "text",
    [
        "# Deploy\r\nsynonyms:: ship\r\n\r\n## Notes\r\nOn Mondays.\r\n",
        "# Release process\nsynonyms:: ship\n",
        "Deploy\n======\nsynonyms:: ship\n",
        "---\naliases: [ship]\n---\n",
    ],
)
def test_teaching_only_adds(memory, make_role, text):
    role = make_role(files={"deploy.md": text})

    def pairs():
        return {(c.name.lower(), t.lower()) for c in memory.roles.concepts(role) for t in c.terms}

    before = pairs()
    memory.roles.teach(role, "deploy", ["go live"])
    assert pairs() == before | {("deploy", "deploy"), ("deploy", "go live")}


def test_one_faulty_role_does_not_hide_the_others(memory, make_role):
    make_role("bad", files={"role.toml": 'language = "klingon"'})
    problems = {role.name: role.problem for role in memory.roles.list()}
    assert "role.toml" in problems["bad"]
    assert problems["default"] is None
    assert memory.roles.teach("new", "Thing").created


def test_teaching_a_shipped_role_keeps_its_concepts_and_its_files(memory, root):
    taught = memory.roles.teach("Brief Reviewer", "Brief validation", ["sanity pass"])
    memory.capture("Run it with --check.")
    assert taught.file.startswith(str(root))
    assert texts(memory.retrieve("sanity pass", "Brief Reviewer")) == ["Run it with --check."]


def test_a_concept_given_with_a_capture_reaches_it(memory):
    memory.capture("Ask the night shift.", concepts=["Escalation: wake someone, red phone"])
    (hit,) = memory.retrieve("where is the red phone?")
    assert (hit.matched_concepts, hit.rests_on) == (("Escalation",), "supplied")


def test_check_reports_each_kind_of_fault(memory, make_role):
    role = make_role(
        files={
            "a.md": "# A\nsynonyms:: both\nrelated:: Bee, nowhere",
            "b.md": "# Bee\nsynonyms:: Both",
            "c.md": "# Cat",
        }
    )
    memory.capture("both")
    lost = memory.capture("unreachable")
    report = memory.roles.check(role)
    assert [set(clash.concepts) for clash in report.clashes] == [{"A", "Bee"}]
    assert [link.target for link in report.dangling_links] == ["nowhere"]
    assert (report.unused_concepts, report.unreachable) == (("Cat",), (lost,))


def test_the_software_role_is_large_and_consistent(memory):
    report = memory.roles.check("software")
    assert (report.clashes, report.dangling_links) == ((), ())
    assert len(memory.roles.concepts("software")) >= 300


def test_neighbours_clusters_and_exports(memory, make_role, tmp_path):
    role = make_role(**dict.fromkeys(("ant", "bee", "cat", "dog"), ""))
    for content in ("ant bee", "ant bee again", "cat dog", "cat dog again", "ant dog"):
        memory.capture(content)
    assert [each[:2] for each in memory.roles.neighbours(role, "ants")] == [("bee", 2), ("dog", 1)]
    assert memory.roles.clusters(role) == (("ant", "bee"), ("dog", "cat"))
    memory.roles.export_graph(role, "graph.graphml")
    memory.roles.export_graph(role, "graph.json")
    assert nx.read_graphml("graph.graphml")["ant"]["bee"]["weight"] == 2
    assert len(json.loads((tmp_path / "graph.json").read_text())["edges"]) == 3


def test_one_term_can_be_given_without_a_list(memory):
    assert memory.roles.supply(None, "Heron", "wader").synonyms == ("wader",)
    assert memory.roles.teach("birds", "Stork", "nester").added == ("Stork", "nester")


def test_a_taught_term_can_be_an_html_tag(memory):
    terms = ("<script> tag", "inline <style>", "<pre>", "<!-- comment")
    memory.roles.teach("web", terms[0], terms[1:])
    assert [concept.terms[:4] for concept in memory.roles.concepts("web")] == [terms]


def test_an_unknown_role_suggests_the_nearest(memory):
    with pytest.raises(terragraph.RoleNotFoundError, match="Did you mean 'Brief Reviewer'"):
        memory.retrieve("brief", "Breif Reviewer")
