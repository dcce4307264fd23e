"""The paths, scripts and targets that a memory names."""

import re
from collections.abc import Iterator

from terragraph.checks.things import MAKE, PATH, SCRIPT, Thing, fixed_part

_MAX_CHARACTERS = 20_000
_MAX_NAMES = 200
_URL = r"\b[a-z][a-z+]*://\S+"
_WORD = r"[^\s`'\"()\[\]<>,;|=\u201c\u201d]+"
_PATH = r"(?:\./)?([\w.@+-]+(?:/[\w.@+*?{}-]+)*/?)(?::\d+(?::\d+)?|::\S+|#\S*)?"
_TARGET = r"([\w][\w:./-]*\w|\w)"
# "Make sure" and "make clean commits" are no commands.
_MAKE = (
    r"(?m)(?:(?:^[ \t$]*|[`;:&|(]\s*|\b(?:[Rr]un|[Uu]se|with|via|then)\s+)make"
    r"|\bmake(?= +\w+[-_]\w))"
    rf"(?: +(?:-[Cf] +\S+|-\S+|\w+=\S*))* +{_TARGET}"
)
_SCRIPT = (
    r"\b(?:(?:npm|bun)(?: +-\S+)* +(?:run(?:-script)?(?: +-\S+)* +|(?=(?:test|start)\b))"
    rf"|(?:pnpm|yarn)(?: +(?:--filter +\S+|workspace +\S+|-\S+))* +(?:run +)?){_TARGET}"
)
# A sentence that tells of a removal is right to name what is gone.
_REMOVAL = (
    r"(?i)\b(?:(?:was|were|been|we|is|are|got) (?:removed|deleted|renamed|moved|replaced|dropped)"
    r"|is gone|no longer exists?|used to be|formerly)\b"
)


def things_named_in(text: str) -> list[Thing]:
    sentences = re.split(r"(?<=[.!?])\s+|\n", re.sub(_URL, " ", text[:_MAX_CHARACTERS]))
    things = (t for each in sentences if not re.search(_REMOVAL, each) for t in _things_in(each))
    return list(dict.fromkeys(things))[:_MAX_NAMES]


def _things_in(sentence: str) -> Iterator[Thing]:
    yield from (Thing(MAKE, name) for name in re.findall(_MAKE, sentence))
    yield from (Thing(SCRIPT, name) for name in re.findall(_SCRIPT, sentence))
    for word in re.findall(_WORD, sentence):
        word = word.removeprefix("**").rstrip(".:!?").removesuffix("**").rstrip(".:!?")
        is_path = re.search(r"/|\.[A-Za-z]|^[A-Z]\w+file$", word)
        if is_path and (found := re.fullmatch(_PATH, word)) and (name := fixed_part(found[1])):
            yield Thing(PATH, name)
