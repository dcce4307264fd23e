"""How long work reports its progress, since the library never prints."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

# Called with a label and the amount of work, if known. The block calls what it is given with each
# amount that it completes.
Progress: TypeAlias = Callable[[str, int | None], AbstractContextManager[Callable[[int], object]]]


def no_progress(label: str, total: int | None) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda amount: None)
