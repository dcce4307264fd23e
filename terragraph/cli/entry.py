"""The program's first step. A hook runs before every prompt, and is spared loading click."""

import gc
import os
import sys
from contextlib import suppress
from itertools import pairwise
from typing import NoReturn


def is_hook_event(arguments: list[str]) -> bool:
    if "hook" not in arguments or {"--help", "-h"} & {*arguments}:
        return False
    at = arguments.index("hook")
    pairs = zip(["", *arguments], arguments[:at], strict=False)
    has_other_command = any(word[:1] != "-" and before[:1] != "-" for before, word in pairs)
    is_log = any(word == "log" and before != "--data" for before, word in pairwise(arguments[at:]))
    is_value = at > 0 and arguments[at - 1] in ("--data", "--config", "--project")
    return not (has_other_command or is_log or is_value)


def _is_typed_by_hand() -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    from terragraph.disk.files import is_terminal

    return is_terminal(sys.stdin)


def run() -> NoReturn:
    arguments = sys.argv[1:]
    # Most runs are short and make few cycles, so collecting them is wasted time.
    gc.set_threshold(1_000_000)
    if is_hook_event(arguments) and not _is_typed_by_hand():
        from terragraph.agents.hook import Hook

        Hook(arguments).run()
    from terragraph.cli.main import main

    if sys.stdout is None:
        # It was closed. Writing to this fails, and is reported like any output that fails.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    code = main(arguments)
    # Every write is on disk by now, and taking the modules apart would add a millisecond or two.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
