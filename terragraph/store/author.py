"""Who is writing."""

import os

_ACCOUNT_VARIABLES = ("LOGNAME", "USER", "USERNAME")


def current_author(shared_folder: str | None = None) -> str:
    """In a repository's shared folder it is the name that teammates know from commits."""
    name = (
        os.environ.get("TERRAGRAPH_AUTHOR")
        or (shared_folder and _name_in_git(shared_folder))
        or next(filter(None, map(os.environ.get, _ACCOUNT_VARIABLES)), None)
        or _account_name()
    )
    return name.encode(errors="replace").decode()


def _name_in_git(folder: str) -> str:
    from terragraph.store.git import GitError, git_output

    try:
        return git_output(folder, "config", "user.name", no=1).decode(errors="replace").strip()
    except GitError:
        return ""


def _account_name() -> str:
    from getpass import getuser

    try:
        return getuser()
    except (KeyError, OSError, ImportError):
        # A container can run under an account that has no name.
        return "unknown"
