"""Who is writing."""

import os

_VARIABLES = ("TERRAGRAPH_AUTHOR", "LOGNAME", "USER", "USERNAME")


def current_author() -> str:
    name = next(filter(None, map(os.environ.get, _VARIABLES)), None) or _account_name()
    return name.encode(errors="replace").decode()


def _account_name() -> str:
    from getpass import getuser

    try:
        return getuser()
    except (KeyError, OSError, ImportError):
        # A container can run under an account that has no name.
        return "unknown"
