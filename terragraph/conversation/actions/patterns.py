"""Whether a command matches a guard's pattern. In doubt it does, and the user is asked."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from terragraph.conversation.actions.shell import Step, program_name, steps_of

# A program is run by what follows one of these, as in `uv run pytest` or `find -exec rm`.
_STARTING_WORDS = ("run", "exec", "dlx", "-exec", "-execdir", "--")
_STARTING_PROGRAMS = ("npx", "bunx", "uvx", "python", "node", "ruby", "sh", "bash", "zsh")


def matching(pattern: str, steps: tuple[Step, ...]) -> list[Step]:
    """The steps that match. There are none unless each step of the pattern has a match."""
    found = [
        [step for step in steps if any(_is_like(wanted, run) for run in _runs_of(step))]
        for wanted in steps_of(pattern)
    ]
    return [step for each in found for step in each] if all(found) else []


def _runs_of(step: Step) -> Iterator[Step]:
    yield step
    if step.program == "git":
        return
    words = step.arguments
    plain = [at for at, word in enumerate(words) if word[:1] != "-"]
    start = next((at for at, word in enumerate(words) if word in _STARTING_WORDS), len(words))
    # The values of options and a container's name may come first, so any later word can be it.
    places = [at for at in plain if at > start]
    places += plain[:1] if _unversioned(step.program) in _STARTING_PROGRAMS else []
    yield from (Step(program_name(words[at]), words[at + 1 :]) for at in places)


def _is_like(wanted: Step, step: Step) -> bool:
    if not fnmatchcase(_unversioned(step.program), _unversioned(wanted.program)):
        return False
    # `git stash push` is no `git push`.
    if step.program == "git" and wanted.names[:1] == wanted.arguments[:1] != step.names[:1]:
        return not wanted.arguments
    given = {form for word in step.arguments for form in _forms_of(word)}
    initials = {word[1:3] for word in step.arguments if word.startswith("--")}
    for word in (part for each in wanted.arguments for part in _options_in(each) or [each]):
        # `--force` and `-f` are taken for the same.
        is_abridged = word[1:3] in given if word.startswith("--") else word in initials
        if not (is_abridged or any(fnmatchcase(form, posixpath.normpath(word)) for form in given)):
            return False
    return True


def _forms_of(word: str) -> list[str]:
    """`HEAD:main`, `+main` and `--env=prod` also give their parts, and `-rf` its two options."""
    parts = re.split(r"[:=+]", word.replace("refs/heads/", "")) if " " not in word else []
    return [*map(posixpath.normpath, filter(None, [word, *parts])), *_options_in(word)]


def _options_in(word: str) -> list[str]:
    letters = word[1:].replace("R", "r") if re.fullmatch(r"-[A-Za-z]+", word) else ""
    return [f"-{letter}" for letter in letters]


def _unversioned(program: str) -> str:
    return re.sub(r"(?<=[a-z])\d[\d.]*$", "", program)
