"""Recognise evident credentials. Hashes, ids and placeholders are none."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MASK = "[masked]"

# Each shape has a sign that the text must contain, so most text costs no pattern at all.
_SHAPES = (
    (
        "a private key",
        "PRIVATE KEY",
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=(?:[\s>]|\\[rn]){0,9}[\w+/=-]{4})"
        r"(?:[\w\s+/=:,.>\\]|-(?!----))*+(?:-----END [A-Z ]{1,50}-----)?",
    ),
    ("an AWS access key", "IA", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a GitHub token", "gh", r"\bgh[pousr]_[A-Za-z0-9]{30,}"),
    ("a GitHub token", "github_pat_", r"\bgithub_pat_\w{30,}"),
    ("a GitLab token", "glpat-", r"\bglpat-[\w-]{20,}"),
    ("a Slack token", "xox", r"\bxox[abeprs]-\d[\w-]{10,}"),
    ("a Slack token", "xapp-", r"\bxapp-\d-[\w-]{20,}"),
    ("a SendGrid key", "SG.", r"\bSG\.[\w-]{16,}+\.[\w-]{16,}"),
    ("a webhook secret", "whsec_", r"\bwhsec_[A-Za-z0-9+/=]{20,}"),
    ("a Google token", "ya29.", r"\bya29\.[\w-]{20,}"),
    ("a password in a header", ": Basic ", r"(?<=uthorization: Basic )[A-Za-z0-9+/]{12,}=*"),
    ("a Slack webhook", "hooks.slack", r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{16,}"),
    (
        "an API key",
        "sk-",
        r"(?<![\w-])sk-(?![a-z-]+(?![\w-]))(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{20,}",
    ),
    ("a Stripe key", "k_", r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    ("a Google API key", "AIza", r"\bAIza[\w-]{35}"),
    ("an npm token", "npm_", r"\bnpm_[A-Za-z0-9]{36}"),
    ("a PyPI token", "pypi-Ag", r"\bpypi-Ag[\w-]{40,}"),
    ("a Hugging Face token", "hf_", r"\bhf_[A-Za-z0-9]{30,}"),
    ("a terragraph token", "tgk_", r"\btgk_[0-9a-f]{64}"),
    ("a web token", "eyJ", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    ("a bearer token", "earer ", r"(?<=[Bb]earer )(?=[\w.~+/-]{0,40}\d)[\w.~+/-]{20,}=*"),
)
# A sign, and a pattern in which `value` is a password unless it is a placeholder.
_PASSWORD_PLACES = (
    ("://", r"://[^\s/:@]{0,200}:(?!\d{1,5}[?#])(?P<value>[^\s/]{1,200})@[\w\[]"),
    ("curl ", r"\bcurl [^\n]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,100}:(?P<value>[^\s\"']{4,200})"),
    ("mysql", r"\bmysql\w* (?:[^\n]{0,200}? )?-p(?P<value>[^\s\"'`]{4,200})"),
)
_KEY_SIGNS = ("pass", "pwd", "secret", "token", "key")
_ASSIGNMENT = (
    r"(?i)(?:(?P<password>pass(?:word|wd|phrase)|[_.-]pass|[_.;-]pwd)|secret(?:[_-]?key(?:_base)?)?"
    r"|token|(?:api|access|private|account|encryption|signing|master)[_ -]?key)"
    r"""["'`*]{0,2}(?:[ \t]{0,40}(?:(?P<equals>=>|:?=(?!=))|:(?:\*\*(?= ))?)[ \t]{0,40}| is """
    r"|(?<=--password) )"
    r"""(?:(?P<quote>["'`])(?P<quoted>[^"'`\n]{1,300})(?P=quote)"""
    r"""|(?P<value>(?:[^\s"'`,;]|;(?=[^\s=;]{1,50}(?:\s|$))){1,300}))"""
)
_PLACEHOLDER = (
    # Variables, templates, paths and code.
    r"\$(?:[{(]|[A-Z0-9_]+$|[a-z_]+$)|[%<{\[(*~\\]|\.\.|/[a-z.]+/|[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|[A-Za-z_.]+[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+$|[a-z]+(?:_[a-z]+)+$"
    # Words that stand for a secret, or describe one.
    r"|(?i:x{3}|(?:op|vault|env|file|arn):|path/|(?:argon2|sha-?\d|pbkdf2|base64|md5)\w{0,3}$"
    r"|(?:none|null|nil|true|false|str|string|required|optional|example|changeme|redacted|value)$"
    r"|(?:[a-z]+[_ -])*(?:my|your|the|new)?(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)"
    r"(?:[_ -][a-z]+)*$)"
)
# Such as "base64-encoded" or "color-blue-500", after a colon or "is".
_HYPHENATED_WORDS = r"[a-z0-9]{1,9}(?:-[a-z0-9]{1,9})+"


class Credential(NamedTuple):
    start: int
    end: int
    kind: str


def credentials_in(text: str) -> list[Credential]:
    """In order of their start. They can overlap."""
    found = []
    for kind, sign, pattern in _SHAPES:
        if sign in text:
            found += [Credential(*match.span(), kind) for match in re.finditer(pattern, text)]
    for sign, pattern in _PASSWORD_PLACES:
        if sign in text:
            found += [
                Credential(*match.span("value"), "a password")
                for match in re.finditer(pattern, text)
                if not re.match(_PLACEHOLDER, match["value"])
            ]
    if any(map(text.lower().__contains__, _KEY_SIGNS)):
        found += _assigned(text)
    return sorted(found)


def masked(text: str) -> str:
    kept, position = [], 0
    for start, end, _ in credentials_in(text):
        if start >= position:
            kept += [text[position:start], MASK]
        position = max(position, end)
    return "".join(kept) + text[position:]


def _assigned(text: str) -> Iterator[Credential]:
    for match in re.finditer(_ASSIGNMENT, text):
        group = "quoted" if match["quoted"] else "value"
        value = match[group] if match["quoted"] else match[group].rstrip(".)")
        if re.match(_PLACEHOLDER, value) or len(value) < (4 if match["password"] else 8):
            continue
        if not match["equals"] and re.fullmatch(_HYPHENATED_WORDS, value) and len(value) < 24:
            continue
        # "Password: ask the team" is prose, and "token=expired" is no secret.
        is_mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value) and " " not in value
        if is_mixed or (match["password"] and (match["equals"] or match["quoted"])):
            kind = "a password" if match["password"] else "a secret in an assignment"
            yield Credential(match.start(group), match.start(group) + len(value), kind)
