"""The one record that serves every use."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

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
# This detail has the other wordings that came with a memory's concepts, to go where it goes.
TERMS_DETAIL = "concept_terms"
TERRAPHIM_KEYS: dict[str, object] = {"access_count": 0, "last_accessed": None, "associations": {}}


class Details(dict[str, Any]):
    """A mapping that cannot be changed, and can be copied and pickled."""

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("A memory's details cannot be changed.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return Details, (dict(self),)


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
    distilled_from: str | None = None
    details: Mapping[str, Any] = Details()
    created_at: str = ""
    created_by: str = ""
    updated_at: str = ""
    updated_by: str = ""
    conflicted: bool = False
    context: str = ""
    unexamined: bool = False
    edited: bool = False

    def __hash__(self) -> int:
        return hash((self.id, self.updated_at))

    @property
    def address(self) -> str:
        """Names it wherever an id is taken, even if another context has the same id."""
        return f"{self.context}:{self.id}"

    @property
    def is_live(self) -> bool:
        """Whether retrieval considers this memory without being asked to."""
        return self.enabled and self.status not in DORMANT_STATUSES

    @property
    def last_checked(self) -> str:
        """The day on which it was last verified, or else saved."""
        return self.verified or self.created_at[:10]

    @property
    def retires_if_unused(self) -> bool:
        """What was captured automatically does, until someone accepts, changes or verifies it."""
        return (
            self.source != "manual"
            and self.status == "active"
            and not (self.pinned or self.favourite or self.edited or self.verified)
        )

    @property
    def searchable_text(self) -> str:
        """All that the matcher reads. The bar keeps a term from running across two fields."""
        if not (self.title or self.descriptor or self.concepts):
            return self.content
        return " | ".join(filter(None, (self.title, self.descriptor, *self.concepts, self.content)))

    def as_json(self) -> dict[str, Any]:
        """The record as plain JSON values, with the keys that Terraphim's scripts expect."""
        foreign = {key: self.details.get(key, default) for key, default in TERRAPHIM_KEYS.items()}
        return {**self._asdict(), "details": dict(self.details), **foreign}


def without_terms(details: Mapping[str, Any]) -> dict[str, Any]:
    """An agent's terminology is never put in a repository."""
    return {key: value for key, value in details.items() if key != TERMS_DETAIL}


SEARCHABLE_FIELDS = frozenset({"content", "title", "descriptor", "concepts"})
