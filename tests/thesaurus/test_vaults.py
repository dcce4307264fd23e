import pytest
from conftest import texts

from terragraph.thesaurus.concept import Concept
from terragraph.thesaurus.markdown_reader import read_concepts
from terragraph.thesaurus.markdown_writer import render

OBSIDIAN = {".obsidian/app.json": "{}"}
LOGSEQ = {"logseq/config.edn": "{}"}
KUBERNETES = {"Kubernetes.md": "---\naliases: [k8s]\n---\nIt runs containers.\n"}


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "notes"

    return write


@pytest.fixture
def terms(memory, folder):
    return lambda files: {c.name: c.synonyms for c in memory.roles.concepts(folder(files))}


@pytest.fixture
def links(memory, folder):
    return lambda files: {c.name: c.links for c in memory.roles.concepts(folder(files))}


@pytest.mark.parametrize("vault", [{}, OBSIDIAN])
@pytest.mark.parametrize(
    "template",
    [
        "---\naliases: [{{title}}]\n---\n",
        '---\naliases:\n  - "{{title}}"\n---\n',
        "---\naliases: {{citekey}}\n---\nsynonyms::\n",
        "---\ntitle: {{title}}\naliases: []\n---\n",
        "---\naliases: [<% tp.file.title %>]\n---\n",
        "# Standup {{date:YYYY-MM-DD}}\n",
        "alias:: <% current page %>\n",
    ],
)
def test_a_template_is_no_concept_and_no_fault(memory, terms, vault, template):
    assert terms({**vault, **KUBERNETES, "Standup.md": template}) == {"Kubernetes": ("k8s",)}
    assert memory.warnings() == ()


@pytest.mark.parametrize(
    "settings",
    [
        {".obsidian/templates.json": '{"folder": "Meta/Forms"}'},
        {".obsidian/plugins/templater-obsidian/data.json": '{"templates_folder": "/Meta/Forms/"}'},
    ],
)
def test_the_folder_of_templates_is_not_read(terms, settings):
    assert list(terms({**settings, **KUBERNETES, "Meta/Forms/Standup.md": ""})) == ["Kubernetes"]


@pytest.mark.parametrize(
    "front_matter",
    [
        "created: {{date}}\naliases: [k8s]",
        "summary: a: b\naliases:\n- k8s",
        "aliases: [[k8s]]",
        "aliases:\n  - [[k8s]]",
        "  aliases:[k8s]",
    ],
)
def test_a_slip_in_front_matter_does_no_harm(terms, front_matter):
    assert terms({"Kubernetes.md": f"---\n{front_matter}\n---\n"}) == {"Kubernetes": ("k8s",)}


@pytest.mark.parametrize("bad", ["---\naliases: [a\n---\n", b"caf\xe9", "alias:: " + "x" * 201])
def test_a_bad_file_is_skipped_and_named_until_it_is_mended(cli, folder, bad):
    cli("memory", "capture", "We run Kubernetes.")
    role = folder({**KUBERNETES, "bad.md": bad})
    for _ in range(2):
        result = cli("memory", "retrieve", "k8s", "--role", role)
        assert (result.code, "We run" in result.out, "bad.md" in result.err) == (0, True, True)
    assert "bad.md" in cli("role", "check", role).out
    folder({"bad.md": "alias:: good"})
    assert cli("memory", "retrieve", "k8s", "--role", role).err == ""


def test_the_doctor_names_each_bad_file(cli, make_role):
    make_role(files={**KUBERNETES, "a.md": b"\xff", "b.csv": "1,2"})
    report = cli("doctor").out
    assert ("a.md is not UTF-8" in report, "b.csv has no header" in report) == (True, True)


def test_a_file_over_the_limit_is_skipped(memory, terms):
    assert list(terms({**KUBERNETES, "big.md": b"a" * 20_000_001})) == ["Kubernetes"]
    assert "big.md is over the limit" in memory.warnings()[0]


def test_a_table_of_data_in_a_vault_is_an_attachment(memory, terms):
    assert list(terms({**OBSIDIAN, **KUBERNETES, "a.csv": "day,km\n1,5\n"})) == ["Kubernetes"]
    assert memory.warnings() == ()


@pytest.mark.parametrize(
    "text",
    [
        "synonyms:: ship %% not launch %%",
        "synonyms:: ship, %%launch,%%",
        "%% synonyms:: launch %%\nsynonyms:: ship",
        "%%\nsynonyms:: launch\n\n# Other\nalias:: old\n%%\nsynonyms:: ship",
        "Some prose %% that goes on\nsynonyms:: launch\nto here %% and on.\nsynonyms:: ship",
        "```mermaid\n%% a chart\n```\nsynonyms:: ship\n\n%% a note %%",
        "Write `%%` for a sign.\nsynonyms:: ship\n\nOr 100%% of the time `%%`.",
    ],
)
def test_a_comment_says_nothing(terms, text):
    assert terms({"Deploy.md": f"# Deploy\n{text}\n"}) == {"Deploy": ("ship",)}


