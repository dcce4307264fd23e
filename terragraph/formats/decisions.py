"""A decision record, as adr-tools, MADR and log4brains write it. One record is one Decision."""

import re
from collections.abc import Iterator
from contextlib import suppress

from terragraph.formats.entry import Item, Skipped
from terragraph.formats.notes import read_note
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import checked_time

_NOT_SAID = re.compile(r"(?is)<!--.*?-->|~~[^~\n]*~~|part(?:ial)?ly super[sc]eded")
# A section, the second row of a table's column, and a labelled line.
_SECTION = re.compile(
    r"(?im)^(?:#+ *status *:?\s*|status *\n[-=]+\s*)\n((?:(?!#).*(?:\n|\Z)){1,8})"
)
_TABLE = re.compile(r"(?im)^(\|(?:.*\|)?) *\**status\** *\|.*\n[-|: ]+\n(.*)")
_LINE = re.compile(r"(?im)^[\W_]{0,5}status[*_ ]*[:|][*_ ]*(.+)")
_DATE = re.compile(r"(?im)^[\W_]{0,5}date[*_ ]*[:|][*_ ]*(\d{4}-\d\d-\d\d)")
# The first that fits counts. adr-tools long spelt it "superceded".
_STATUSES = {
    "superseded": r"^\W*super[sc]eded|(?:super[sc]eded|replaced) by (?!this)",
    "retired": r"\A[^.\n]*\b(?:deprecated|rejected|withdrawn|obsolete|abandoned)",
    "proposed": r"\A\W*(?:proposed|draft)",
}


def read_decision(path: str, name: str, text: str) -> Iterator[Item | Skipped]:
    for item in read_note(path, name, text, None):
        yield _as_decision(item) if isinstance(item, Item) and not item.is_own else item


def _status_in(content: str) -> str:
    if section := _SECTION.search(content):
        return section[1]
    table = _TABLE.search(content)
    cells = table[2].split("|")[table[1].count("|") :] if table else []
    line = _LINE.search(content)
    # In a table of two columns, the header can be the label and its value.
    return "\n".join([*cells[:1], *([line[1]] if line else [])])


def _as_decision(item: Item) -> Item:
    content, stated = item.fields["content"], item.fields["details"].get("front_matter", {})
    said = _NOT_SAID.sub("", str(stated.get("status") or _status_in(_NOT_SAID.sub("", content))))
    fitting = (each for each in _STATUSES if re.search(_STATUSES[each], said.strip(), re.I | re.M))
    status = next(fitting, "active")
    if (day := _DATE.search(content)) and not item.created_at:
        with suppress(InvalidInputError):
            item = item._replace(created_at=checked_time(day[1]))
    return item._replace(fields={**item.fields, "item_type": "Decision", "status": status})
