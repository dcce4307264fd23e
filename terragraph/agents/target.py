"""A place that terragraph can be installed in: one host, for a project or for the user."""

import os
from collections.abc import Iterator
from typing import Any

import orjson

from terragraph.agents.host_files import MAX_FILE_BYTES, FileEdit, files_of
from terragraph.agents.hosts import HOSTS
from terragraph.disk.documents import read_record
from terragraph.disk.files import (
    is_in_worktree,
    read_text,
    write_text,
)
from terragraph.handle import Terragraph
from terragraph.model.errors import InvalidInputError, suggestion


class Target:
    """One host and scope, and the record of what installing there changed."""

    def __init__(self, memory: Terragraph, host: str, user: bool) -> None:
        if host not in HOSTS:
            raise InvalidInputError(
                f"There is no host {host!r}.{suggestion(host, HOSTS)} "
                f"Choose from: {', '.join(HOSTS)}."
            )
        self.host = HOSTS[host]
        self.folder = memory.project_folder
        is_home = self.folder == os.path.realpath(os.path.expanduser("~"))
        self.project = None if user or is_home else self.folder
        self._records_path = os.path.join(memory.data_folder, "hooks", "installations.json")
        self._key = f"{host} {self.project or ''}".encode(errors="replace").decode()

    @property
    def subfolder_warning(self) -> str:
        if self.host.finds_project_above or not self.project:
            return ""
        return (
            f"Started in a subfolder, {self.host.name} runs none of these hooks. Start it in "
            f"{self.project}, or run `terragraph install {self.host.name} --user`."
        )

    def files(self, start: list[str], *, with_mcp: bool) -> Iterator[tuple[FileEdit, str | None]]:
        for file in files_of(self.host, self.project, start, with_mcp=with_mcp):
            if self.project and not is_in_worktree(file.path, self.project):
                raise InvalidInputError(
                    f"{file.path} is a link that leads out of the project. Use --user."
                )
            yield file, read_text(file.path, MAX_FILE_BYTES) if os.path.exists(file.path) else None

    def record(self) -> Any:
        return read_record(self._records_path).get(self._key)

    def save(self, record: dict[str, Any] | None) -> None:
        if record or self.record():
            records = {**read_record(self._records_path), self._key: record}
            write_text(
                self._records_path, orjson.dumps({k: r for k, r in records.items() if r}).decode()
            )
