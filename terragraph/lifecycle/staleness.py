"""When a memory counts as unexamined: unchecked for long, which is not to say false."""

from datetime import date

from terragraph.model.dates import days_ago
from terragraph.model.memory import Memory


def last_stale_day(stale_after_days: int, as_of: date | None = None) -> str:
    """A memory that was last checked on this day or before is unexamined."""
    return days_ago(stale_after_days + 1, as_of)


def is_unexamined(memory: Memory, last_stale_day: str) -> bool:
    return memory.last_checked <= last_stale_day and memory.is_live and memory.status != "resolved"
