"""The backup's format: a zip file with the data folder's own layout, less what can be derived."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from terragraph.disk.files import opened_input
from terragraph.model.errors import InvalidInputError, NewerFormatError
from terragraph.model.events import FORMAT_VERSION
from terragraph.store.contexts import PAST_FOLDER, REPO, SETTINGS_FILE
from terragraph.store.log import LOST_FILE, SET_ASIDE_FILE
from terragraph.store.projects import RECORD_FILE, SAVED_FOLDER, is_project_id
from terragraph.thesaurus.concept import AUTHORED, LEARNED, SUPPLIED

MANIFEST = "terragraph-backup.json"
LOG, ROLES, FOLLOWING, USED = "evolution", "roles", "following", "used"
SERVER_PAST = f"server/{PAST_FOLDER}"
_OF_A_CONTEXT = (LOG, LEARNED, SUPPLIED, USED, SET_ASIDE_FILE, LOST_FILE)
HOME_PARTS = (*_OF_A_CONTEXT, ROLES, FOLLOWING, SERVER_PAST)
PROJECT_PARTS = (
    *_OF_A_CONTEXT,
    *(AUTHORED, SETTINGS_FILE, RECORD_FILE, SAVED_FOLDER),
    *(f"{REPO}/{part}" for part in (LEARNED, SUPPLIED, PAST_FOLDER)),
)


def project_prefix(project_id: str) -> str:
    return f"projects/{project_id}/"


class Archive:
    """A backup that has been checked from end to end."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._names = [name for name in file.namelist() if not name.endswith("/")]
        manifest = orjson.loads(file.read(MANIFEST))
        if manifest["format"] > FORMAT_VERSION:
            raise NewerFormatError("A later release made this backup. Upgrade terragraph.")
        self.is_isolated = bool(manifest["isolated"])
        self.home_folder = str(manifest["home"])
        if damaged := file.testzip() or next(filter(_leads_outside, self._names), None):
            raise ValueError(damaged)

    def project_ids(self) -> list[str]:
        found = {name.split("/")[1] for name in self._names if name.startswith("projects/")}
        return sorted(filter(is_project_id, found))

    def names(self, part: str) -> list[str]:
        """The file of that name, or the files in that folder."""
        return [name for name in self._names if name == part or name.startswith(f"{part}/")]

    def read(self, name: str) -> bytes:
        return self._file.read(name)

    def lines(self, name: str) -> Iterator[bytes]:
        with self._file.open(name) as file:
            yield from file


@contextmanager
def opened_archive(path: str) -> Iterator[Archive]:
    """Raises InvalidInputError for a file that is no backup, or is damaged."""
    with opened_input(path) as file:
        try:
            archive = Archive(zipfile.ZipFile(file))
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            ValueError,
            TypeError,
            RuntimeError,
        ):
            raise InvalidInputError(
                f"{path} is not a backup, or is damaged. Nothing was restored. To bring in an "
                "export, use `terragraph memory import`."
            ) from None
        yield archive


def _leads_outside(name: str) -> bool:
    parts = name.replace(os.sep, "/").split("/")
    return any(part in ("", os.curdir, os.pardir) or os.path.splitdrive(part)[0] for part in parts)
