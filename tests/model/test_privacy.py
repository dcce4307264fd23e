import itertools

import pytest
from conftest import all_bytes

import terragraph
from terragraph.model.credentials import MASK, credentials_in, masked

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
    ("DB_PASSWORD_PROD={}", "swordfish"),
    ("OPENAI_KEY={}", RANDOM),
    ("API_KEY_2={}", "abcd1234"),
    ("https://{}@git.example/app.git", RANDOM),
    ("Authorization: token {}", RANDOM),
    ("docker login -u ada -p {} registry.example", "swordfish"),
    ("hvs.{}", RANDOM),
    ("gsk_{}", RANDOM),
]
HEX = "3f786850e387550fdab836ed7e6dc881de23001b"
UUID = "0b6f3c1e-5d0a-4c57-9a55-2f1f6f0c7e11"
# Exactly the secret is masked in each.
PLACES = [
    ("DB_PASSWORD_BILLING_EU={}", "hunter2x"),
    ("dbPasswordStaging: {}", "hunter2x"),
    ("PGPASSWORD={} psql", "swordfish"),
    ("GITHUB_TOKEN_RELEASE_BOT={}", HEX),
    ("stripe.key = '{}'", RANDOM),
    ("HEROKU_KEY={}", UUID),
    ("COSMOS_PRIMARY_KEY={}", RANDOM + "=="),
    ("İİİ config['api_key'] = '{}'", "abcd1234"),
    ('{{"auth": "{}"}}', RANDOM),
    ("token_url=https://id.example/?token={}", RANDOM),
    ("SESSION_TOKEN={} next", RANDOM * 20),
    ('"token": "{}"', RANDOM * 20),
    ("<password>{}</password>", "hunter2x"),
    ('<add key="ClearTextPassword" value="{}" />', "swordfish"),
    ("- name: DB_PASSWORD\n  value: {}", "hunter2x"),
    ("CREATE ROLE app PASSWORD '{}';", "swordfish"),
    ("aws configure set aws_secret_access_key {}", RANDOM),
    ("https://{}:x-oauth-basic@git.example", HEX),
    ("https://{}:@git.example", HEX),
    ("authorization: {}", HEX),
    ("Proxy-Authorization: Negotiate {}", RANDOM + "=="),
    ('{{"Authorization": "SSWS {}"}}', RANDOM),
    ("Authorization: Token token={}", HEX),
    ("Authorization: AWS4-HMAC-SHA256 SignedHeaders=host, Signature={}", HEX),
    ('Authorization: Digest username="ada", response="{}"', HEX),
    ("Ocp-Apim-Subscription-Key: {}", HEX),
    ("X-Auth: {}", RANDOM),
    ("Cookie: theme=dark; sessionid={}; lang=en", HEX),
    ("docker login -p {}", "swordfish"),
    ("podman login \\\n  -u ada \\\n  -p '{}' registry.example", "correct horse"),
    ("az login -u ada -p {}", "S3cret99"),
    ("sshpass -p {} ssh -p 2222 host", "swordfish"),
    ("redis-cli -h cache -a {} ping", "swordfish"),
    ("mongosh -u ada -p {}", "S3cret99"),
    ("mysql -u root -p'{}' app", "S3cret99"),
    ("sqlcmd -U sa -P {}", "S3cret99"),
    ("ldapsearch -x -w {}", "S3cret99"),
    ("openssl rsa -passin pass:{}", "S3cret99"),
    ("curl -su admin:{} localhost", "S3cret99"),
    ("keytool -storepass {}", "S3cret99"),
    ("deploy --client-secret {} --yes", RANDOM),
    ("https://hooks.slack" + ".com/services/{}", "T01/B01/" + RANDOM),
    ("https://api.telegram.org/bot{}/getMe", "123456789:AA" + RANDOM[:33]),
]
TOKENS = [
    "glrt-" + RANDOM,
    "glpat-" + RANDOM + ".01.1a2b3c4d5",
    "dop_v1_" + (HEX * 2)[:64],
    "shpat_" + HEX[:32],
    "dapi" + HEX[:32],
    "lin_api_" + RANDOM * 2,
    "dp.st.prod." + RANDOM * 2,
    "s." + RANDOM[:24],
    "sha256~" + RANDOM * 2,
    "AGE-SECRET-KEY-1" + RANDOM.upper() * 2,
    "MT" + RANDOM[:24] + "." + RANDOM[:6] + "." + RANDOM,
    "abc8Q~" + RANDOM[:34],
    RANDOM[:14] + ".atlasv1." + RANDOM * 2,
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
    "PRIMARY_KEY=id TOKEN_LIMIT=4096 PASSWORD_MIN_LENGTH=12 password_file=/run/secrets/db",
    "PASSWORD_HASHER=pbkdf2_sha256 PASSWORD_STORAGE=keychain SECRET_NAME=prod1db2creds",
    "PASSWORD_ROTATION=90days TOKEN_BUDGET=128k JIRA_KEY=PROJ-1234",
    f"cache key={HEX} CACHE_KEY={RANDOM} Idempotency-Key: {UUID} key: {HEX}",
    f"PUBLIC_KEY={RANDOM} API_KEY_ID={RANDOM} PRIMARY_KEY={UUID} monkey={RANDOM}",
    f"author={RANDOM} tokenizer=cl100k_base renderPass=main PWD=/home/ada the token {HEX}",
    "OPENAI_KEY=your-key-here REDIS_KEY=user42 API_KEY_2=$SECOND SORT_KEY=createdAt2024",
    "ssh://git@host/app.git https://ada.lovelace1815@git.example https://TOKEN@host",
    f"https://{HEX[:32]}@o1.ingest.sentry.io/2",
    "Authorization: token $GITHUB_TOKEN, Authorization: Bearer <token>, Authorization: required",
    "Authorization: Basic authentication is off. Authorization: OAuth2 client-credentials",
    "Authorization: AWS4-HMAC-SHA256 is the scheme. Cookie: theme=dark; session=abc",
    "docker run -p 8080:80 app; docker run --name mongo -p 27017:27017 mongo",
    "docker login --password-stdin registry.example && mkdir -p build/output",
    'docker login -u ada -p "$REGISTRY_PASSWORD"; sshpass -e ssh -p 2222 host',
    "Never use docker login -p because it leaks. The --password option is gone.",
    "mysql -u root -p shop; find /var/lib/mysql -print; redis-cli -p 6379",
    "ghp_" + "x" * 36 + " glpat-YOUR_TOKEN_GOES_RIGHT_HERE hvs.the-token-of-your-own-service",
    f"npm_config_registry_URL2 hf_hub_download_v2_cached 4b1d{HEX[4:]} 4b1d{(HEX * 2)[:60]}",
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
    assert secret.encode() not in all_bytes(root)
    assert "[masked]" in memory.show("a").descriptor


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_ids_and_placeholders_pass(text):
    assert masked(text) == text


@pytest.mark.parametrize(("template", "secret"), PLACES, ids=[t[:30] for t, _ in PLACES])
def test_a_secret_is_found_by_its_name_header_address_or_option(template, secret):
    assert masked(template.format(secret)) == template.format(MASK)


@pytest.mark.parametrize("token", TOKENS, ids=[token[:6] for token in TOKENS])
@pytest.mark.parametrize("template", ["{}", "Use {}.", "é `{}`", "https://example.invalid/?a={}&b"])
def test_a_token_is_found_by_its_shape(template, token):
    assert masked(template.format(token)) == template.format(MASK)


def test_masked_text_has_no_credential():
    texts = [template.format(secret) for template, secret in SECRETS + PLACES] + TOKENS
    for first, joint, second in itertools.product(texts, ("", " "), texts[::5]):
        assert not credentials_in(masked(first + joint + second))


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
    assert b"hunter2" not in all_bytes(root)
    assert b"zq9zq9" not in all_bytes(root)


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
        assert "password=[masked]" in result.out
        assert "hunter2" not in result.out
        assert saved.id in result.err
