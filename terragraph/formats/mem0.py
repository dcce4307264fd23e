"""What mem0's `get_all` returns, and the two files in an OpenMemory export."""

from collections.abc import Iterator
from typing import Any

from terragraph.formats.entry import Item, Skipped
from terragraph.formats.mcp_memory import lasting_id, sentence, text_at
from terragraph.formats.terraphim import entries

_OPENMEMORY_LINE_KEYS = frozenset({"content", "state", "app", "categories"})
_FIELDS_BY_STATE: dict[str, dict[str, object]] = {
    "archived": {"status": "retired"},
    "paused": {"enabled": False},
}


def is_export(row: dict[str, Any]) -> bool:
    """Whether it is a whole export, or one memory of a list."""
    if "content" in row:
        return row.keys() >= _OPENMEMORY_LINE_KEYS
    return "results" in row or _is_backup(row) or isinstance(row.get("memory"), str)


def read_export(place: str, row: dict[str, Any]) -> Iterator[Item | Skipped]:
    if "content" in row:
        yield _from_openmemory(place, row)
    elif "results" in row:
        yield from _read_results(place, row)
    elif _is_backup(row):
        yield from _read_backup(place, row)
    else:
        yield _from_mem0(place, row)


def _is_backup(row: dict[str, Any]) -> bool:
    return "memories" in row and "export_meta" in row


def _read_results(place: str, reply: dict[str, Any]) -> Iterator[Item | Skipped]:
    yield from (_from_mem0(*entry) for entry in entries(place, reply, "results"))
    yield from (_relation(*entry) for entry in entries(place, reply, "relations"))
    if reply.get("next"):
        yield Skipped(f"the page after {place}", "mem0 has more; import each page of its reply")


def _read_backup(place: str, backup: dict[str, Any]) -> Iterator[Item | Skipped]:
    categories, apps = (
        _names_by_id(place, backup, "categories"),
        _names_by_id(place, backup, "apps"),
    )
    for memory_place, memory in entries(place, backup, "memories"):
        row = dict(memory) if isinstance(memory, dict) else {}
        ids = [str(each) for _, each in entries(memory_place, row, "category_ids")]
        row.pop("category_ids", None)
        row["categories"] = [categories.get(each, each) for each in ids]
        row["app"] = apps.get(str(row.get("app_id")))
        yield _from_openmemory(memory_place, row)


def _names_by_id(place: str, backup: dict[str, Any], section: str) -> dict[str, str]:
    members = entries(place, backup, section)
    return {text_at(*member, "id"): text_at(*member, "name") for member in members}


def _from_mem0(place: str, row: Any) -> Item:
    text = text_at(place, row, "memory")
    # mem0 often leaves out the subject, as in "Is vegetarian".
    owner = row.get("user_id") or row.get("userId") or row.get("agent_id") or row.get("agentId")
    return _fact(place, f"{str(owner).strip()}: {text}" if owner else text, row)


def _from_openmemory(place: str, row: dict[str, Any]) -> Item | Skipped:
    """An export is of one user, and its `user_id` is a database key that names nobody."""
    state = str(row.get("state"))
    if state == "deleted":
        return Skipped(place, "it was deleted in OpenMemory")
    item = _fact(place, text_at(place, row, "content"), row)
    return item._replace(fields={**item.fields, **_FIELDS_BY_STATE.get(state, {})})


def _relation(place: str, row: Any) -> Item:
    subject, relation = text_at(place, row, "source"), text_at(place, row, "relationship")
    target = text_at(place, row, "destination" if "destination" in row else "target")
    # mem0 stores the spaces in a name as underscores.
    content = sentence(subject.replace("_", " "), relation, target.replace("_", " "))
    return _fact(place, content, row)


def _fact(place: str, content: str, row: dict[str, Any]) -> Item:
    details = {
        "mem0_id" if key == "id" else key: value
        for key, value in row.items()
        if key not in ("memory", "content") and value not in (None, [], {})
    }
    created_at = details.pop("created_at", None) or details.pop("createdAt", None)
    tags = details.pop("categories", [])
    fields = {"content": content, "item_type": "Fact", "tags": tags, "details": details}
    # mem0 rewrites a memory under its old id, which a later import would refuse as a conflict.
    memory_id = lasting_id(f"mem0:{details.get('mem0_id', '')}", content)
    return Item(place, fields, id=memory_id, created_at=created_at)
