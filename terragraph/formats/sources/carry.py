"""Tell which new rule rewords which old one, and carry the user's changes over to it."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from terragraph.graph.similarity import likeness
from terragraph.model.memory import DORMANT_STATUSES, SET_FIELDS, STORED_FIELDS, Memory

_REWORDING = 0.5
# Under one heading, fewer shared words are enough.
_SAME_HEADING_BONUS = 0.15
_NEIGHBOURS = 200
_CARRIED = (
    *(name for name, stored in STORED_FIELDS.items() if stored.inherited),
    *("content", "descriptor", "tags", "status", "resolution"),
)


def rewordings(old: Sequence[Memory], new: Sequence[Memory]) -> dict[int, int]:
    """The place of the old memory that each new one rewords. Both are in their file's order."""
    before, after = ([_words(each) for each in side] for side in (old, new))
    scored = []
    for at, words in enumerate(after):
        middle = at * len(old) // len(new)
        for other in range(max(0, middle - _NEIGHBOURS), min(len(old), middle + _NEIGHBOURS)):
            bonus = (
                _SAME_HEADING_BONUS if new[at].title and old[other].title == new[at].title else 0
            )
            # The items of a list share their lead-in, which says nothing of which is which.
            lead = before[other][0] & words[0]
            score = likeness(before[other][1] - lead, words[1] - lead) + bonus
            scored += [(-score, abs(at - other), at, other)] if score >= _REWORDING else []
    pairs: dict[int, int] = {}
    taken = set()
    for _, _, at, other in sorted(scored):
        if at not in pairs and other not in taken:
            pairs[at] = other
            taken.add(other)
    return pairs


def _words(memory: Memory) -> tuple[set[str], set[str]]:
    """Those of its lead-in, and all."""
    text = memory.content.casefold()
    lead = text.partition("\n- ")[0] if "\n- " in text else ""
    return {*re.findall(r"\w+", lead)}, {*re.findall(r"\w+", text)}


def carried(filed: Memory, edited: Memory, new: Memory) -> dict[str, Any]:
    """The fields of `new`, with the changes by which a user made `edited` out of `filed`.

    The content is None where the file and the user changed the same words.
    """
    fields: dict[str, Any] = {}
    for name in _CARRIED:
        base, ours, theirs = (getattr(each, name) for each in (filed, edited, new))
        if name in SET_FIELDS:
            kept = [each for each in theirs if each in ours or each not in base]
            fields[name] = kept + [each for each in ours if each not in (*base, *kept)]
        elif name == "content" and base not in (ours, theirs):
            fields[name] = _merged(base, ours, theirs)
        else:
            fields[name] = theirs if ours == base else ours
    # Whoever put the old text away has not seen other words, and a record's own status counts.
    is_reworded = _words(filed)[1] != _words(new)[1]
    has_own_status = filed.status != new.status and new.status in DORMANT_STATUSES
    if has_own_status or (is_reworded and edited.status in DORMANT_STATUSES):
        fields["status"] = new.status
    return fields


def _merged(base: str, ours: str, theirs: str) -> str | None:
    words = _pieces(base)
    text, done = [], -1
    for start, end, replacement in sorted({*_edits(words, ours), *_edits(words, theirs)}):
        if start <= done:
            return None
        text += [*words[max(done, 0) : start], replacement]
        done = end
    return "".join(text + words[done:])


def _pieces(text: str) -> list[str]:
    return re.findall(r"\w+|\W", text)


def _edits(words: list[str], text: str) -> Iterator[tuple[int, int, str]]:
    other = _pieces(text)
    for change, start, end, first, last in SequenceMatcher(None, words, other).get_opcodes():
        if change != "equal":
            yield start, end, "".join(other[first:last])
