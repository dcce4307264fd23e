"""Notice that any of the files behind a cached result has changed."""

import time

from terragraph.disk.files import Stamp, stamp_of

# File times advance in ticks, so a second edit within the tick of the first can keep its stamp.
_TICK_NANOSECONDS = 20_000_000


def is_settled(stamp: Stamp | None) -> bool:
    """Whether any further edit is sure to change this stamp."""
    return stamp is None or abs(time.time_ns() - max(stamp[0], stamp[2])) > _TICK_NANOSECONDS


class Watch:
    """The paths that a result was built from, each noted before it was read."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | None] = {}
        self._is_trusted = True

    def note(self, path: str) -> Stamp | None:
        stamp = stamp_of(path)
        self._stamps.setdefault(path, stamp)
        self._is_trusted &= is_settled(stamp)
        return stamp

    def has_changed(self) -> bool:
        current = list(map(stamp_of, self._stamps))
        return not self._is_trusted or current != list(self._stamps.values())