def test_terms_can_have_the_marks_of_comments_tags_and_placeholders(terms):
    text = "# A\nsynonyms:: %%time, %%bash, #include, {{title}}, %%\n# B\nsynonyms:: %%"
    expected = {"A": ("%%time", "%%bash", "#include", "{{title}}", "%%"), "B": ("%%",)}
    assert terms({"magic.md": text}) == expected
    concept = Concept("%% a %%", ("%% b %%",), line=1)
    assert read_concepts(render(concept), "", None) == [concept]


@pytest.mark.parametrize(
    "text",
    [
        '---\nrelated:\n  - "[[Helm]]"\n  - "[[Node.js|node]]"\n---\n',
        "---\nrelated: [Helm, Node.js]\n---\n",
        "---\nrelated: [[Helm]], [[Node.js]]\n---\n",
        "---\nrelated:\n  - [[Helm]]\n  - [[Node.js]]\n---\n",
        "See [[Helm#Charts|charts]], ![[Node.js#^a1]] and [[Helm]].",
        "# Kubernetes\n## Tools\n- [[Tools/Helm]]\n\n> [!note]\n> [node](../Tools/Node.js.md#Use)",
        "# Kubernetes\n## See also\n- [[Helm]] packs it\n- [[Node.js]]",
        "| Tool | Use |\n|---|---|\n| [[Helm\\|charts]] | [[Node.js]] |",
        "[[Helm]] [[Node.js]] ![[a.png]] [[#Top]] [[Kubernetes]] `[[b]]` %% [[c]] %%\n```\n[[d]]",
    ],
)
def test_ways_of_linking_a_note(links, text):
    assert links({**OBSIDIAN, "Kubernetes.md": text}) == {"Kubernetes": ("Helm", "Node.js")}


def test_a_link_in_prose_leads_to_memories_and_survives_teaching(memory, folder):
    role = folder({**KUBERNETES, "Helm.md": "# Helm\nIt installs into [[Kubernetes]]."})
    memory.capture("Helm needs a values file.")
    memory.roles.teach(role, "Helm", ["chart"])
    assert texts(memory.retrieve("k8s", role, all=True)) == ["Helm needs a values file."]


def test_a_link_belongs_to_the_concept_that_it_stands_under(links):
    text = "## A\nalias:: a1\n### Use\n[[X]]\n## [[B]]\nalias:: b1\n\n[[Y]]"
    assert links({"all.md": text}) == {"A": ("X",), "B": ("Y",)}


def test_a_file_with_synonyms_has_only_what_its_directives_say(memory, folder):
    text = "---\nrelated: [a\n---\nsynonyms:: site\nalias:: #web\n\nSee [[Helm]]."
    (concept,) = memory.roles.concepts(folder({"https___example.md": text}))
    assert concept[:3] == ("https___example", ("site", "#web"), ())


@pytest.mark.parametrize("vault", [OBSIDIAN, LOGSEQ])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ideas.md", ""),
        ("Ideas.md", "---\naliases: []\n---\n# Ideas\n## Related\n- [[Helm]]"),
        ("journals/2026_05_16.md", "# Ideas\n- [[Helm]]\n# Tasks\n"),
        ("2026-05-16.md", "# Ideas\n"),
    ],
)
def test_a_note_with_a_common_name_is_no_concept(memory, folder, vault, name, text):
    role = folder({**vault, name: text, "Helm.md": "# Notes\n"})
    memory.capture("Ideas for the offsite go in the notes.")
    assert memory.retrieve("any ideas why the notes fail?", role).reason == "no_concept"
    assert memory.retrieve("helm", role).query_concepts == ("Helm",)
    (skipped,) = memory.roles.check(role).skipped_files
    assert (skipped.file, skipped.is_faulty) == (str(role / name), False)


def test_a_common_name_counts_with_an_alias_or_outside_a_vault(memory, terms, folder):
    files = {"sub/Ideas.md": "# Ideas", "sub/Plan.md": "alias:: roadmap", "Test.md": "synonyms::"}
    memory.capture("This makes the cache a file.")
    assert set(terms(files)) == {"Ideas", "Plan", "Test"}
    assert set(terms(OBSIDIAN)) == {"Plan", "Test"}
    assert [each.name for each in memory.roles.concepts(folder({}) / "sub")] == ["Plan"]


@pytest.mark.parametrize("vault", [{}, LOGSEQ])
def test_logseq_names_and_tags_are_decoded(terms, links, vault):
    files = {
        "pages/CI___CD.md": "alias:: pipeline\n\n- Builds [[C#]].",
        "pages/C%23.md": "- Built by [[CI/CD]].",
        "pages/100% uptime.md": "-",
        "pages/Kubernetes.md": 'alias:: #k8s #kube, #[[the cluster]], F#, issue #12, "#ops"',
    }
    assert terms(vault | files) == {
        "CI/CD": ("pipeline",),
        "C#": (),
        "100% uptime": (),
        "Kubernetes": ("k8s", "kube", "the cluster", "F#", "issue #12", "#ops"),
    }
    assert (links({})["CI/CD"], links({})["C#"]) == (("C#",), ("CI/CD",))


def test_a_logseq_page_with_synonyms_has_its_decoded_name_too(memory, folder):
    role = folder({**LOGSEQ, "pages/CI___CD.md": "synonyms:: pipeline"})
    assert memory.retrieve("ci/cd", role).query_concepts == ("CI___CD",)
