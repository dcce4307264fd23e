"""A memory for people and coding agents, searched through a vocabulary that they can edit.

Start with `terragraph.open()`. The public names are listed in `__init__.pyi`, and each is imported
when it is first used, so that a program pays only for what it needs.
"""

import builtins
from functools import cache
from importlib import import_module


@cache
def _modules() -> dict[str, str]:
    # Each entry is `from MODULE import NAME as NAME`. Parsing it as Python would cost 3 ms.
    with builtins.open(__file__.rpartition(".")[0] + ".pyi", encoding="utf-8") as stub:
        entries = [each.replace("(", "").split() for each in stub.read().split("\nfrom ")[1:]]
    return {name: module for module, _, name, *_ in entries}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted(_modules())
    if name not in _modules():
        raise AttributeError(f"module 'terragraph' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_modules()[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(_modules())
