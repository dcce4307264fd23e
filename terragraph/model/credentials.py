"""Recognise evident credentials. Hashes, ids and placeholders are none.

A hook imports this before every prompt, and an import scans every memory. So each pattern is
compiled only when the text has a sign of it, and most text costs no pattern at all.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    _Meaning = Literal["password", "some password", "secret", "some secret", "any key"]

MASK = "[masked]"

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?=(?:[\s>]|\\[rn]){0,9}[\w+/=-]{4})"
    r"(?:[\w\s+/=:,.>\\]|-(?!----))*+(?:-----END [A-Z0-9 ]{1,50}-----)?"
)
_BEARER = r"earer (?<=[Bb]earer )(?=[\w.~+/-]{0,40}\d)([\w.~+/%-]{20,}=*)"

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_TOKEN_CHARACTERS = _NAME_CHARACTERS.encode() + b"~+/="
_PLAIN_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz_-.~+/="
# Turns a token's characters into "a", and every other into a space.
_AS_RUNS = bytes.maketrans(
    bytes(range(256)) + _TOKEN_CHARACTERS, b" " * 256 + b"a" * len(_TOKEN_CHARACTERS)
)
_AS_WORDS = bytes.maketrans(b"_-.~+/=", b" " * 7)
_LONGER_THAN_WORDS = 20
_SHORTEST_RUN = b"a" * 16

_URL_PASSWORD = r"://[^\s/:@]{0,200}:(?!\d{1,5}[?#])([^\s/]{1,200})@[\w\[]"
# The user in an SSH or Sentry address is public.
_URL_USER = r"://(?<!ssh://)([\w.~+=%-]{12,}+)(?::[^\s/@]{0,40})?@(?![\w.-]{0,60}sentry)[\w\[]"

_NEXT = r"(?:[ \t]{1,9}|=)"
_USER = r"""["']?[^\s:"']{0,100}:"""
# A sign, a command, and what precedes the password in its arguments. These options mean something
# else to other commands, whereas `--password` and its like are found by their name.
_COMMANDS = (
    (
        " login",
        r"(?:docker|podman|nerdctl|buildah|skopeo|oras|crane|registry|az|acr|oc|cf) login",
        "-p" + _NEXT + "?",
    ),
    ("mysql", r"mysql\w{0,20}", r"-p(?!(?:rint0?|erm|ath|rune)\b)"),
    ("mariadb", r"mariadb[\w-]{0,20}", r"-p(?!(?:rint0?|erm|ath|rune)\b)"),
    ("mongo", r"mongo(?:sh|dump|restore|import|export|stat|top|files)?", "-p" + _NEXT),
    ("-cli ", r"(?:redis|valkey)-cli", "-a" + _NEXT),
    ("sqlcmd", "sqlcmd", "-P" + _NEXT + "?"),
    ("cqlsh", "cqlsh", "-p" + _NEXT),
    ("sshpass", "sshpass", r"(?<=sshpass )-p" + _NEXT + "?"),
    ("twine ", "twine", "-p" + _NEXT),
    ("ldap", r"ldap[a-z]{3,7}", "-w" + _NEXT),
    ("mosquitto_", r"mosquitto_[ps]ub", "-P" + _NEXT),
    ("ipmitool", "ipmitool", "-P" + _NEXT),
    ("zip ", r"(?:un)?zip", "-P" + _NEXT),
    ("7z", r"7z[arz]?", "-p"),
    ("openssl", "openssl", r"(?:-k |-pass(?:in|out|word)? pass:)"),
    ("smbclient", "smbclient", r"""(?:-U|--user)[ =]["']?[^\s%]{1,100}%"""),
    ("curl ", "curl", rf"(?:-[A-Za-z]{{0,5}}[uU] ?|--(?:proxy-)?user[ =]){_USER}"),
)
_ARGUMENTS = r"(?: (?:\\\r?\n|(?! (?:&&|\|)|[.;] )[^\n`])*+)"
_ARGUMENT = r"""(?:(["'])(?P<quoted>[^"'\n]{4,200})\1|(?P<value>(?!-)[^\s"'`]{4,}))"""
_PORTS = r"[\d.]+:[\d:]+(?:/\w+)?$"
# What follows an option in a sentence about it.
_PROSE = r"(?:flag|option|switch|argument|here|there|instead|again|anymore)s?$"

_NAME_SIGNS = ("pass", "pwd", "secret", "token", "key", "auth", "cred", "cookie")
# The end of a name and what joins it to a value, in lower case. It is compiled for much ordinary
# text, so it is kept small and the rest is left to `_JOINT`.
_NAME_END = (
    rf"(?:{'|'.join(_NAME_SIGNS)})[\w.-]{{0,60}}+"
    r"""(?=["'`*\]]*+\s*+(?:[=:>]|\?=|value)| (?:is )?["'`]?[^\s\d]{0,40}+\d| (?:is )?["'`]"""
    r"| (?:is )?\S{20})"
)
_JOINT = (
    r"""(?:["'`*]{0,2}\]?(?:[ \t]{0,40}(?:(?P<equals>=>|[:?]?=(?!=))|:(?!:)(?:\*\*(?= ))?)"""
    r"""[ \t]{0,40}| is |\s{1,40}value(?:=|: ))|>(?=[^\s<]{1,300}</)|(?P<space> ))"""
)
_VALUE = (
    r"""(?:(?P<quote>["'`])(?P<quoted>[^"'`\n]{1,300})(?P=quote)"""
    r"""|(?:["'`](?=[^\s"'`]{300}))?"""
    r"""(?P<value>(?:[^\s"'`,;<]|<(?!/)|;(?=[^\s=;]{1,50}(?:\s|$))){1,300}+))"""
)
_REST_OF_VALUE = r"""[^\s"'`,;]*"""
# Any scheme or none, then a token.
_AUTHORIZATION = (
    r"""["'`]?(?:[A-Za-z][\w-]{1,30} )?(?:[a-z]{3,5}="?(?=\w))?(?P<value>[\w.~+/:@%|-]{8,}+=*)"""
)
# The secret ones among the parameters of a scheme, and among cookies.
_PARAMETER = (
    r"""(?i)(?:signature|response|(?:sess|sid|auth|jwt)[\w.-]{0,30})="?([\w.~+/%:-]{12,}=*)"""
)
_NAME_WORD = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_SECRET_WORD = (
    r"(?P<password>.*pass(?:word|wd|phrase)|(?:ssh|db|pg|store|key|require|admin)pass)"
    r"|(?P<short>pass|pwd)|(?P<secret>.*(?:secret|token))|(?P<key>\w*key)"
    r"|(?P<other>o?auth|credentials?|creds?|(?:api)?keys|tokens|secrets|passwords)"
)
_SECRET_KEYS = ("api", "access", "private", "account", "encryption", "signing", "master", "secret")
# An id in a database, but a secret at a cloud provider.
_DOUBTFUL_KEYS = ("primary", "storage")
# Long word lists are strings with a space at each end, which cost nothing to import.
_OTHER_KEYS = (
    " foreign unique sort partition range hash row shard index cache lookup object bucket"
    " s3 file routing idempotency dedup deduplication lock public pub publishable host site"
    " gpg pgp ssh kms project issue item message record group map translation query hot mon tur "
)
# After a secret's name, these say which one it is.
_WHICH = (
    " prod production live stage staging dev development test testing qa uat ci local old new"
    " current previous next backup primary secondary replica admin root db base value v ro rw "
)
# After a secret's name, these make it the name of a setting or of a fact about the secret.
_ABOUT = (
    " file files filename path dir directory url uri endpoint host server domain name names id ids"
    " arn ref label alias field column header param prefix suffix env var source provider method"
    " type kind mode format encoding encoder algorithm algo alg scheme cipher hash hashed hasher"
    " digest checksum fingerprint sha length len size bits limit count min max policy pattern regex"
    " ttl timeout lifetime age expiry expires expiration at date time interval version enabled"
    " required prompt hint cmd command stdin user username email address pair code model usage "
)
_PLACEHOLDER = (
    # Variables, templates, paths and code.
    r"\$(?:[{(]|[A-Z0-9_]+$|[a-z_]+$)|[%<{\[(*~\\]|\.\.|/[a-z.]+/|[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|[A-Za-z_.]+[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]\w{0,49})+$"
    r"|[a-z]+(?:_[a-z]+)+(?:$|[?&]\w+=)|\./|https?://|\^[A-Z]+\^$"
    # Words that stand for a secret, or describe one.
    r"|(?i:x{3}|[\w-]{0,20}x{8}|x-oauth-basic$|(?:op|vault|env|file|arn):|path/"
    r"|(?:argon2|sha-?\d|pbkdf2|base64|md5)\w{0,3}$"
    r"|\d{1,4}(?:sec(?:ond)?|min(?:ute)?|hour|day|week|month|year|char|bit|byte)s?$"
    r"|(?:none|null|nil|true|false|str|string|required|optional|example|changeme|redacted|value)$"
    r"|(?:[a-z]+[_ -])*(?:my|your|the|new|db)?(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)"
    r"(?:[_ -][a-z]+)*\]?$)"
)
# Such as "base64-encoded" or "color-blue-500", after a colon or "is".
_HYPHENATED_WORDS = r"[a-z0-9]{1,9}(?:-[a-z0-9]{1,9})+"
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


class Credential(NamedTuple):
    start: int
    end: int
    kind: str


def credentials_in(text: str) -> list[Credential]:
    """In order of their start. They can overlap."""
    found: list[Credential] = []
    if runs := _token_like_runs(text):
        from terragraph.model.credential_shapes import tokens_in

        found += map(Credential._make, tokens_in(text, runs))
    if "earer " in text:
        bearers = re.finditer(_BEARER, text)
        found += [Credential(*match.span(1), "a bearer token") for match in bearers]
    if "@" in text and "://" in text:
        found += _in_urls(text)
    if " -" in text:
        for sign, command, option in _COMMANDS:
            if sign in text:
                found += _in_commands(text, command, option)
    # Only this letter grows in lower case, which would shift every later position.
    lowered = text.replace("İ", "I").lower()
    if any(map(lowered.__contains__, _NAME_SIGNS)):
        found += _named(text, lowered)
        if "PRIVATE KEY" in text:
            keys = re.finditer(_PRIVATE_KEY, text)
            found += [Credential(*match.span(), "a private key") for match in keys]
    return sorted(found)


def masked(text: str) -> str:
    # A mask can uncover a credential, such as a token that was glued to the end of another.
    while found := credentials_in(text):
        kept, position = [], 0
        for start, end, _ in found:
            if start >= position:
                kept += [text[position:start], MASK]
            position = max(position, end)
        text = "".join(kept) + text[position:]
    return text


def _token_like_runs(text: str) -> bytes:
    """The long runs of a token's characters that do not read as a path or a name."""
    encoded = text.encode("ascii", "replace")
    outline = encoded.translate(_AS_RUNS)
    start = outline.find(_SHORTEST_RUN)
    if start < 0:
        return b""
    runs = []
    while start >= 0:
        end = outline.find(b" ", start)
        end = len(outline) if end < 0 else end
        run = encoded[start:end]
        longest_word = max(map(len, run.translate(_AS_WORDS).split()), default=0)
        if len(run.translate(None, _PLAIN_CHARACTERS)) >= 4 or longest_word >= _LONGER_THAN_WORDS:
            runs.append(run)
        start = outline.find(_SHORTEST_RUN, end)
    return b" ".join(runs)


def _in_urls(text: str) -> Iterator[Credential]:
    for match in re.finditer(_URL_PASSWORD, text):
        if not re.match(_PLACEHOLDER, match[1]):
            yield Credential(*match.span(1), "a password")
    for match in re.finditer(_URL_USER, text):
        if _is_random(match[1]):
            yield Credential(*match.span(1), "a token in a URL")


def _in_commands(text: str, command: str, option: str) -> Iterator[Credential]:
    for call in re.finditer(rf"\b{command}{_ARGUMENTS}", text):
        options = len(re.findall(r"\s--?\w", call[0]))
        if not options:
            continue
        for match in re.compile(rf"(?<=\s){option}{_ARGUMENT}").finditer(text, *call.span()):
            group = "quoted" if match["quoted"] else "value"
            value = match["quoted"] or match["value"].rstrip(".,;)")
            if len(value) < 4 or re.match(f"{_PORTS}|{_PROSE}|{_PLACEHOLDER}", value[:300]):
                continue
            # "docker login -p leaks the password" is a sentence.
            is_apart = text[match.start(group) - 1] == " "
            is_lone_word = is_apart and options == 1 and value.isalpha() and value.islower()
            following = text[match.end() : min(match.end() + 30, call.end())]
            if not (is_lone_word and re.match(r" (?!ssh |scp )[a-z]+(?![\w./@:-]\w)\b", following)):
                yield Credential(match.start(group), match.start(group) + len(value), "a password")


def _named(text: str, lowered: str) -> Iterator[Credential]:
    position = parameters_end = 0
    for name_end in re.finditer(_NAME_END, lowered):
        start, end = name_end.span()
        if start < position or not (joint := re.compile(_JOINT).match(text, end)):
            continue
        if not name_end[0].endswith(("authorization", "authentication", "cookie")):
            found = _assigned(text, start, joint)
        elif joint["space"]:
            continue
        else:
            if end >= parameters_end:
                line_end = text.find("\n", end)
                parameters_end = len(text) if line_end < 0 else line_end
                for match in re.compile(_PARAMETER).finditer(text, end, parameters_end):
                    if _is_random(match[1]):
                        yield Credential(*match.span(1), "a secret in a header")
            found = None if name_end[0].endswith("cookie") else _authorization(text, joint.end())
        if found:
            position = found.end
            yield found


def _authorization(text: str, start: int) -> Credential | None:
    match = re.compile(_AUTHORIZATION).match(text, start, start + 400)
    if not match:
        return None
    value = match["value"].rstrip(".:")
    is_mixed = len(value) >= 10 and _is_mixed(value) and not _is_words(value.lower())
    if (is_mixed or _is_random(value)) and not _is_stand_in(value):
        return Credential(*_span(text, match.start("value"), value), "a secret in a header")
    return None


def _assigned(text: str, sign: int, joint: re.Match[str]) -> Credential | None:
    """The value after `joint`, if it is secret. Its name has a sign of a secret at `sign`."""
    before = text[max(0, sign - 60) : sign]
    before_name = before.rstrip(_NAME_CHARACTERS)
    name = before[len(before_name) :] + text[sign : joint.start()]
    meaning = _meaning(name, before_name)
    if not meaning or not (match := re.compile(_VALUE).match(text, joint.end())):
        return None
    group = "quoted" if match["quoted"] else "value"
    value = match["quoted"] or match["value"].rstrip(".)")
    if len(value) < (4 if meaning == "password" else 6 if meaning == "some password" else 8):
        return None
    is_option = name.startswith("-")
    if meaning == "any key" or (joint["space"] and not is_option and name.isalpha()):
        # "key: 3f786850e387" and "the token 3f786850e387" can be hashes or ids.
        is_sql = name == "PASSWORD" and match["quote"] == "'"
        is_secret = is_sql or (_is_random(value) and value.lower() != value != value.upper())
    elif meaning == "some secret" or (joint["space"] and not is_option):
        is_secret = _is_random(value)
    elif meaning == "password" and (joint["equals"] or match["quoted"]):
        is_secret = bool(joint["equals"]) or not _is_words(value)
    else:
        # "Password: ask the team" is prose, and "token=expired" is no secret.
        is_firm = joint["equals"] and meaning == "secret"
        is_secret = _is_random(value) or (_is_mixed(value) and (is_firm or not _is_words(value)))
    if not is_secret or _is_stand_in(value):
        return None
    kind = "a password" if meaning.endswith("password") else "a secret in an assignment"
    return Credential(*_span(text, match.start(group), value), kind)


def _meaning(name: str, before: str) -> "_Meaning | None":
    """What a name can hold. The less sure a name is, the more its value must look like a secret."""
    words = [word.lower() for word in re.findall(_NAME_WORD, name)]
    for index in reversed(range(len(words))):
        if match := re.fullmatch(_SECRET_WORD, words[index]):
            break
    else:
        return None
    suffix = [word for word in words[index + 1 :] if not word.isdigit()]
    if suffix and f" {suffix[-1]} " in _ABOUT:
        return None
    is_exact = all(f" {word} " in _WHICH for word in suffix)
    if match["short"] and index == 0 and not before.endswith(";") and not name.startswith("-"):
        return "some secret"  # "pass" is a verb, and PWD is a folder.
    if match["short"] and name.endswith("Pass"):
        return "some password"  # As in "renderPass".
    if match["password"] or match["short"]:
        return "password" if is_exact else "some password"
    if match["key"]:
        glued = words[index].removesuffix("key")
        earlier = words[:index] or before.lower().split()[-1:]
        owner = glued or "".join(earlier[-2:] if "".join(earlier[-1:]).isdigit() else earlier[-1:])
        if f" {owner} " in _OTHER_KEYS:
            return None
        if owner in _DOUBTFUL_KEYS:
            return "any key"
        if owner.endswith(_SECRET_KEYS):
            return "secret" if is_exact else "some secret"
        return "some secret" if index or glued or name.isupper() else "any key"
    return "secret" if match["secret"] and is_exact else "some secret"


def _span(text: str, start: int, value: str) -> tuple[int, int]:
    """Only the start of a long value is judged, but all of it is secret."""
    end = start + len(value)
    rest = re.compile(_REST_OF_VALUE).match(text, end) if len(value) > 290 else None
    return start, rest.end() if rest else end


def _is_stand_in(value: str) -> bool:
    return bool(re.match(_PLACEHOLDER, value))


def _is_mixed(value: str) -> bool:
    return " " not in value and bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _is_words(value: str) -> bool:
    return len(value) < 24 and bool(re.fullmatch(_HYPHENATED_WORDS, value))


def _is_random(value: str) -> bool:
    """Whether a long stretch changes between digits, capitals and small letters as words do not."""
    if " " in value or "xxxxxxxx" in value.lower():
        return False
    for stretch in re.findall(r"[A-Za-z0-9]{12,}", value):
        parts = re.findall(_NAME_WORD, stretch)
        numbers = sum(map(str.isdigit, parts))
        if len(stretch) <= 3 * len(parts) or (len(stretch) >= 20 and numbers >= 2):
            return True
    return bool(re.fullmatch(_UUID, value))
