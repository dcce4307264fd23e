import pytest

import terragraph

GLOSSARY = {"Deploy": ("ship", "go live"), "C#": ("csharp",)}


@pytest.fixture
def read(memory, tmp_path):
    def concepts(text, name="glossary.csv"):
        (path := tmp_path / name).write_bytes(text.encode())
        return {each.name: each.synonyms for each in memory.roles.concepts(path)}

    return concepts


@pytest.mark.parametrize(
    "text",
    [
        'term,synonyms\nDeploy,"ship, go live"\nC#,csharp\n',
        "term,synonyms\nDeploy,ship,go live\nC#,csharp",
        "```csv\nterm,synonyms\nDeploy,ship;go live\nC#,csharp\n```\n",
        "term, synonyms\rDeploy, ship; go live\rC#, csharp\r",
        '\ufeffTerm;Synonyms\r\nDeploy;"ship;go live"\r\nC#;csharp\r\n;\r\n',
        "sep=;\nterm;synonyms\nDeploy;ship, go live\nC#;csharp\n",
        "term\tsynonyms\nDeploy\tship|go live\nC#\tcsharp\n",
        '"term";"synonyms"\n"Deploy";"ship\ngo live"\n"C#";"csharp"\n',
        'Our glossary,,\n,,\nterm,synonyms,\nDeploy,"ship, go live",\n\nterm,synonyms,\nC#,csharp,',
        'Aliases,Definition,Name\n"ship, go live","To release, at last",Deploy\ncsharp,,C#\n',
        "id,Term,Synonym 1,Synonym 2\n1,Deploy,ship,go live\n2,C#,csharp,N/A\n",
        "term,Synonym(s),notes\n Deploy ,ship;go\xa0live\nC#,csharp,-\n",
    ],
)
def test_ways_of_saving_one_glossary(read, text):
    assert read(text) == GLOSSARY


@pytest.mark.parametrize("name", ["glossary.TSV", "glossary.txt", "glossary"])
def test_a_glossary_can_have_another_ending(read, name):
    assert read("term\tsynonyms\nDeploy\tship, go live\nC#\tcsharp\n", name) == GLOSSARY


def test_a_text_file_with_directives_is_still_markdown(read):
    assert read("synonyms:: ship", "deploy.txt") == {"deploy": ("ship",)}


def test_a_table_in_a_note_is_a_glossary_if_it_has_synonyms(read):
    text = "| Term | Synonyms |\n|---|---|\n| **Deploy** | ship<br>go live |\n| `C#` | csharp |\n"
    other = "\n| Term | Meaning |\n|---|---|\n| Net 30 | Pay in a month |\n"
    assert read(text + other, "words.md") == {"words": (), **GLOSSARY}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "Deploy,ship\n", "no header row"),
        ("a.csv", "name,description\nAnn,tall\n", "no header row"),
        ("a.yaml", "Deploy: [ship]\n", "no header row"),
        ("a.csv", "term,synonyms\n", "no row under its header"),
        ("a.csv", 'term,synonyms\nA,"b\nC,d\n', "line 2: not valid CSV"),
        ("a.csv", "term,synonyms,definition\nA,b\nC,d,e,text\n", "line 3: .* more cells"),
        ("a.csv", "term,synonyms\n,b\n", "line 2: the row has no term"),
        ("a.md", "# {{title}}", "is a template"),
        ("a.xlsx", "PK", "Save it as CSV"),
    ],
)
def test_what_is_no_clear_glossary_is_refused(read, name, text, cause):
    with pytest.raises(terragraph.InvalidInputError, match=rf"{name}.*{cause}"):
        read(text, name)


def test_a_glossary_in_a_folder_finds_links_and_is_left_alone_by_teaching(memory, make_role, root):
    text = "term,synonyms,related\nDeploy,ship,Rollback\nRollback,revert,\n"
    role = make_role(files={"deploy.csv": text})
    memory.capture("Revert with the red button.")
    memory.roles.teach(role, "Deploy", ["launch"])
    assert [len(memory.retrieve(term, role, all=True)) for term in ("ship", "launch")] == [1, 1]
    with pytest.raises(terragraph.InvalidInputError, match=r"deploy\.csv, line 2"):
        memory.roles.remove(role, "Deploy", ["ship"])
    assert (root / "roles" / role / "deploy.csv").read_text() == text
