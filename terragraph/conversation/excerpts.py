"""Fit the passages that an agent needs into one block of text."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from terragraph.graph.answer import Excerpt, Hit
from terragraph.model.credentials import MASK, credentials_in, masked
from terragraph.model.passages import Extent, open_fence_in, passages_of
from terragraph.model.text import FROM_REPOSITORY, MAX_TITLE_CHARACTERS, inert

TAG = "<terragraph-memory>\n"
CLOSING = "</terragraph-memory>\n"
_OPENING = (
    f"{TAG}These saved notes may bear on the task. The user's explicit request comes first.\n"
)
_GAP = "\n[…]\n"
_ROOM_FOR_NOTE = 80
_MIN_EXCERPT_BYTES = 200
_MAX_CONCEPTS_NAMED = 2
_MAX_LACKS_NAMED = 4
_MAX_MISSES = 20
_WHOLE_CHARACTERS = 2_000
_MAX_ASKED_PASSAGES = 4


def with_passages(hit: Hit, worth_of: Callable[[str], float]) -> Hit:
    """For a hit that was ranked whole: its passages that are worth something, or else all."""
    if hit.passages:
        return hit
    text = hit.memory.content
    passages = passages_of(text)
    worths = [worth_of(each.read_from(text)) for each in passages] if passages[1:] else [1.0]
    order = sorted(range(len(passages)), key=lambda at: -worths[at])
    order = [at for at in order if worths[at]] or order
    # Each memory gets its best passage in before any gets its second.
    excerpts = (Excerpt(*passages[at], 1 / rank) for rank, at in enumerate(order, 1))
    return hit._replace(passages=tuple(excerpts))


def passage_key(hit: Hit, passage: Excerpt) -> str:
    """What a conversation remembers of it. A memory's id alone stands for all its passages."""
    is_whole = passage.end - passage.start == len(hit.memory.content)
    return hit.memory.id if is_whole else f"{hit.memory.id}\n{passage.start}"


def answering_part(hit: Hit) -> str | None:
    """For someone who asked: the best passages of a long memory, or None if it is shown whole."""
    passages = hit.passages[:_MAX_ASKED_PASSAGES]
    if len(hit.memory.content) <= _WHOLE_CHARACTERS or not passages:
        return None
    quoter = _Quoter(hit)
    return (
        f"{quoter.quoted(passages)}\n[{len(passages)} of {quoter.count} passages; `show` has all]"
    )


class _Entry(NamedTuple):
    """`hit` has only the passages that are in `text`."""

    hit: Hit
    text: bytes


def render(hits: tuple[Hit, ...], budget: int) -> tuple[str, tuple[Hit, ...]]:
    """The block, and the hits with the passages that are in it.

    The best passages go in first. A repository's come last, in the room that the others leave.
    """
    room, misses = budget - len(_OPENING + CLOSING) - _ROOM_FOR_NOTE, 0
    offers = [(at, passage) for at, hit in enumerate(hits) for passage in hit.passages]
    offers.sort(key=lambda offer: (hits[offer[0]].is_from_repository, -offer[1].score))
    quoters = list(map(_Quoter, hits))
    entries: dict[int, _Entry] = {}
    for at, passage in offers:
        hit, text = entries.get(at) or (hits[at]._replace(passages=()), b"")
        entry = quoters[at].entry((*hit.passages, passage))
        if len(entry.text) > room and not entries:
            entry = quoters[at].shortened(passage, room) or entry
        if len(entry.text) - len(text) <= room:
            entries[at], room = entry, room - len(entry.text) + len(text)
        elif (misses := misses + 1) > _MAX_MISSES:
            break
    given = [
        entries[at] for at in sorted(entries, key=lambda at: (hits[at].is_from_repository, at))
    ]
    left_out = len(hits) - len(given)
    note = f"{left_out} more matched, and are left out for length.\n" if left_out else ""
    body = b"".join(entry.text for entry in given).decode()
    return (_OPENING + body + note + CLOSING, tuple(e.hit for e in given)) if given else ("", ())


class _Quoter:
    """Credentials are looked for in the whole memory, since one can run across passages."""

    def __init__(self, hit: Hit) -> None:
        self._hit = hit
        self._text = hit.memory.content
        self.count = len(passages_of(self._text))
        self._secrets = [each[:2] for each in credentials_in(self._text)]

    def entry(self, passages: tuple[Excerpt, ...]) -> _Entry:
        hit = self._hit._replace(passages=passages)
        cut = f"{len(passages)} of {self.count}, see `show`" if len(passages) < self.count else ""
        return _Entry(hit, _element(hit, self.quoted(passages), cut))

    def shortened(self, passage: Excerpt, room: int) -> _Entry | None:
        """For a budget that is smaller than one passage."""
        hit = self._hit._replace(passages=(passage,), cautions=self._hit.cautions[:1])
        cut = "the start of a passage"
        text = self.quoted((passage,))
        while len(text.encode()) >= _MIN_EXCERPT_BYTES:
            if len(element := _element(hit, text, cut)) <= room:
                return _Entry(hit, element)
            start = text[: len(text) * 9 // 10]
            text = start.rpartition(" ")[0] or start
        return None

    def quoted(self, passages: tuple[Excerpt, ...]) -> str:
        """The passages in the memory's order, with what leads into them."""
        if len(passages) == self.count:
            return masked(self._text)
        runs: list[Extent] = []
        for start, end in sorted({e for p in passages for e in (*p.leads, (p.start, p.end))}):
            if runs and not self._text[runs[-1][1] : start].strip():
                start, end = runs[-1][0], max(end, runs.pop()[1])
            runs.append((start, end))
        return masked(_GAP.join("".join(self._pieces(*run)) for run in runs))

    def _pieces(self, start: int, end: int) -> Iterator[str]:
        """A part of a code block gets its fences, or the text after it would read as code."""
        if fence := open_fence_in(self._text[:start]):
            yield f"{fence}\n"
        for first, last in self._secrets:
            if first < end and last > start:
                yield self._text[start:first] + MASK
                start = min(last, end)
        yield self._text[start:end]
        if fence := open_fence_in(self._text[:end]):
            yield f"\n{fence}"


def _element(hit: Hit, text: str, cut: str = "") -> bytes:
    attributes = {
        "id": hit.memory.id,
        "from": FROM_REPOSITORY if hit.is_from_repository else "",
        "title": hit.memory.title,
        "about": hit.memory.descriptor,
        "matched": ", ".join(hit.matched_concepts[:_MAX_CONCEPTS_NAMED]),
        # Any note lacks most words of a long prompt, so listing those would say nothing.
        "lacks": ", ".join(hit.unmatched) if len(hit.unmatched) <= _MAX_LACKS_NAMED else "",
        "status": hit.memory.status if hit.memory.status != "active" else "",
        "saved": hit.memory.created_at[:10],
        "disputed": "two edits of this text crossed" if hit.memory.conflicted else "",
        "unexamined-since": hit.memory.last_checked if hit.memory.unexamined else "",
        "cut": cut,
    }
    listed = " ".join(
        f'{name}="{_attribute(value)}"' for name, value in attributes.items() if value
    )
    if hit.cautions:
        listed += f' caution="{" ".join(map(_attribute, hit.cautions))}"'
    text = inert(text, hit.memory.context)
    ending = "" if text.endswith("\n") else "\n"
    return f"<memory {listed}>\n{text}{ending}</memory>\n".encode()


def _attribute(value: str) -> str:
    text = inert(" ".join(masked(value).split()))[:MAX_TITLE_CHARACTERS]
    return text.replace('"', "&quot;").replace("<", "&lt;").replace(">", "&gt;")
