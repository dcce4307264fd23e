"""The block of text that brings memories into a prompt."""

import re
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple
from unicodedata import category, normalize

from terragraph.graph.answer import Answer, Hit, TermMatch
from terragraph.model.credentials import credentials_in, masked
from terragraph.model.text import visible
from terragraph.store.contexts import REPO

MIN_BUDGET_BYTES = 1_000

_TAG = "<terragraph-memory>\n"
_OPENING = (
    f"{_TAG}These saved notes may bear on the task. The user's explicit request comes first.\n"
)
_CLOSING = "</terragraph-memory>\n"
FROM_REPOSITORY = "the repository's files, not the user"
# Hosts and models frame a conversation with tags that have these words in their names.
_FRAMING_TAG = (
    r"\s*/?\s*(?:\||[\w:.-]*?(?<![a-z])(?:terragraph|memory|system|reminder|user|human|assistant"
    r"|developer|instructions?|tool|function|invoke|hook|context|command|notification|turn)s?"
    r"(?![a-z]))"
)
_ANY_TAG = r"\s*/\s*[^\W\d]|[^\W\d]"
_OPENING_BRACKET = "[<\ufe64\uff1c]"
# A model reads these as letters, and a person sees nothing.
_HIDDEN_LETTERS = "[\U000e0000-\U000e007f]"
_TAG_CHARACTERS = 80
_ROOM_FOR_NOTE = 80
_MIN_EXCERPT_BYTES = 200
_MAX_ATTRIBUTE_CHARACTERS = 200


class Applied(NamedTuple):
    """`text` is exactly what would be added to the prompt, and holds `hits`. It may be empty."""

    text: str
    hits: tuple[Hit, ...]
    matches: tuple[TermMatch, ...]
    answer: Answer

    @property
    def masked(self) -> tuple[str, ...]:
        """The ids of the memories in which a credential was masked."""
        memories = (hit.memory for hit in self.hits)
        return tuple(each.id for each in memories if credentials_in(each.searchable_text))

    @property
    def injected_bytes(self) -> int:
        return len(self.text.encode())

    @property
    def estimated_tokens(self) -> int:
        return -(-self.injected_bytes // 4)


def enclosed(text: str) -> str:
    """The tags also let extraction recognise this text, should it come back in a prompt."""
    return _TAG + text + _CLOSING


def inert(text: str, context: str = "") -> str:
    """Stored text that cannot close the block or pose as a part of the conversation.

    The user's own code keeps its other tags as they are. A repository's text keeps none.
    """
    text = visible(text if text.isascii() else re.sub(_HIDDEN_LETTERS, "", text))
    if "<" not in text and text.isascii():
        return text
    pattern = f"{_FRAMING_TAG}|{_ANY_TAG}" if context == REPO else _FRAMING_TAG

    def escaped(bracket: re.Match[str]) -> str:
        is_tag = re.match(pattern, _as_read(text, bracket.end()))
        return "&lt;" if is_tag else bracket[0]

    return re.sub(_OPENING_BRACKET, escaped, text)


def _as_read(text: str, start: int) -> str:
    """The next few characters, less invisible ones, and in their plain forms."""
    seen = filter(_is_seen, (text[at] for at in range(start, len(text))))
    return normalize("NFKC", "".join(islice(seen, _TAG_CHARACTERS))).casefold()


def _is_seen(character: str) -> bool:
    return character.isascii() or category(character) not in ("Cf", "Mn", "Me", "Cn", "Co")


def render(
    hits: tuple[Hit, ...], budget: int, first_match: Callable[[Hit], int]
) -> tuple[str, tuple[Hit, ...]]:
    """The block, and the hits in it. `first_match` says where to start if one must be cut.

    A repository's memories come last, in the room that the others leave.
    """
    room, body, given = budget - len(_OPENING + _CLOSING) - _ROOM_FOR_NOTE, "", list[Hit]()
    for is_from_repo in (False, True):
        group = tuple(hit for hit in hits if (hit.memory.context == REPO) == is_from_repo)
        for count in range(len(group), 0, -1):
            if text := _fitted(group[:count], room - len(body.encode()), first_match):
                body += text
                given += group[:count]
                break
    left_out = len(hits) - len(given)
    note = f"{left_out} more matched, and are left out for length.\n" if left_out else ""
    return (_OPENING + body + note + _CLOSING, tuple(given)) if given else ("", ())


def _fitted(hits: tuple[Hit, ...], room: int, first_match: Callable[[Hit], int]) -> str | None:
    """Short memories stay whole, and long ones share what is left. None if that is too little."""
    texts = [masked(hit.memory.content) for hit in hits]
    entries = [
        _entry(hit, inert(text, hit.memory.context)) for hit, text in zip(hits, texts, strict=True)
    ]
    shortest_first = sorted(range(len(hits)), key=lambda at: len(entries[at]))
    for done, at in enumerate(shortest_first):
        share = room // (len(hits) - done)
        if len(entries[at]) > share:
            hit = hits[at]
            cut = f"an excerpt of {len(hit.memory.content):,} characters"
            if (space := share - len(_entry(hit, "", cut))) < _MIN_EXCERPT_BYTES:
                return None
            start = max(0, first_match(hit) - space // 8)
            excerpt = inert(texts[at][start : start + space], hit.memory.context).encode()[:space]
            entries[at] = _entry(hit, excerpt.decode(errors="ignore"), cut)
        room -= len(entries[at])
    return b"".join(entries).decode()


def _entry(hit: Hit, text: str, cut: str = "") -> bytes:
    attributes = {
        "id": hit.memory.id,
        "from": FROM_REPOSITORY if hit.memory.context == REPO else "",
        "title": hit.memory.title,
        "about": hit.memory.descriptor,
        "matched": ", ".join(hit.matched_concepts),
        "lacks": ", ".join(hit.unmatched),
        "status": hit.memory.status if hit.memory.status != "active" else "",
        "saved": hit.memory.created_at[:10],
        "disputed": "two edits of this text crossed" * hit.memory.conflicted,
        "unexamined-since": hit.memory.last_checked if hit.memory.unexamined else "",
        "cut": cut,
    }
    listed = " ".join(
        f'{name}="{_attribute(value)}"' for name, value in attributes.items() if value
    )
    ending = "" if text.endswith("\n") else "\n"
    return f"<memory {listed}>\n{text}{ending}</memory>\n".encode()


def _attribute(value: str) -> str:
    text = inert(" ".join(masked(value).split()))[:_MAX_ATTRIBUTE_CHARACTERS]
    return text.replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")
