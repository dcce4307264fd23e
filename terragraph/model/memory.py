"""The one record that serves every use."""

from collections.abc import Iterable, Mapping
from datetime import date
from operator import attrgetter
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NoReturn,
    TypeAlias,
    TypedDict,
    get_args,
    get_origin,
)

ItemType: TypeAlias = Literal[
    "Experience",
    "Fact",
    "Skill",
    "Concept",
    "WorkflowEvent",
    "ExecutionResult",
    "LessonLearned",
    "Goal",
    "Decision",
    "Commitment",
    "Blocker",
    "Pattern",
    "Preference",
    "Context",
    "User",
    "Feedback",
    "Project",
    "Reference",
    "Session",
]
MemoryStatus: TypeAlias = Literal[
    "active", "proposed", "superseded", "retired", "open", "waiting", "scheduled", "resolved"
]
Source: TypeAlias = Literal["manual", "hook", "auto"]
Importance: TypeAlias = Literal["Low", "Medium", "High", "Critical"]

COMMITMENT_TYPES = ("Commitment", "Blocker")
COMMITMENT_STATUSES = ("open", "waiting", "scheduled", "resolved")
DORMANT_STATUSES = ("proposed", "superseded", "retired")
# This detail has the other wordings that came with a memory's concepts, to go where it goes.
TERMS_DETAIL = "concept_terms"
# This one names the other files that have an imported rule, or that include its file.
ALSO_IN = "also_in"
# Starts the tag that records a review's answer "keep it so". A checksum of the texts follows.
KEPT_TAG = "kept:"
TERRAPHIM_KEYS: dict[str, object] = {"access_count": 0, "last_accessed": None, "associations": {}}


class Details(dict[str, Any]):
    """A mapping that cannot be changed, and can be copied and pickled."""

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("A memory's details cannot be changed.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return Details, (dict(self),)


class Stored:
    """Marks a field that events set, and says all about it that its type does not.

    `options` are its spellings on the command line, with `about` as their help. A field with a
    `label` gets a line of text in the page's form. A replacement takes the `inherited` fields from
    the memory that it supersedes. `kind` is "day" for a date, and "long" for the larger size limit.
    """

    def __init__(
        self,
        options: str = "",
        about: str = "",
        *,
        metavar: str | None = None,
        label: str = "",
        kind: Literal["text", "long", "day"] = "text",
        searchable: bool = False,
        inherited: bool = False,
    ) -> None:
        self.options = options.split()
        self.about = about
        self.metavar = metavar
        self.label = label
        self.kind = kind
        self.searchable = searchable
        self.inherited = inherited


class Memory(NamedTuple):
    """A memory as it stands. Times are ISO 8601 in UTC, and dates are `YYYY-MM-DD`."""

    id: str
    content: Annotated[str, Stored(kind="long", searchable=True)]
    title: Annotated[
        str | None,
        Stored("--title", "A short name.", label="Title", searchable=True, inherited=True),
    ] = None
    descriptor: Annotated[
        str | None,
        Stored(
            "--descriptor",
            "One line that says when it matters.",
            label="When it matters",
            searchable=True,
        ),
    ] = None
    item_type: Annotated[
        ItemType, Stored("--type --item-type", "Such as Fact, Decision or Pattern.", inherited=True)
    ] = "Experience"
    status: Annotated[
        MemoryStatus, Stored("--status", "Such as active, retired, open or waiting.")
    ] = "active"
    source: Annotated[
        Source, Stored("--source", "manual, or hook or auto for what no person saved.")
    ] = "manual"
    tags: Annotated[tuple[str, ...], Stored("--tag", "A tag. Repeat for more.")] = ()
    provenance: Annotated[
        str | None, Stored("--provenance --provenance-tag", "Where it comes from.")
    ] = None
    paths: Annotated[
        tuple[str, ...], Stored("--path", "Files it applies to.", metavar="GLOB", inherited=True)
    ] = ()
    concepts: Annotated[tuple[str, ...], Stored(searchable=True, inherited=True)] = ()
    importance: Annotated[
        Importance, Stored("--importance", "Low, Medium, High or Critical.", inherited=True)
    ] = "Medium"
    pinned: Annotated[
        bool,
        Stored(
            "--pin/--unpin --pinned/--unpinned", "Give it to every conversation.", inherited=True
        ),
    ] = False
    enabled: Annotated[
        bool, Stored("--enable/--disable", "Serve it, or do not.", inherited=True)
    ] = True
    experimental: Annotated[
        bool,
        Stored(
            "--experimental/--no-experimental", "Serve it only under that setting.", inherited=True
        ),
    ] = False
    favourite: Annotated[
        bool, Stored("--star/--unstar", "Put it first in the briefing.", inherited=True)
    ] = False
    due: Annotated[
        str | None,
        Stored("--due", "Such as friday, '5 March' or 2027-03-05.", metavar="DAY", inherited=True),
    ] = None
    resolution: Annotated[str | None, Stored(kind="long")] = None
    verified: Annotated[str | None, Stored(kind="day")] = None
    reinforced: Annotated[tuple[str, ...], Stored(kind="day")] = ()
    supersedes: Annotated[str | None, Stored()] = None
    distilled_from: Annotated[
        str | None, Stored("--from-session", "The note it was drawn from.", metavar="ID")
    ] = None
    details: Annotated[Mapping[str, Any], Stored(kind="long")] = Details()
    created_at: str = ""
    created_by: str = ""
    updated_at: str = ""
    updated_by: str = ""
    conflicted: bool = False
    context: str = ""
    unexamined: bool = False
    edited: bool = False
    guards: Annotated[
        tuple[str, ...],
        Stored(
            "--guard",
            "Ask me before an agent runs such a command, as in 'git push main'.",
            metavar="COMMAND",
            inherited=True,
        ),
    ] = ()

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
    def imported_from(self) -> str | None:
        """The name of the Markdown file that it came from."""
        name = self.details.get("file")
        return name if isinstance(name, str) and name and self.provenance else None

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
            and not (self.pinned or self.favourite or self.edited or self.verified or self.guards)
        )

    @property
    def searchable_text(self) -> str:
        """All that the matcher reads. The divider keeps a term from running across two fields."""
        if not any(values := _searchable_besides_content(self)):
            return self.content
        texts = (text for each in values for text in (each if type(each) is tuple else [each]))
        return " | ".join(filter(None, (*texts, self.content)))

    def as_json(self) -> dict[str, Any]:
        """The record as plain JSON values, with the keys that Terraphim's scripts expect."""
        foreign = {key: self.details.get(key, default) for key, default in TERRAPHIM_KEYS.items()}
        return {**self._asdict(), "details": dict(self.details), **foreign}


