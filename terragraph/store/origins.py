"""A repository's origin as git reports it, remembered until one of git's settings files changes."""

import os
import re
from contextlib import suppress

import orjson

from terragraph.disk.documents import read_record
from terragraph.disk.files import Watch, file_name_for, is_settled, write_text
from terragraph.model.errors import StorageError

# Only a URL with a scheme can have a port. In `git@host:1234/app`, the number is an owner.
_URL = r"[\w+]+://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:]+)(?::\d*)?/+(?P<path>.+)"
_SCP_ADDRESS = r"(?:[^/]*@|(?!\w:))(?P<host>[\w.-]+):(?!//)/*(?P<path>.+)"


def plain_origin(url: str, git_folder: str) -> str:
    """`host/path`, which is the same over SSH and HTTPS, and has no credentials."""
    if remote := re.fullmatch(_URL, url) or re.fullmatch(_SCP_ADDRESS, url):
        origin = f"{remote['host']}/{remote['path']}".casefold()
    else:
        path = os.path.join(os.path.dirname(git_folder), url.removeprefix("file://"))
        origin = os.path.realpath(path)
    return origin.rstrip("/").removesuffix(".git").encode(errors="replace").decode()


class Origins:
    """Starting git before every prompt would cost a quarter of a hook's time."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def of(self, git_folder: str, watch: Watch, unknown: str | None = None) -> str | None:
        """None if it has no origin, and `unknown` if git cannot say."""
        path = os.path.join(self._folder, file_name_for(git_folder))
        kept = read_record(path)
        stamps = kept.get("stamps")
        if isinstance(stamps, dict) and stamps == {f: list(watch.note(f) or ()) for f in stamps}:
            return kept.get("origin")
        from terragraph.store.git import GitError, config_files, origin_url

        files = [os.path.join(git_folder, "config"), *_user_config_files()]
        watch.note(files[0])
        try:
            seen = {file: watch.note(file) for file in (*files, *config_files(git_folder))}
            url = origin_url(git_folder)
        except GitError:
            return unknown
        origin = url and plain_origin(url, git_folder)
        if all(map(is_settled, seen.values())):
            record = {"origin": origin, "stamps": {file: seen[file] or () for file in seen}}
            with suppress(StorageError, orjson.JSONEncodeError):
                write_text(path, orjson.dumps(record).decode())
        return origin


def _user_config_files() -> list[str]:
    """They may be created later, so git does not list them."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [os.path.expanduser("~/.gitconfig"), os.path.join(folder, "git", "config")]
