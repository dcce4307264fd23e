"""Answer "what did we do yesterday?" with the session notes and commits of those days."""

from collections.abc import Callable
from datetime import tzinfo
from heapq import merge
from itertools import islice
from operator import attrgetter

from pyroaring import BitMap

from terragraph.graph import facets
from terragraph.graph.answer import Answer, Evidence, Hit
from terragraph.graph.filters import RowFilter, created_on
from terragraph.graph.index import Index
from terragraph.graph.ranker import Request
from terragraph.memories.texts import with_decisions
from terragraph.memories.time_questions import TimeQuestion
from terragraph.model.dates import local_day_span, local_time
from terragraph.model.memory import Memory
from terragraph.model.names import is_from_repository

_SESSIONS, _DECISIONS = facets.TYPE + "Session", facets.TYPE + "Decision"
_EVENTS, _FROM_GIT = facets.TYPE + "WorkflowEvent", facets.TAG + "provenance:git"


def recap(
    question: TimeQuestion,
    indexes: list[Index],
    wanted: RowFilter,
    request: Request,
    rank: Callable[[Request], Answer],
) -> Answer:
    """Call it while reading. The hits by time come before those that the words find."""
    end = request.offset + request.limit
    groups = [_groups(index, question, wanted) for index in indexes]
    rows = [BitMap.union(*each) for each in groups]
    total, memories = sum(map(len, rows)), list[Memory]()
    if question.subject and total:
        about = Request(question.subject, rows, end)
        memories += [hit.memory for hit in rank(about) if not hit.is_loose]
    for group in zip(*groups, strict=True):
        for is_theirs in (False, True):
            each = (
                index.records.newest(part, end)
                for index, part in zip(indexes, group, strict=True)
                if is_from_repository(index.context.name) == is_theirs
            )
            memories += islice(merge(*each, key=attrgetter("created_at"), reverse=True), end)
    distinct = {each.address: with_decisions(indexes, each) for each in memories}.values()
    ordered = sorted(distinct, key=lambda memory: is_from_repository(memory.context))
    timed = [_hit(m, at, total, question, wanted.zone, request) for at, m in enumerate(ordered, 1)]
    others = [allowed - taken for allowed, taken in zip(request.allowed, rows, strict=True)]
    by_words = rank(request._replace(allowed=others, limit=max(1, end), offset=0))
    found = [hit for hit in by_words if not (hit.is_loose and request.use_threshold)]
    if request.for_prompt:
        # A prompt that also gives a task keeps the rules for it, however busy those days were.
        timed = timed[: max(end - len(found), end // 2)]
    hits = [*timed, *found][request.offset : end]
    if hits:
        return Answer(hits, by_words.role, by_words.query_concepts, None, by_words.typos)
    if total or found:
        return Answer([], by_words.role, by_words.query_concepts, "past_end")
    return Answer([], by_words.role, (f"{question.wording} ({question.period})",), "nothing_then")


def _groups(index: Index, question: TimeQuestion, wanted: RowFilter) -> tuple[BitMap, ...]:
    """Notes come before commits, since a note sums up its own."""
    facet, (first, last) = index.postings.facet, map(str, question.period)
    if wanted.days:
        first, last = max(first, str(wanted.days[0])), min(last, str(wanted.days[1]))
    if first > last:
        return BitMap(), BitMap(), BitMap()
    allowed = wanted.rows(index, is_recap=True)
    created = created_on(index, first, last, wanted.zone) & allowed
    start, end = local_day_span(first, wanted.zone)[0], local_day_span(last, wanted.zone)[1]
    # A conversation that began earlier and went on into those days has one note for all of it.
    changed_since = index.postings.days(facets.IDLE_SINCE, start[:10], "~")
    earlier = facet(_SESSIONS) & allowed & changed_since
    earlier &= index.postings.days(facets.CREATED, "", start[:10])
    continued = BitMap(
        row
        for row, events in index.records.by_id(index.records.ids_at(earlier)).values()
        if any(start <= each["at"] < end and "content" in each.get("fields", ()) for each in events)
    )
    return (
        created & facet(_DECISIONS) if question.is_about_decisions else BitMap(),
        created & facet(_SESSIONS) | continued,
        created & facet(_EVENTS) & facet(_FROM_GIT),
    )


def _hit(
    memory: Memory,
    place: int,
    total: int,
    question: TimeQuestion,
    zone: tzinfo | None,
    request: Request,
) -> Hit:
    when = f"{local_time(memory.created_at, zone)} ({place} of {total})"
    reason = Evidence("time", (str(question.period),), "time", question.wording, 1.0, total)
    evidence = (reason,) if request.explain else ()
    return Hit(memory, 1 / place, (question.wording, when), "time", (), evidence)
