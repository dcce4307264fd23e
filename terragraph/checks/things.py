"""What a memory can name in a repository."""

from itertools import takewhile
from typing import NamedTuple

PATH, MAKE, SCRIPT = "path", "make", "script"


class Thing(NamedTuple):
    kind: str
    name: str

    def __str__(self) -> str:
        prefix = {PATH: "", MAKE: "the make target ", SCRIPT: "the package script "}[self.kind]
        return f"{prefix}`{self.name}`"


def fixed_part(glob: str) -> str:
    """The file or folder that a glob names before its first wildcard. It may be empty."""
    parts = glob.removeprefix("./").strip("/").split("/")
    fixed = takewhile(lambda part: not any(sign in part for sign in "*?[{"), parts)
    return "" if ".." in parts else "/".join(fixed)