class Fields(TypedDict, total=False):
    """The fields of a memory that a caller can set. None leaves one as it is, and "" clears it.

    A type, status, source or importance can be in any letter case. Type checkers cannot derive
    this class from `Memory`, so a test holds the two together.
    """

    title: str | None
    descriptor: str | None
    item_type: str | None
    status: str | None
    source: str | None
    tags: Iterable[str] | None
    provenance: str | None
    paths: Iterable[str] | None
    guards: Iterable[str] | None
    importance: str | None
    pinned: bool | None
    enabled: bool | None
    experimental: bool | None
    favourite: bool | None
    due: str | date | None
    distilled_from: str | None
    details: Mapping[str, Any] | None


def _json_types(annotation: Any) -> tuple[type, ...]:
    origin: object = get_origin(annotation)
    if isinstance(annotation, UnionType):
        return get_args(annotation)
    by_origin: dict[object, tuple[type, ...]] = {
        Literal: (str,),
        tuple: (list, tuple),
        Mapping: (dict,),
    }
    return by_origin.get(origin, (annotation,))


_DECLARED = {
    name: get_args(hint)
    for name, hint in Memory.__annotations__.items()
    if hasattr(hint, "__metadata__")
}
STORED_FIELDS: dict[str, Stored] = {name: stored for name, (_, stored) in _DECLARED.items()}
FIELD_TYPES = {name: _json_types(hint) for name, (hint, _) in _DECLARED.items()}
CHOICES: dict[str, tuple[str, ...]] = {
    name: get_args(hint) for name, (hint, _) in _DECLARED.items() if get_origin(hint) is Literal
}
SET_FIELDS = frozenset(name for name in FIELD_TYPES if tuple in FIELD_TYPES[name])
SEARCHABLE_FIELDS = frozenset(name for name in STORED_FIELDS if STORED_FIELDS[name].searchable)
# Shown as a name and a value. The others are a memory's body, or the marks beside it.
LISTED_FIELDS = tuple(
    name
    for name in STORED_FIELDS
    if name not in ("content", "item_type", "status", "due", "details")
    and bool not in FIELD_TYPES[name]
)
_searchable_besides_content = attrgetter(
    *(name for name in STORED_FIELDS if name in SEARCHABLE_FIELDS and name != "content")
)


def is_unexamined(memory: Memory, cutoff: str) -> bool:
    """Whether it is in use, and nobody has checked it since that day."""
    return memory.last_checked <= cutoff and memory.is_live and memory.status != "resolved"


def without_terms(details: Mapping[str, Any]) -> dict[str, Any]:
    """An agent's terminology is never put in a repository."""
    return {key: value for key, value in details.items() if key != TERMS_DETAIL}
