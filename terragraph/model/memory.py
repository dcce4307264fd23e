"""The one record that serves every use."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

ITEM_TYPES = (
    *("Experience", "Fact", "Skill", "Concept", "WorkflowEvent", "ExecutionResult"),
    *("LessonLearned", "Goal", "Decision", "Commitment", "Blocker", "Pattern", "Preference"),
    *("Context", "User", "Feedback", "Project", "Reference", "Session"),
)
COMMITMENT_TYPES = ("Commitment", "Blocker")
COMMITMENT_STATUSES = ("open", "waiting", "scheduled", "resolved")
DORMANT_STATUSES = ("proposed", "superseded", "retired")
STATUSES = ("active", *DORMANT_STATUSES, *COMMITMENT_STATUSES)
SOURCES = ("manual", "hook", "auto")
IMPORTANCES = ("Low", "Medium", "High", "Critical")
_TERRAPHIM_KEYS: dict[str, object] = {"access_count": 0, "last_accessed": None, "associations": {}}


class Memory(NamedTuple):
    """A memory as it stands. Times are ISO 8601 in UTC, and dates are `YYYY-MM-DD`."""

    id: str
    content: str
    title: str | None = None
    descriptor: str | None = None
    item_type: str = "Experience"
    status: str = "active"
    source: str = "manual"
    tags: tuple[str, ...] = ()
    provenance: str | None = None
    paths: tuple[str, ...] = ()
    concepts: tuple[str, ...] = ()
    importance: str = "Medium"
    pinned: bool = False
    enabled: bool = True
    experimental: bool = False
    favourite: bool = False
    due: str | None = None
    resolution: str | None = None
    verified: str | None = None
    reinforced: tuple[str, ...] = ()
    supersedes: str | None = None
    details: Mapping[str, Any] = MappingProxyType({})
    created_at: str = ""
    created_by: str = ""
    updated_at: str = ""
    updated_by: str = ""
    conflicted: bool = False
    context: str = ""

    def __hash__(self) -> int:
        return hash((self.id, self.updated_at))

    @property
    def is_live(self) -> bool:
        """Whether retrieval considers this memory without being asked to."""
        return self.enabled and self.status not in DORMANT_STATUSES

    @property
    def searchable_text(self) -> str:
        """All that the matcher reads. The bar keeps a term from running across two fields."""
        if not (self.title or self.descriptor or self.concepts):
            return self.content
        return " | ".join(filter(None, (self.title, self.descriptor, *self.concepts, self.content)))

    def as_json(self) -> dict[str, Any]:
        """The record as plain JSON values, with the keys that Terraphim's scripts expect."""
        foreign = {key: self.details.get(key, default) for key, default in _TERRAPHIM_KEYS.items()}
        return {**self._asdict(), "details": dict(self.details), **foreign}


SEARCHABLE_FIELDS = frozenset({"content", "title", "descriptor", "concepts"})
