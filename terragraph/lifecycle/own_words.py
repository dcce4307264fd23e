"""The part of a prompt that the user wrote, and what it asks of memory itself."""

import re

from terragraph.model.credentials import masked
from terragraph.model.privacy import without_private

MAX_CHARACTERS = 20_000

_BLOCK = (
    r"(?s)```.*?(?:```|$)|~~~.*?(?:~~~|$)|\"\"\".*?(?:\"\"\"|$)"
    r"|<([a-z][\w-]{2,40})(?: [^<>\n]{0,300})?>(?:.*?</\1>|(?=\n).*)"
)
_FOREIGN_LINE = (
    r"[>$#|+@{}\[]|(?: {4}|\t)|\s*(?://|/\*|\* @|at \S+[(:]|File \")|\d{4}-\d\d-\d\d|\d\d:\d\d"
    r"|\s*(?i:error|warn(?:ing)?|info|debug|fatal|fail(?:ed)?|npm|hint|traceback)\b"
    r"[^ ]*(?::|\s[A-Z\[])"
    r"|\S+:\d+|.*[{};]\s*$|(?:From|To|Subject|Sent): "
)
# What follows such a line is someone else's text, to the end of the prompt.
_HANDS_OVER = (
    r"(?i)\b(?:past\w+|wrote|writes|says?|said|sent|reads?|output|logs?|e-?mail|message|comments?"
    r"|review\w*|docs?|readme|ticket|issue|error|trace|following|below|this|from)\b[^.]*:\s*$"
)
_QUOTATION = r"\"[^\"\n]{25,}\"|“[^”]{25,}”|(?<!\w)'[^'\n]{25,}'(?!\w)"
_SENTENCE_END = r"(?<=[.?!])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\betc\.)\s+|\n+"
_REMEMBER = (
    r"(?i)(?:(?:ok|okay|also|and|oh|btw|please|pls|now),? )*remember(?: (?:that|this:)|:|,) *"
    r"(?!(?:time|day|one|thing|bug|error|file|function|issue)\b)(?P<fact>.{5,2000}?)$"
)
_SWITCH_OFF = (
    r"(?i)(?:(?:ok|okay|also|and|please|pls|just|can you|could you),? )*"
    r"(?:ignore|disable|turn off|switch off|pause|(?:do not|don.t) use|stop using|no) "
    r"(?:all )?(?:your |the |any |saved |terragraph )*memor(?:y|ies)"
    r"(?:,? (?:for|in|during) (?:the rest of )?(?:this|the) (?:session|conversation|chat)\b"
    r"|(?:,? please)?[.!]?$)"
)


def own_words(prompt: str) -> str:
    """The prompt less code, tagged blocks, quotations, pasted text, private parts and secrets."""
    text = without_private(prompt, hide_unclosed=True)[:MAX_CHARACTERS]
    if any(sign in text for sign in ("```", "~~~", '"""', "<")):
        text = re.sub(_BLOCK, "\n\0\n", text)
    lines = text.strip("\n").splitlines()
    if len(lines) > 1:
        lines = _own_lines(lines)
    text = "\n".join(lines).replace("\0", "")
    if any(sign in text for sign in "\"“'"):
        text = re.sub(_QUOTATION, "“…”", text)
    return masked(text.strip()).encode(errors="replace").decode()


def _own_lines(lines: list[str]) -> list[str]:
    kept = []
    for at, line in enumerate(lines):
        if not re.match(_FOREIGN_LINE, line):
            kept.append(line)
        following = next((later for later in lines[at + 1 : at + 4] if later.strip()), "")
        is_delimited = following == "\0" or following.startswith(">")
        if re.search(_HANDS_OVER, line[-200:]) and not is_delimited:
            break
    return kept


def sentences_of(words: str) -> list[str]:
    found = (re.sub(r"^(?:[-*]|\d+[.)]) +", "", each) for each in re.split(_SENTENCE_END, words))
    return [each.strip() for each in found if each.strip()]


def asked_to_remember(words: str) -> list[str]:
    """What follows each "remember that", to the end of its sentence."""
    if "remember" not in words.casefold():
        return []
    requests = (re.match(_REMEMBER, sentence) for sentence in sentences_of(words))
    return [r["fact"] for r in requests if r and not r["fact"].endswith("?") and "“…”" not in r[0]]


def asks_for_no_memory(words: str) -> bool:
    return "memor" in words.casefold() and any(
        re.match(_SWITCH_OFF, s) for s in sentences_of(words)
    )
