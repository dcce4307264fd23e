"""Text from an option, a file or a pipe."""

import sys

import click

from terragraph.disk.files import decoded, read_limited, read_text
from terragraph.model.fields import MAX_TEXT_BYTES


def given_text(texts: tuple[str, ...], files: tuple[str, ...], ways: str) -> str:
    """The one text that was given. `ways` lists how it can be."""
    if len(texts) + len(files) > 1:
        raise click.UsageError(f"Give the text only once: {ways}.")
    if texts:
        return texts[0]
    if files and files[0] != "-":
        return read_text(files[0], MAX_TEXT_BYTES)
    if sys.stdin is None or (not files and sys.stdin.isatty()):
        raise click.UsageError(f"Give the text: {ways}.")
    name = "The piped text"
    return decoded(read_limited(sys.stdin.buffer, name, MAX_TEXT_BYTES), name)
