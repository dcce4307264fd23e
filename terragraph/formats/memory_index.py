"""The links by which a MEMORY.md lists the notes beside it."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote

from terragraph.disk.documents import MAX_DOCUMENT_BYTES
from terragraph.disk.files import read_text
from terragraph.model.errors import InvalidInputError
from terragraph.model.text import BRIEFING_FILE

LINK = re.compile(
    r"\[([^\]\n]{1,300})\]\((?!\w+://)<?([^()<>\n]{1,300}\.md)>?\)(?:\s*[—–:-]+\s*([^\r\n]*))?"
)


def links_beside(folder: str) -> dict[str, tuple[str, str | None]]:
    """The title and description that the folder's MEMORY.md gives each file."""
    with suppress(InvalidInputError):
        links = LINK.findall(read_text(os.path.join(folder, BRIEFING_FILE), MAX_DOCUMENT_BYTES))
        return {os.path.normpath(unquote(f)): (title, hook or None) for title, f, hook in links}
    return {}
