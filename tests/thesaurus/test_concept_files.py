import json

import pytest
from conftest import texts
from hypothesis import given
from hypothesis import strategies as st

import terragraph
from terragraph.thesaurus.concept import Concept, name_key
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.markdown_writer import render


def read(text, stem="file"):
    return {each.name: set(each.synonyms) for each in read_concepts(text, "file.md", stem)}


@pytest.mark.parametrize(
    "text",
    [
        "# Deploy\nsynonyms:: ship, go live\n",
        "# Deploy\nsynonyms:: ship, go live <!-- not launch -->",
        "# Deploy\nsynonyms:: ship, go live,\nThis is prose.",
        "# Deploy\n\n<br>\nsynonyms:: ship, go live",
        "# Deploy\n## Synonyms\n- ship\n- go live\n## See also\nrelated:: Other",
        "---\raliases: [ship, go live]\r---\r# Deploy\r",
        "# Deploy\r\n\r\nSYNONYMS:: ship, go live\r\n",
        "# Deploy\rsynonyms::ship,go live,",
        "#Deploy\nsynonyms:: ship, go live",
        "Deploy\n======\n\nsynonyms:: ship, go live\n---\n",
        "# **Deploy**\n**synonyms::** ship; go live",
        "# Deploy\n- synonyms:: ship, go live\n- some prose",
        "- # Deploy\n  alias:: [[ship]], [[go live]]\n\t- nested prose",
        "# [[Deploy]]\nalias:: [[ship]] [[go live|label]]",
        "title:: Deploy\nalias:: ship, go live\n\n- prose",
        "# Deploy\n[synonyms::] ship, go live",
        "# Deploy\n[synonyms:: ship, go live]",
        "# Deploy\nSynonyms: ship, go live",
        "# Deploy\n\n    synonyms:: `ship`, “go live”",
        "# Deploy\nsynonyms:: ship\nprose\nsynonyms:: go live",
        "# Deploy\nsynonyms:: ship,\n  go live\nprose",
        "# Deploy\nsynonyms::\n- ship\n- go live\n\nprose\n\n- other list",
        "# Deploy\n## Synonyms\nsynonyms:: ship, go live\n## Notes\nprose",
        "---\naliases: [ship, go live]\n---\n# Deploy\n",
        "---\r\nAliases:\r\n  - ship\r\n  - '[[go live]]'\r\ntags: [x]\r\n---\r\n# Deploy\r\n",
        "---\nnote: broken: yaml\n---\n# Deploy\nsynonyms:: ship, go live",
        "# Deploy\nsynonyms:: ship, go live\n```\n# Other\nsynonyms:: code\n```\ncontext:: ops",
        "# Deploy\nsynonyms:: ship, go live\n\n<!--\nsynonyms:: hidden\n-->\nUse `synonyms:: x`.",
    ],
)
def test_ways_of_writing_one_concept(text):
    assert read(text) == {"Deploy": {"ship", "go live", "file"}}


def test_a_quoted_term_keeps_its_comma():
    assert read('# A\nsynonyms:: "red, green", it\'s, b', None) == {
        "A": {"red, green", "it's", "b"}
    }


def test_the_stem_names_a_concept_with_no_heading():
    assert read("synonyms:: compose", "docker compose") == {"docker compose": {"compose"}}


@pytest.mark.parametrize(
    "text", ["---\naliases: [b]\n---\n## Usage\nx\n## History", "synonyms:: b\n\n## Overview\nx"]
)
def test_a_note_with_no_title_is_named_by_its_file_and_not_a_section(text):
    assert read(text, "a") == {"a": {"b"}}


def test_a_collection_has_a_concept_for_each_heading_but_not_its_title():
    text = "# Ops\n## A\nsynonyms:: a1\n### Notes\nprose\n## B\nsynonyms:: b1\n## C\n"
    assert read(text) == {"A": {"a1"}, "B": {"b1"}, "C": set()}


def test_a_title_with_synonyms_is_a_concept_beside_its_sections():
    assert read("# Top\nsynonyms:: t\n## Sub\nsynonyms:: s") == {"Top": {"t", "file"}, "Sub": {"s"}}


