"""What a retrieval returns: the hits, and the reasons for them or for their absence."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Self, TypeAlias

from terragraph.model.memory import Memory
from terragraph.model.names import is_from_repository
from terragraph.thesaurus.concept import ConceptKind

Silence: TypeAlias = Literal["no_concept", "no_memory", "below_bar", "past_end", "nothing_then"]
Via: TypeAlias = Literal["term", "related", "association", "edge", "neighbour", "time"]


class Evidence(NamedTuple):
    """One part of a hit's score.

    `via` is "term" for a concept that both texts name, "related" for one that the query only
    hints at, "association" for a word that `english` finds near one of the memory's, "edge" for two
    of the query's concepts together, and "neighbour" for a concept that recurs with one of the
    query's. `memories` is how many hold that concept or edge. With "time", the query asked what
    was done on some days, which stand in `concepts`.
    """

    via: Via
    concepts: tuple[str, ...]
    kind: ConceptKind | Literal["time"]
    query_term: str
    share: float
    memories: int
    memory_terms: tuple[str, ...] = ()


class Excerpt(NamedTuple):
    """A passage, `content[start:end]`. `leads` are the extents of its headings and introduction."""

    start: int
    end: int
    leads: tuple[tuple[int, int], ...]
    score: float


class Typo(NamedTuple):
    """A word of the query, and what it was read as."""

    typed: str
    meant: str


class Hit(NamedTuple):
    """`rests_on` is the strongest kind of concept behind the hit.

    `unmatched` has the query's words of which the memory says nothing. With any, it is a partial
    match. `evidence` is filled only when an explanation is asked for. Under a role that
    extends `english`, `passages` are those that answer, the best first, and a hit `is_loose` if
    its evidence would not be enough to add it to a prompt. `cautions` are sentences about a
    memory that it may conflict with, or about what it names that the checkout no longer has.
    """

    memory: Memory
    score: float
    matched_concepts: tuple[str, ...]
    rests_on: ConceptKind | Literal["path", "command", "time"]
    unmatched: tuple[str, ...]
    evidence: tuple[Evidence, ...]
    is_loose: bool = False
    passages: tuple[Excerpt, ...] = ()
    cautions: tuple[str, ...] = ()

    @property
    def is_full_match(self) -> bool:
        """Whether the memory has something for every word of the query."""
        return not self.unmatched

    @property
    def is_from_repository(self) -> bool:
        """Whether the memory came with a clone, so that anyone may have written it."""
        return is_from_repository(self.memory.context)


class TermMatch(NamedTuple):
    """A concept's term in a text. `start` and `end` count characters."""

    term: str
    concept: str
    start: int
    end: int


class Answer(tuple[Hit, ...]):
    """The hits, best first. When there are none, `reason` says why.

    `typos` are the words of the query that were read as others.
    """

    role: str
    query_concepts: tuple[str, ...]
    reason: Silence | None
    typos: tuple[Typo, ...]

    def __new__(
        cls,
        hits: Iterable[Hit],
        role: str = "",
        query_concepts: tuple[str, ...] = (),
        reason: Silence | None = None,
        typos: tuple[Typo, ...] = (),
    ) -> Self:
        answer = super().__new__(cls, hits)
        vars(answer).update(role=role, query_concepts=query_concepts, reason=reason, typos=typos)
        return answer

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("An answer cannot be changed.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | tuple) and list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    @property
    def explanation(self) -> str | None:
        """Why there are no hits, and what to try, as a sentence."""
        named = ", ".join(self.query_concepts[:8]) or "concepts through related terms"
        return {
            None: None,
            "no_concept": f"The query names no concept of the role {self.role!r}.",
            "no_memory": f"The query names {named}, but no memory is under those concepts.",
            "below_bar": f"The query names {named}, but the evidence is too weak to count.",
            "past_end": "There are hits, but none within this limit and offset.",
            "nothing_then": f"No session note or commit was saved for {named}.",
        }[self.reason]
