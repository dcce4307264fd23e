"""What must never be written down."""

import re

from terragraph.model.errors import InvalidInputError

_PRIVATE_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def has_private_part(text: str) -> bool:
    return _PRIVATE_TAG.search(text) is not None


def without_private(text: str, *, hide_unclosed: bool = False, keep_lines: bool = False) -> str:
    """`text` less its `<private>` parts, which may nest.

    An unbalanced tag is refused, since nobody can tell how much it was meant to hide. With
    `hide_unclosed`, for text that no person is there to correct, it hides all that it might.
    With `keep_lines`, the rest of the text stays on its line numbers.
    """
    if "<" not in text:
        return text
    kept: list[str] = []
    depth = position = 0
    for tag in _PRIVATE_TAG.finditer(text):
        if depth == 0:
            kept.append(text[position : tag.start()])
        elif keep_lines:
            kept.append("\n" * text.count("\n", position, tag.start()))
        depth += -1 if tag[1] else 1
        position = tag.end()
        if depth < 0:
            if not hide_unclosed:
                raise InvalidInputError("A </private> tag closes nothing. Add <private> before it.")
            kept.clear()
            depth = 0
    if depth and not hide_unclosed:
        raise InvalidInputError("A <private> tag is never closed. Add </private> after it.")
    return "".join(kept) + ("" if depth else text[position:])
