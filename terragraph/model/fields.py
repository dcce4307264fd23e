"""The rules for what may be written into a memory. Every way in passes through here."""

import re
from collections.abc import Iterable, Mapping, Sized
from datetime import date
from typing import Any, Literal, TypeAlias

from terragraph.model.credentials import MASK, credentials_in, masked
from terragraph.model.dates import due_day, is_day
from terragraph.model.errors import ConflictError, CredentialError, InvalidInputError, suggestion
from terragraph.model.memory import (
    CHOICES,
    COMMITMENT_STATUSES,
    COMMITMENT_TYPES,
    FIELD_TYPES,
    SET_FIELDS,
    STORED_FIELDS,
    Memory,
)

SecretsRule: TypeAlias = Literal["refuse", "mask", "keep"]

MAX_TEXT_BYTES = 1_000_000
MAX_FIELD_BYTES = 4_000
MAX_ID_CHARACTERS = 200
MAX_SET_MEMBERS = 10_000
MAX_NESTING = 20

_OTHER_TYPE_NAMES = {
    **dict.fromkeys(("convention", "rule"), "Preference"),
    **dict.fromkeys(("todo", "task"), "Commitment"),
    "lesson": "LessonLearned",
}
_INVISIBLE = " \t\r\n\0\ufeff\u200b"
_PRIVATE_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"


def _kind_of(name: str) -> str:
    return STORED_FIELDS[name].kind if name in STORED_FIELDS else "text"


def checked_text(name: str, text: object, limit: int = MAX_TEXT_BYTES) -> str:
    """`text`, if it is a string that UTF-8 can hold within `limit` bytes."""
    if not isinstance(text, str):
        raise InvalidInputError(f"The {name} must be text, not {type(text).__name__}.")
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInputError(f"The {name} is not valid UTF-8. Convert it first.") from None
    if size > limit:
        raise InvalidInputError(f"The {name} is over the limit of {limit:,} bytes. Shorten it.")
    return text


