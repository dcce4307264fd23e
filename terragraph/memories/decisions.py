"""Spell out the decisions that a session's note holds only by their ids."""

import re

from terragraph.graph.index import Index
from terragraph.model.events import fold
from terragraph.model.memory import Memory
from terragraph.model.names import is_from_repository
from terragraph.model.text import snippet

_WIDTH = 200


def with_decisions(indexes: list[Index], note: Memory) -> Memory:
    """Call it while reading. Only the live ones are kept."""
    if (note.item_type, note.source) != ("Session", "hook"):
        return note
    # A repository's text must not pass for the user's own.
    own = [index for index in indexes if not is_from_repository(index.context.name)]

    def words(entry: re.Match[str]) -> str:
        for index in own:
            if (decision := fold(index.records.events_of(entry[1]))) and decision.is_live:
                return f"\n- {snippet(decision.content, _WIDTH)}"
        return ""

    def section(found: re.Match[str]) -> str:
        entries = re.sub(r"\n- (\S+)(?=\n|$)", words, found[1])
        return entries and f"\nDecisions:{entries}"

    return note._replace(content=re.sub(r"\nDecisions:((?:\n- .*)+)", section, note.content))