def test_related_entries_are_links_or_weighted_terms():
    (concept,) = read_concepts('# A\nrelated:: [[B]], pup (0.70), "x, y" (.5)', "a.md", None)
    assert (concept.links, concept.related) == (("B",), (("pup", 0.7), ("x, y", 0.5)))


TERMS = st.text(st.sampled_from(list("ab ,\"'`*_#[]()<>&\\;:.0é数-!%")), min_size=1, max_size=8)
TERMS = TERMS.map(lambda term: " ".join(term.split())).filter(bool)


@given(st.lists(TERMS, min_size=1, max_size=4, unique_by=name_key), st.lists(TERMS, max_size=2))
def test_what_is_written_reads_back(terms, related):
    concept = Concept(terms[0], tuple(terms[1:]), related=tuple((term, 0.5) for term in related))
    assert read_concepts(render(concept), "", None) == [concept._replace(line=1)]


FRAGMENTS = [
    "# ",
    "## ",
    "a",
    "\n",
    "\r",
    "synonyms::",
    "related::",
    "- ",
    "> ",
    "```",
    "---",
    "aliases:",
    "[",
    "]",
    '"',
    ",",
    "(0.5)",
    "\0",
    "\t",
    "title::",
    "&a",
    "*a",
    "%%",
    "alias::",
    "related:",
    "#",
    "|",
    "{{",
    ": ",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_any_text_is_read_or_refused_clearly(text):
    try:
        assert all(concept.name for concept in read_concepts(text, "file.md", "file"))
    except terragraph.InvalidInputError as error:
        assert "file.md" in str(error)


def test_a_byte_order_mark_and_a_thesaurus_file_are_read(memory, make_role):
    data = {"provider": {"id": 7, "nterm": "service"}, "middleware": {"id": 7, "nterm": "service"}}
    role = make_role(
        files={
            "a.md": b"\xef\xbb\xbf# Deploy\r\nsynonyms:: ship\r\n",
            "thesaurus.json": json.dumps({"name": "T", "data": data}),
            "README.md": "# About",
        }
    )
    memory.capture("Ship the middleware.")
    assert memory.retrieve("deploy provider", role)[0].matched_concepts == ("Deploy", "service")
    assert len(memory.roles.concepts(role)) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# A".encode("utf-16"), "not UTF-8"),
        ("---\naliases: [a\n---\n", "not valid YAML"),
        ("---\naliases: " + "[" * 5000 + "\n---\n", "not valid YAML"),
        ("# A\nsynonyms:: " + "x" * 201, "over the limit"),
        ("- " * 500 + "a", "too deeply"),
        ('---\nalias: "\\U99999999"\n---\n', "not valid YAML"),
        (b"a" * 20_000_001, "over the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named(memory, make_role, content, cause):
    with pytest.raises(terragraph.InvalidInputError, match=rf"bad\.md.*{cause}"):
        memory.retrieve("a", make_role(files={"bad.md": content}))


def test_an_edit_takes_effect_on_the_next_query(memory, make_role, root):
    memory.capture("We run kubernetes.")
    role = make_role(Cluster="kubernetes, aaa")
    for term in ("k8s", "k9s", "k3s"):
        assert memory.retrieve(term, role).reason == "no_concept"
        make_role(Cluster=f"kubernetes, {term}")
        assert texts(memory.retrieve(term, role)) == ["We run kubernetes."]
    (root / "roles" / role / "Cluster.md").unlink()
    assert memory.retrieve("kubernetes", role).reason == "no_concept"


def test_an_escape_that_is_no_character_does_no_harm(memory, make_role):
    role = make_role(files={"a.md": '---\nalias: "b\\ud800"\n---\n'})
    assert memory.retrieve("b", role).query_concepts == ("a",)


def test_a_term_claimed_by_two_concepts_counts_for_both(memory, make_role):
    role = make_role(Secrets="vault", Storage="vault, disk")
    memory.capture("Rotate secrets.")
    memory.capture("The disk is full.")
    answer = memory.retrieve("vault", role)
    assert (len(answer), answer.query_concepts) == (2, ("Secrets", "Storage"))
