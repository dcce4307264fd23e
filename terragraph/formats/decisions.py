"""A decision record, as adr-tools, MADR and log4brains write it. One record is one Decision."""

import re
from collections.abc import Iterator
from contextlib import suppress

from terragraph.formats.entry import Item, Skipped
from terragraph.formats.notes import read_note
from terragraph.model.errors import InvalidInputError
from terragraph.model.events import checked_time

_STATUS = re.compile(
    r"(?im)^#+ *status *:?\s*\n((?:(?!#).*\n?){1,8})|^[\W_]{0,5}status[*_ ]*[:|][*_ ]*(.+)"
)
_DATE = re.compile(r"(?im)^[\W_]{0,5}date[*_ ]*[:|][*_ ]*(\d{4}-\d\d-\d\d)")
# The first that fits counts. adr-tools long spelt it "superceded".
_STATUSES = {
    "superseded": r"^\W*super[sc]eded|(?:super[sc]eded|replaced) by",
    "retired": r"^\W*(?:deprecated|rejected|withdrawn|obsolete|abandoned)",
    "proposed": r"\A\W*(?:proposed|draft)",
}


def read_decision(path: str, name: str, text: str) -> Iterator[Item | Skipped]:
    for item in read_note(path, name, text, None):
        yield _as_decision(item) if isinstance(item, Item) and not item.is_own else item


def _as_decision(item: Item) -> Item:
    content, stated = item.fields["content"], item.fields["details"].get("front_matter", {})
    written = _STATUS.search(content)
    said = str(stated.get("status") or (written and (written[1] or written[2])) or "")
    # A record that another one replaces only in part still holds.
    said = re.sub(r"(?i)part(?:ial)?ly super[sc]eded", "", said)
    status = next((s for s in _STATUSES if re.search(_STATUSES[s], said, re.I | re.M)), "active")
    if (day := _DATE.search(content)) and not item.created_at:
        with suppress(InvalidInputError):
            item = item._replace(created_at=checked_time(day[1]))
    return item._replace(fields={**item.fields, "item_type": "Decision", "status": status})