def as_texts(given: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one text, and not its letters."""
    return (given,) if isinstance(given, str) else tuple(given or ())


def is_blank(text: str) -> bool:
    return not text.strip().strip(_INVISIBLE).strip()


def checked_id(memory_id: object) -> str:
    text = checked_text("id", str(memory_id) if type(memory_id) is int else memory_id)
    if not (text.strip() and text.isprintable() and len(text) <= MAX_ID_CHARACTERS):
        raise InvalidInputError(
            f"An id must be 1 to {MAX_ID_CHARACTERS} printable characters, not {text[:40]!r}."
        )
    if without_private(text) != text:
        raise InvalidInputError("An id cannot have a <private> part. Give the memory another id.")
    return text


def choice(name: str, value: str) -> str:
    """The proper spelling of a value of a field that has a fixed set of them."""
    if value in CHOICES[name]:
        return value
    wanted = re.sub(r"[ _-]", "", value).casefold()
    for known in CHOICES[name]:
        if known.casefold() == wanted:
            return known
    if name == "item_type" and wanted in _OTHER_TYPE_NAMES:
        return _OTHER_TYPE_NAMES[wanted]
    raise InvalidInputError(
        f"{value!r} is no {name.replace('_', ' ')}.{suggestion(value, CHOICES[name])} "
        f"Choose from: {', '.join(CHOICES[name])}."
    )


def checked_date(name: str, value: str) -> str:
    try:
        return date.fromisoformat(value).isoformat()
    except ValueError:
        raise InvalidInputError(f"{name}: {value!r} is no date. Write it as YYYY-MM-DD.") from None


def check_set_size(name: str, members: Sized) -> None:
    if len(members) > MAX_SET_MEMBERS:
        raise InvalidInputError(f"A memory takes at most {MAX_SET_MEMBERS:,} {name}.")


class FieldCleaner:
    """Checks and normalises fields, and counts the texts that lost a private part or a secret.

    `secrets` says what to do with a credential. For text that no person is there to correct,
    `hide_unclosed` lets an unclosed `<private>` hide the rest.
    """

    def __init__(self, secrets: SecretsRule = "refuse", *, hide_unclosed: bool = False) -> None:
        self.secrets = secrets
        self.redacted = self.masked = 0
        self._hide_unclosed = hide_unclosed

    def clean(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """The fields as they may be stored. Raises InvalidInputError."""
        cleaned = {name: self._field(name, value) for name, value in fields.items()}
        if "content" in cleaned and is_blank(cleaned["content"]):
            hidden = "" if is_blank(fields["content"]) else " once its private parts are removed"
            raise InvalidInputError(f"The content is blank{hidden}. Give the text to remember.")
        if cleaned.get("provenance"):
            tag = f"provenance:{cleaned['provenance']}"
            cleaned["tags"] = self._members("tags", [*cleaned.get("tags", ()), tag])
        return cleaned

    def text(self, name: str, value: object) -> str:
        # A mask can be longer than its secret, and what was let in once must be let in again.
        measured = value.replace(MASK, "*") if isinstance(value, str) else value
        is_long = _kind_of(name) == "long"
        checked_text(name, measured, MAX_TEXT_BYTES if is_long else MAX_FIELD_BYTES)
        given = str(value)
        public = without_private(given, hide_unclosed=self._hide_unclosed)
        self.redacted += len(public) != len(given)
        if self.secrets == "keep" or not (found := credentials_in(public)):
            return public
        if self.secrets == "mask":
            self.masked += 1
            return masked(public)
        line = public.count("\n", 0, found[0].start) + 1
        raise CredentialError(
            f"The {name} has what looks like {found[0].kind} (line {line})."
            + CredentialError.REMEDY
        )

    def _field(self, name: str, value: Any) -> Any:
        if name == "content":
            return self.text(name, value)
        if name not in FIELD_TYPES:
            raise InvalidInputError(f"{name!r} is no field.{suggestion(name, FIELD_TYPES)}")
        if name in SET_FIELDS:
            return self._members(name, value)
        if name == "details" and isinstance(value, Mapping):
            return self.nested(value)
        if isinstance(value, date):
            value = value.isoformat()[:10]
        if not isinstance(value, FIELD_TYPES[name]):
            raise InvalidInputError(f"The field {name!r} cannot be a {type(value).__name__}.")
        return self._scalar(name, value) if isinstance(value, str) else value

    def _scalar(self, name: str, value: object) -> str | None:
        text = self.text(name, value).strip()
        if "\0" in text:
            raise InvalidInputError(f"The {name} has a NUL character. Remove it.")
        if name in CHOICES:
            return choice(name, text)
        if text and name == "due":
            return due_day(text)
        return checked_date(name, text) if text and _kind_of(name) == "day" else text or None

    def _members(self, name: str, value: object) -> list[str]:
        if isinstance(value, Mapping) or not isinstance(value, Iterable):
            raise InvalidInputError(f"The field {name!r} must be a list of texts.")
        given = [value] if isinstance(value, str) else value
        members = list(dict.fromkeys(filter(None, (self._scalar(name, item) for item in given))))
        check_set_size(name, members)
        return members

    def nested(self, value: Any, depth: int = 0) -> Any:
        """Any JSON value, with each text in it cleaned."""
        if depth > MAX_NESTING:
            raise InvalidInputError(f"A field is nested deeper than {MAX_NESTING} levels.")
        if isinstance(value, Mapping):
            return {self.text("details", key): self.nested(value[key], depth + 1) for key in value}
        if isinstance(value, list | tuple):
            return [self.nested(item, depth + 1) for item in value]
        if value is None or (isinstance(value, int | float) and abs(value) < 2**63):
            return value
        return self.text("details", value)


def with_settled_status(fields: dict[str, Any], current: Memory | None = None) -> dict[str, Any]:
    """The fields, with a status that suits the type that they leave the memory with."""
    if "item_type" not in fields and "status" not in fields:
        return fields
    current = current or Memory("", "")
    status = fields.get("status", current.status)
    if fields.get("item_type", current.item_type) in COMMITMENT_TYPES:
        return {**fields, "status": "open"} if status == "active" else fields
    if status not in COMMITMENT_STATUSES:
        return fields
    if "status" in fields:
        raise InvalidInputError(
            f"Only commitments and blockers can be {status}. Change the type or the status."
        )
    return {**fields, "status": "active"}


def checked_proposal(memory: Memory) -> Memory:
    if memory.status != "proposed":
        raise ConflictError(
            f"The memory {memory.id} is {memory.status}, and not proposed. Use amend or forget."
        )
    return memory


def changes_to(memory: Memory, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the fields that would change the memory. Sets keep only their new members."""
    changes = {}
    for name, value in fields.items():
        current = getattr(memory, name)
        if name not in SET_FIELDS and value != current:
            changes[name] = value
        elif name in SET_FIELDS and (new := set(value).difference(current)):
            changes[name] = [member for member in value if member in new]
            check_set_size(name, [*current, *new])
    return changes


def defects_of(memory: Memory) -> list[str]:
    """What a log that was edited by hand has left malformed."""
    defects = [] if is_day(memory.created_at[:10]) else ["its time of creation is no date"]
    if memory.due or memory.verified or memory.reinforced:
        days = [("due", memory.due), ("verified", memory.verified)]
        days += [("reinforced", day) for day in memory.reinforced]
        defects += [f"{name} is {day!r}, no date" for name, day in days if day and not is_day(day)]
    if memory.status not in CHOICES["status"]:
        defects.append(f"status is {memory.status!r}, which is unknown")
    return defects


def checked_count(name: str, value: object, least: int = 0) -> int:
    if type(value) is not int or value < least:
        raise InvalidInputError(
            f"The {name} must be a whole number, {least} or more, not {value!r}."
        )
    return min(value, 2**31)


def has_private_part(text: str) -> bool:
    return "<" in text and re.search(_PRIVATE_TAG, text) is not None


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
    for tag in re.finditer(_PRIVATE_TAG, text):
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
