"""All memories as one Markdown file that can be read, and imported again word for word."""

import re
from collections.abc import Iterable, Iterator

import orjson

from terragraph.disk.documents import parse_json
from terragraph.formats.entry import Item, item_from
from terragraph.model.errors import InvalidInputError
from terragraph.model.memory import Memory
from terragraph.model.text import snippet

HEADING = "# terragraph memories"

# A Markdown parser would change line endings and NUL characters inside the fences.
_OPENING_FENCE = re.compile(r"(?<=[\r\n])(`{3,})(text|json)[ \t]*(\r\n?|\n)")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>&#!|~]")


def chosen_fields(memory: Memory, extras: dict[str, object]) -> dict[str, object]:
    """All but the content, less what is as it would be anyway."""
    record, blank = memory.as_json(), Memory("", memory.content)
    return {
        name: record[name]
        for name in Memory._fields
        if getattr(memory, name) != getattr(blank, name)
    } | extras


def write_markdown(memories: Iterable[tuple[Memory, dict[str, object]]]) -> Iterator[bytes]:
    yield f"{HEADING}\n".encode()
    for memory, extras in memories:
        title = _PUNCTUATION.sub(r"\\\g<0>", snippet(memory.title or memory.id, 200))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", memory.content))])
        fields = orjson.dumps(chosen_fields(memory, extras), option=orjson.OPT_INDENT_2).decode()
        text = f"\n## {title}\n\n{fence}text\n{memory.content}\n{fence}\n\n```json\n{fields}\n```\n"
        yield text.encode()


def read_markdown(path: str, text: str) -> Iterator[Item]:
    if "\n## " in text.replace("\r", "\n") and not _OPENING_FENCE.search(text):
        raise InvalidInputError(f"{path} has lost its fenced blocks. Export the memories again.")
    blocks = _fenced_blocks(path, text)
    for line, language, content in blocks:
        fields_line, next_language, fields = next(blocks, (line, "", ""))
        if (language, next_language) != ("text", "json"):
            raise InvalidInputError(
                f"{path}, line {line}: each memory needs a text block and then a json block."
            )
        row = parse_json(fields, path, fields_line + 1)
        row = {**row, "content": content} if isinstance(row, dict) else row
        yield item_from(f"{path}, line {line}", row, is_own=True)


def _fenced_blocks(path: str, text: str) -> Iterator[tuple[int, str, str]]:
    position, line = 0, 1
    while opening := _OPENING_FENCE.search(text, position):
        fence, language, line_break = opening.groups()
        line += text.count("\n", position, opening.start())
        if (end := text.find(line_break + fence, opening.end())) < 0:
            raise InvalidInputError(f"{path}, line {line}: this block is never closed.")
        # If the fence does not end in LF, an editor or git has converted the whole file.
        yield line, language, text[opening.end() : end].replace(line_break, "\n")
        position = end + len(line_break + fence)
        line += text.count("\n", opening.start(), position)
