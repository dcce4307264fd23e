"""Retire automatic memories that nobody has had a use for."""

from terragraph.graph import facets
from terragraph.graph.index import Index
from terragraph.model.dates import days_ago
from terragraph.model.events import AMENDED, AUTOMATIC, following_event
from terragraph.store.usage import Usage

UNUSED_DAYS = 90


def retire_unused(index: Index, language: str) -> None:
    """Use is counted on one machine, so it says nothing about a shared memory."""
    if index.context.is_shared or not _unused(index):
        return
    with index.writing(language):
        histories = (record.events for record in index.records.by_id(_unused(index)).values())
        change = {"status": "retired"}
        index.append(*(following_event(each, AMENDED, AUTOMATIC, change) for each in histories))


def _unused(index: Index) -> list[str]:
    cutoff = days_ago(UNUSED_DAYS + 1)
    if not (idle := index.postings.days(facets.IDLE_SINCE, "", cutoff)):
        return []
    usage = Usage(index.context.folder)
    return [each for each in index.records.ids_at(idle) if usage.last_used(each) <= cutoff]
