"""The block of text that brings memories into a prompt."""

import re
from collections.abc import Callable
from typing import NamedTuple

from terragraph.graph.answer import Answer, Hit, TermMatch
from terragraph.model.credentials import credentials_in, masked
from terragraph.model.text import visible

MIN_BUDGET_BYTES = 1_000

_TAG = "<terragraph-memory>\n"
_OPENING = (
    f"{_TAG}These saved notes may bear on the task. The user's explicit request comes first.\n"
)
_CLOSING = "</terragraph-memory>\n"
_OWN_TAG = re.compile(r"<(?=\s{0,20}/?\s{0,20}(?:terragraph-memory|memory)\b)", re.IGNORECASE)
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


def inert(text: str) -> str:
    """Stored text that cannot close the block or pose as another part of it."""
    return _OWN_TAG.sub("&lt;", visible(text))


def render(
    hits: tuple[Hit, ...], budget: int, first_match: Callable[[Hit], int]
) -> tuple[str, tuple[Hit, ...]]:
    """The block, and the hits in it. `first_match` says where to start if one must be cut."""
    room = budget - len(_OPENING + _CLOSING) - _ROOM_FOR_NOTE
    for count in range(len(hits), 0, -1):
        if body := _fitted(hits[:count], room, first_match):
            left_out = len(hits) - count
            note = f"{left_out} more matched, and are left out for length.\n" if left_out else ""
            return _OPENING + body + note + _CLOSING, hits[:count]
    return "", ()


def _fitted(hits: tuple[Hit, ...], room: int, first_match: Callable[[Hit], int]) -> str | None:
    """Short memories stay whole, and long ones share what is left. None if that is too little."""
    texts = [masked(hit.memory.content) for hit in hits]
    entries = [_entry(hit, inert(text)) for hit, text in zip(hits, texts, strict=True)]
    shortest_first = sorted(range(len(hits)), key=lambda at: len(entries[at]))
    for done, at in enumerate(shortest_first):
        share = room // (len(hits) - done)
        if len(entries[at]) > share:
            hit = hits[at]
            cut = f"an excerpt of {len(hit.memory.content):,} characters"
            if (space := share - len(_entry(hit, "", cut))) < _MIN_EXCERPT_BYTES:
                return None
            start = max(0, first_match(hit) - space // 8)
            excerpt = inert(texts[at][start : start + space]).encode()[:space]
            entries[at] = _entry(hit, excerpt.decode(errors="ignore"), cut)
        room -= len(entries[at])
    return b"".join(entries).decode()


def _entry(hit: Hit, text: str, cut: str = "") -> bytes:
    attributes = {
        "id": hit.memory.id,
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
    text = visible(" ".join(masked(value).split()))[:_MAX_ATTRIBUTE_CHARACTERS]
    return text.replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")
