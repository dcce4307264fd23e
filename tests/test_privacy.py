import pytest
from conftest import all_bytes

import terragraph
from terragraph.model.credentials import masked

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Zq9xK2mP7vB4nL8wR3tY6uH1jC5dF0gS2aE7"
SECRETS = [
    ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", RANDOM),
    ("key AKIA{} here", RANDOM[:16].upper()),
    ("use ghp_{}", RANDOM),
    ("xoxb-1234-{}", RANDOM),
    ("sk-proj-{}", RANDOM),
    ("sk_live_{}", RANDOM),
    ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}", RANDOM),
    ("Authorization: Bearer {}", RANDOM),
    ("postgres://app:{}@db.internal/app", "s3cr@t"),
    ("password={}", "hunter2"),
    ("**Password:** {}", "hunter2x"),
    ("`password`: `{}`", "hunter2x"),
    ('DB_PASSWORD     = "{}"', "$uperS3cret!"),
    ("password=Tr0ub4dor(3;{}", "rest99"),
    ("Uid=sa;Pwd={};Database=app", "Hunter2x"),
    ("SECRET_KEY_BASE={}", "ab12" * 16),
    ("aws_secret_access_key = /{}", RANDOM),
    ("psql --password {}", "hunter2x"),
    ("curl -u admin:{} localhost", "S3cret99"),
    ("mysql -u root -p{}", "S3cretPw9"),
    ("Authorization: Basic {}", RANDOM),
    ("export DB_PASSWORD={}", "swordfish"),
    ('{{"password": "{}"}}', "correct horse"),
    ("The password is {}.", "hunter2"),
    ("api_key: {}", RANDOM),
    ("AWS_SECRET_ACCESS_KEY = '{}'", RANDOM),
]
HARMLESS = [
    "The password is base64-encoded. The API key is sha256-hashed. password: argon2id",
    "connect(user=user, password=db_pw); existingSecret: pg-creds-v2; token: color-blue-500",
    "git checkout sk-refactor-internationalization; http://localhost:8080?email=a@b.example",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b fixed it",
    "id 0b6f3c1e-5d0a-4c57-9a55-2f1f6f0c7e11, sha256:" + "ab12" * 16,
    "Password: ask the platform team. The password is rotated monthly.",
    "password=$DB_PASSWORD, token=${TOKEN}, api_key=<your key>, secret=***",
    "password = os.environ['PW']; token = settings.api_token; password=None",
    "mysql --password=password; postgres://user:password@localhost:5432/app",
    "max_tokens=4096, token: expired, cache key=user42",
    "git@example.invalid:team/app.git and https://example.invalid:8080/a@b",
    "Never commit a file that starts -----BEGIN PRIVATE KEY----- to git.",
    "Use sk-learn-compatible-estimators-only and the task-1234567890abcdef1234 branch",
]


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=[t[:20] for t, _ in SECRETS])
def test_a_credential_fails_a_deliberate_capture_and_is_masked_otherwise(
    memory, add, root, template, secret
):
    text = template.format(secret)
    with pytest.raises(terragraph.CredentialError, match="--allow-secrets") as refusal:
        memory.capture(text)
    assert secret not in str(refusal.value)
    assert memory.save(text, source="hook").masked
    assert add({"id": "a", "content": "imported", "descriptor": text}).masked
    assert secret.encode() not in all_bytes(root) and "[masked]" in memory.show("a").descriptor


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_ids_and_placeholders_pass(text):
    assert masked(text) == text


def test_every_way_in_checks_for_credentials_and_private_parts(cli, memory, root):
    saved = memory.capture("text", item_type="Blocker")
    ways = [
        ("amend", saved.id),
        ("amend", saved.id, "--title"),
        ("resolve", saved.id, "--note"),
        ("supersede", saved.id),
        ("capture", "x", "--concept"),
    ]
    for way in ways:
        assert "looks like a password" in cli("memory", *way, "password=hunter2").err
        assert (
            "<private> parts were removed"
            in cli("memory", *way, f"{way[0]}<private>zq9zq9</private>").out
        )
    assert cli("role", "teach", "default", "Key", "password=hunter2").code == 1
    assert b"hunter2" not in all_bytes(root) and b"zq9zq9" not in all_bytes(root)


def test_an_unclosed_tag_hides_the_rest_of_an_automatic_capture(memory):
    assert memory.capture("kept <Private>hidden, all of it", source="auto").content == "kept "


def test_a_stored_credential_is_masked_in_what_an_agent_gets(cli, memory):
    cli(
        "memory",
        "capture",
        "redis has password=hunter2",
        "--allow-secrets",
        "--title",
        "pwd.pass=hunter2",
    )
    (saved,) = memory.list()
    assert "hunter2" in saved.content
    for arguments in (("apply", "--prompt", "redis"), ("briefing",)):
        result = cli("memory", *arguments)
        assert "password=[masked]" in result.out and "hunter2" not in result.out
        assert saved.id in result.err
