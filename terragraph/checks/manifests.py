"""The targets of a Makefile, and the scripts of a package.json."""

import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase

import orjson

from terragraph.checks.things import MAKE, SCRIPT

_MAX_BYTES = 2_000_000


def kind_defined_by(path: str) -> str | None:
    name = path.rpartition("/")[2]
    if name in ("Makefile", "makefile", "GNUmakefile") or name.endswith((".mk", ".make")):
        return MAKE
    return SCRIPT if name == "package.json" else None


def names_in(kind: str, data: bytes) -> set[str] | None:
    """None if it cannot be read, as in the middle of a merge."""
    text = data.decode("utf-8-sig", "replace")
    if kind == MAKE:
        rules = re.findall(r"(?m)^([^\s#:=][^#:=\n]*)::?(?![:=])", text.replace("\\\n", " "))
        return {name for rule in rules for name in rule.split()}
    with suppress(ValueError, TypeError, AttributeError):
        return set(map(str, orjson.loads(text).get("scripts", ())))
    return None


def may_define(path: str, kind: str, name: str) -> bool:
    """In doubt it does."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            names = names_in(kind, file.read(_MAX_BYTES))
    except OSError:
        return True
    if names is None:
        return True
    patterns = (each.replace("%", "*") for each in names if "%" in each and each != "%")
    return name in names or any(fnmatchcase(name, pattern) for pattern in patterns)
