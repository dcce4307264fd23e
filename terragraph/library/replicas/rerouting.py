"""Text that was written for a context before its transfer never follows it to the new owner."""

from terragraph.library.workspace import Workspace
from terragraph.model.addresses import PERSONAL_CONTEXT, USER_SIGN
from terragraph.model.directory import ServerContext
from terragraph.model.events import CAPTURED, Event, derived_id, living_history, renamed, texts_of
from terragraph.remote.connection import Connection
from terragraph.store.account import Account
from terragraph.store.refusals import Refusal, Refusals


def is_misdirected(refusal: Refusal, current_name: str) -> bool:
    """A change that brings no text is about a memory that the new owner has anyway."""
    return refusal.context != current_name and bool(texts_of(refusal.events))


def reroute(
    workspace: Workspace, account: Account, latest: dict[str, ServerContext], connection: Connection
) -> dict[str, str]:
    """Save such text in the user's own notes. Returns a sentence for each memory, by its id."""
    refusals, name = Refusals(workspace.place.account.folder), _notes_of(account)
    notes = next((each for each in latest.values() if each.name == name), None)
    done = {}
    for refusal in refusals.read() if notes else ():
        assert notes
        if (now := latest.get(refusal.context_id)) is None:
            # The user's former notes may have gone to someone whose contexts they cannot read.
            is_due = refusal.context == name and bool(texts_of(refusal.events))
        else:
            is_private_enough = refusal.context == name or not notes.shared_with
            is_due = is_private_enough and is_misdirected(refusal, now.name)
        if is_due:
            events = _as_own_memory(refusal)
            arguments = {"changes": [events], "allow_secrets": True, "name": name}
            if not connection.call("push", context=notes.id, **arguments)["refused"]:
                refusals.remove(refusal.__eq__)
                done[refusal.memory_id] = (
                    f"{refusal.context} changed hands before it took your text, which is now "
                    f"{events[0]['memory']} in {name}."
                )
    return done


def _notes_of(account: Account) -> str:
    return f"{USER_SIGN}{account.handle}/{PERSONAL_CONTEXT}"


def _as_own_memory(refusal: Refusal) -> list[Event]:
    """An edit of a memory that went with the context becomes a memory of its own."""
    events = living_history(list(refusal.events))
    if events[0]["kind"] == CAPTURED:
        return events
    fields = {name: value for event in events for name, value in event["fields"].items()}
    capture = {**events[-1], "kind": CAPTURED, "n": 1, "fields": fields}
    return renamed([capture], derived_id(capture["id"], refusal.memory_id))
