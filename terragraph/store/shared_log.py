"""A log that is kept in git."""

import os
from collections.abc import Iterable

from terragraph.disk.files import Stamp, replacing
from terragraph.model.events import timestamp
from terragraph.store.log import EventLog


class SharedLog(EventLog):
    """Each change is a new file, so branches merge with no conflict and no merge driver."""

    is_private = is_only_copy = False

    def stamps(self) -> list[tuple[str, Stamp | None]]:
        # A link that came with the repository could lead to anyone's private log.
        found = super().stamps()
        return [each for each in found if not os.path.islink(self.path_of(each[0]))]

    def append(self, lines: Iterable[bytes]) -> None:
        self.append_all(lines)

    def append_all(self, lines: Iterable[bytes]) -> None:
        os.makedirs(self.folder, exist_ok=True)
        self.remove_drafts()
        moment = timestamp().replace("-", "").replace(":", "").replace(".", "")
        path = os.path.join(self.folder, f"{moment}-{os.urandom(4).hex()}.jsonl")
        with replacing(path, private=False) as draft:
            # Git merges changes to two lines only if an unchanged one lies between them.
            draft.writelines(b"\n" * bool(at) + line for at, line in enumerate(lines))
