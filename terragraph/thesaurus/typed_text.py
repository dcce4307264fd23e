"""Even out what editors and web pages do to Markdown."""

import re

_LINE_START = re.compile(r"(?m)^[ \t\xa0]*+(?:(?:[-*+]|\d{1,9}[.)]|#{1,6})[ \xa0]+)?")


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_plain_markers(text: str) -> str:
    """Text copied from a web page has no-break spaces, after which Markdown sees no list."""
    text = with_plain_line_ends(text)
    return (
        text if "\xa0" not in text else _LINE_START.sub(lambda at: at[0].replace("\xa0", " "), text)
    )
