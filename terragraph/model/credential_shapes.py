"""The tokens that can be told by their shape alone. Loaded only for text with a token-like run."""

import re
from collections.abc import Iterator

_HEX = "[0-9a-fA-F]"
_BASE62 = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/=]"
_URL_SAFE = "[A-Za-z0-9_-]"
_END = "(?![A-Za-z0-9])"

# A kind, its prefixes, and a pattern for the rest. Issuers lengthen their tokens, so only a prefix
# that other text can have gets an exact length.
_PREFIXED = (
    ("a 1Password key", "A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    ("a 1Password token", "ops_eyJ", r"[\w+/=-]{60,}"),
    ("an Adobe secret", "p8e-", _URL_SAFE + "{32,}"),
    ("an age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58,}"),
    ("an Airtable token", "pat", rf"{_BASE62}{{14}}\.{_HEX}{{64,}}"),
    ("an Alibaba access key", "LTAI", _BASE62 + "{20}" + _END),
    ("an API key", "sk-", rf"(?<![_-]sk-)(?=[\w-]{{0,60}}?{_BASE62}{{16}})[\w-]{{20,}}"),
    ("an API key", "sk-ant-", _URL_SAFE + "{80,}"),
    ("an Artifactory token", "AKCp cmVmd", _BASE62 + "{59,69}" + _END),
    ("an Atlassian token", "ATATT3 ATCTT3", r"[\w=-]{100,}"),
    ("an Authress key", "sc_ ext_ scauth_ authress_", r"\w{5,30}\.\w{4,6}\.acc[\w.+/=-]{40,}"),
    ("an AWS access key", "AKIA ASIA ABIA ACCA", "[A-Z0-9]{16}" + _END),
    ("an AWS access key", "A3T", "[A-Z0-9]{17}" + _END),
    ("an AWS Bedrock key", "ABSK", _BASE64 + "{100,}"),
    ("an AWS Bedrock key", "bedrock-api-key-", _BASE64 + "{28,}"),
    ("a Brevo key", "xkeysib- xsmtpsib-", _URL_SAFE + "{64,}"),
    ("a ClickHouse secret", "4b1d", _BASE62 + "{38}" + _END),
    ("a Clojars token", "CLOJARS_", _BASE62 + "{60,}"),
    ("a Cloudflare key", "v1.0-", f"{_HEX}{{24}}-{_HEX}{{100,}}"),
    ("a Databricks token", "dapi", _HEX + r"{32,}(?:-\d)?"),
    ("a Defined Networking key", "dnkey-", r"[\w=-]{70,}"),
    ("a DigitalOcean token", "doo_v1_ dop_v1_ dor_v1_", _HEX + "{64,}"),
    # The first part is the bot's number in base64.
    ("a Discord token", "MT Mj Mz ND NT Nj Nz OD OT", r"\w{21,26}\.[\w-]{6,7}\.[\w-]{27,}"),
    ("a Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", rf"(?:[\w-]{{1,40}}\.)?{_BASE62}{{40,}}"),
    ("a Dropbox token", "sl.", r"(?:u\.)?[\w=-]{130,}"),
    ("a Duffel token", "duffel_live_ duffel_test_", r"[\w=-]{43,}"),
    ("a Dynatrace token", "dt0c01.", rf"{_BASE62}{{24}}\.{_BASE62}{{64,}}"),
    ("an EasyPost key", "EZAK EZTK", _BASE62 + "{54}" + _END),
    ("a Facebook token", "EAAC EAAM", rf"(?<![+/]....){_BASE62}{{100,}}+(?![+/=])"),
    ("a Flutterwave key", "FLWSECK- FLWSECK_TEST-", _URL_SAFE + "{12,}"),
    ("a Fly.io token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/=-]{43,}"),
    ("a Frame.io token", "fio-u-", r"[\w=-]{64,}"),
    ("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", _BASE62 + "{30,}"),
    ("a GitHub token", "github_pat_", r"\w{30,}"),
    (
        "a GitLab token",
        "glpat- glagent- glcbt- gldt- glffct- glft- glimt- gloas- glptt- glrt- glsoat- GR1348941",
        _URL_SAFE + r"{20,}(?:(?:\.[0-9a-z]{2})?\.[0-9a-z]{9}\b)?",
    ),
    ("a GitLab session", "gitlab_session=", _BASE62 + "{32,}"),
    ("a Google API key", "AIza", _URL_SAFE + "{35,}"),
    ("a Google secret", "GOCSPX-", _URL_SAFE + "{28,}"),
    ("a Google token", "ya29.", r"(?:c\.)?[\w-]{20,}"),
    ("a Grafana token", "eyJrIjoi glc_", _BASE64 + "{32,}"),
    ("a Grafana token", "glsa_", r"\w{41,}"),
    ("a Groq key", "gsk_", _BASE62 + "{30,}"),
    ("a Harness token", "pat. sat.", rf"[\w-]{{22}}\.{_BASE62}{{24}}\.{_BASE62}{{20,}}"),
    ("a Heroku key", "HRKU-", _URL_SAFE + "{36,}"),
    ("a Hugging Face token", "hf_ api_org_", _BASE62 + "{30,}"),
    ("an Infracost key", "ico-", _BASE62 + "{32}" + _END),
    ("an Intra 42 secret", "s-s4t2ud- s-s4t2af-", _HEX + "{64,}"),
    ("a Linear key", "lin_api_", _BASE62 + "{40,}"),
    ("a New Relic key", "NRAK- NRII-", _URL_SAFE + "{27,}"),
    ("a Notion token", "ntn_", _BASE62 + "{40,}"),
    ("an npm token", "npm_", _BASE62 + "{36,}"),
    ("an Octopus Deploy key", "API-", "[A-Z0-9]{26,32}" + _END),
    ("an OpenShift token", "sha256~", _URL_SAFE + "{43,}"),
    ("a Perplexity key", "pplx-", _BASE62 + "{40,}"),
    ("a PlanetScale token", "pscale_tkn_ pscale_oauth_ pscale_pw_", r"[\w=.-]{31,}[\w=-]"),
    ("a Postman key", "PMAK-", f"{_HEX}{{24}}-{_HEX}{{34,}}"),
    ("a Prefect key", "pnu_ pnb_", _BASE62 + "{36,}"),
    ("a Pulumi token", "pul-", _HEX + "{40,}"),
    ("a PyPI token", "pypi-Ag", _URL_SAFE + "{40,}"),
    ("a ReadMe key", "rdme_", _BASE62 + "{70,}"),
    ("a RubyGems key", "rubygems_", _HEX + "{48,}"),
    ("a Scalingo token", "tk-us-", _URL_SAFE + "{48,}"),
    ("a SendGrid key", "SG.", r"[\w-]{16,}+\.[\w-]{16,}"),
    ("a Sentry token", "sntrys_ sntryu_", r"[\w+/=]{64,}"),
    ("a SettleMint token", "sm_aat_ sm_pat_ sm_sat_", _BASE62 + "{16,}"),
    ("a Shippo token", "shippo_live_ shippo_test_", _HEX + "{40,}"),
    ("a Shopify token", "shpat_ shpca_ shppa_ shpss_", _HEX + "{32,}"),
    ("a Slack token", "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs-", r"\d[\w-]{10,}"),
    ("a Slack token", "xoxa- xoxr-", _BASE62 + "{11,}"),
    ("a Slack token", "xapp-", r"\d-[\w-]{20,}"),
    ("a Sonar token", "sqa_ sqp_ squ_", _BASE62 + "{40,}"),
    ("a Sourcegraph token", "sgp_", r"\w{40,}"),
    ("a Square token", "sq0atp- sq0csp-", _URL_SAFE + "{22,}"),
    # Base64 of binary data often has this prefix, with more zeros after it.
    ("a Square token", "EAAA", r"(?<![+/]....)(?![\w-]{0,57}AAA)[\w-]{60}(?![\w+/=-])"),
    ("a Stripe key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", _BASE62 + "{16,}"),
    ("a terragraph token", "tgk_", _HEX + "{64,}"),
    ("a Twilio key", "SK", _HEX + "{32}" + _END),
    ("a Typeform token", "tfp_", r"[\w=.-]{58,}[\w=-]"),
    ("a Vault token", "hvs. hvb. hvr.", _URL_SAFE + "{24,}"),
    ("a Vault token", "s.", rf"(?<![._]s\.)(?=[A-Za-z]{{0,23}}\d){_BASE62}{{24}}(?![\w(])"),
    ("a web token", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    ("a web token in base64", "ZXlK", _BASE64 + "{80,}"),
    ("a webhook secret", "whsec_", _BASE64 + "{20,}"),
    ("an xAI key", "xai-", _BASE62 + "{60,}"),
    ("a Yandex key", "AQVN", _URL_SAFE + "{35,38}" + _END),
)
# A kind, a sign that the text must contain, and a pattern. These have no prefix.
_MARKED = (
    ("an Azure secret", "Q~", r"(?<![\w~.])[\w~.-]{3}\dQ~[\w~.-]{30,}[\w~-]"),
    ("a Discord webhook", "/webhooks/", r"(?<=\.com/api/webhooks/)\d{17,20}/[\w-]{60,}"),
    ("a MaxMind key", "_mmk", rf"\b{_BASE62}{{6}}_{_BASE62}{{29}}_mmk\b"),
    (
        "a Slack webhook",
        "hooks.slack",
        r"(?:(?<=/services/)|(?<=/triggers/)|(?<=/workflows/))T\w+/(?:\w+/){1,2}\w{16,}",
    ),
    ("a Teams webhook", "/IncomingWebhook/", rf"(?<=/IncomingWebhook/){_HEX}{{32}}/[\w/-]{{36,}}"),
    ("a Telegram token", ":AA", r"(?<!\d)\d{5,16}:AA[\w-]{33}(?![\w-])"),
    ("a Terraform token", ".atlasv1.", rf"\b{_BASE62}{{14}}\.atlasv1\.[\w=-]{{60,}}"),
)
# Such as "xxxxxxxx", "your-token-goes-here" or "YOUR_TOKEN_GOES_HERE" after a prefix.
_STAND_IN = r"(?i:x{8})|^(?:[a-z]+(?:[_.-][a-z]+)+|[A-Z]+(?:_[A-Z]+)+)$"

# Every word of a run is looked up by its first two characters.
_WORDS = bytes.maketrans(b"_-.~+/=", b"       ")
_BY_HEAD: dict[bytes, list[tuple[str, str, str]]] = {}
for _kind, _prefixes, _rest in _PREFIXED:
    for _prefix in _prefixes.split():
        _head = _prefix.encode()[:2].translate(_WORDS).strip()
        _BY_HEAD.setdefault(_head, []).append((_kind, _prefix, _rest))


def tokens_in(text: str, runs: bytes) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each. `runs` has the token-like runs of `text`."""
    for head in {word[:2] for word in runs.translate(_WORDS).split()} & _BY_HEAD.keys():
        for kind, prefix, rest in _BY_HEAD[head]:
            if prefix in text and prefix.encode() in runs:
                literal = re.escape(prefix)
                # A search is much faster when its pattern starts with a literal.
                pattern = f"{literal}(?<!{_BASE62}{literal})({rest}{_BASE62}*)"
                for match in re.finditer(pattern, text):
                    if not re.search(_STAND_IN, match[1]):
                        yield *match.span(), kind
    for kind, sign, pattern in _MARKED:
        if sign in text:
            for match in re.finditer(pattern, text):
                if not re.search(_STAND_IN, match[0]):
                    yield *match.span(), kind
