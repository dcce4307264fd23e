"""Read a shell command: which programs it runs, and which files it opens."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import dropwhile, pairwise
from typing import NamedTuple

_MAX_CHARACTERS = 100_000
_MAX_NESTING, _MAX_FILES = 3, 50
_SEPARATORS = ";&|()`\n"
_SHELLS = "sh bash zsh dash eval ssh su powershell pwsh cmd".split()
# What comes before the program: keywords, and programs that only start another.
_LEADERS = (
    "{ ! if then elif else do while until sudo doas env time timeout nice nohup exec command "
    "xargs watch"
).split()
_OPTIONS_WITH_A_VALUE = "-C -c -u -n --git-dir --work-tree --prefix --filter --context".split()
_FILE_PROGRAMS = "cat sed head tail nl less bat awk tee touch type get-content".split()
# They only look around, or do what every task does.
_ROUTINE = (
    "cd pwd ls dir tree echo printf true false test [ [[ sleep wc sort uniq cut tr grep egrep rg "
    "find fd diff stat file which date du df ps jq mkdir cp mv export set source . for fi done }"
).split()
_ROUTINE_VERBS = (
    "status diff log show add fetch grep blame branch remote ls-files rev-parse help version"
).split()
_COMMITTING_VERBS = ("commit", "revert", "cherry-pick")
_HERE_DOCUMENT = r"(?ms)^([^\n]*?(?<!<)<<-? ?(['\"]?)(\w+)\2[^\n]*\n).*?^\t*\3$"


class Step(NamedTuple):
    """One program's run. `words` are all of it, with whatever leads up to the program."""

    program: str
    arguments: list[str]
    words: list[str]

    @property
    def names(self) -> list[str]:
        """Its subcommands and targets: the arguments that are neither options, paths nor text."""
        return [
            word
            for before, word in pairwise(["", *self.arguments])
            if re.fullmatch(r"[^\W\d][\w:-]{1,40}", word) and before not in _OPTIONS_WITH_A_VALUE
        ]

    @property
    def is_routine(self) -> bool:
        if self.program in _ROUTINE or self.program in _FILE_PROGRAMS:
            return True
        if self.arguments[-1:] in (["--help"], ["--version"]):
            return True
        return self.program == "git" and (self.names or ["help"])[0] in _ROUTINE_VERBS

    def matches(self, pattern: str) -> bool:
        """Whether it runs the pattern's program with all its other words, in any order."""
        from fnmatch import fnmatchcase

        program, *wanted = _words_in(pattern) or [""]
        program, programs = program_name(program), list(map(program_name, self.words))
        if not (places := [at for at, each in enumerate(programs) if fnmatchcase(each, program)]):
            return False
        # A program that is only named, as in `echo git push`, does not run.
        if self.program in _ROUTINE and self.program not in ("find", programs[places[0]]):
            return False
        given = {form for word in self.words[places[0] + 1 :] for form in _forms_of(word)}
        needed = (part for word in wanted for part in _single_options(word) or [word])
        return all(any(fnmatchcase(form, part) for form in given) for part in needed)


@lru_cache(maxsize=1)
def steps_of(command: str) -> tuple[Step, ...]:
    """Also those of a command inside it, as after `bash -c` or in `$(...)`."""
    return tuple(_steps(command, 0))


def _steps(command: str, depth: int) -> Iterator[Step]:
    text = command[:_MAX_CHARACTERS].replace("\\\n", " ")
    if "<<" in text:
        text = re.sub(_HERE_DOCUMENT, _without_document, text)
    for words in _word_lists(re.sub(r"(?m)^[ \t]*#.*", "", text)):
        program, *arguments = _from_program(words) or [""]
        name = program_name(program)
        if name in _SHELLS and arguments[:1] and arguments[0].endswith(".sh"):
            name = program_name(arguments.pop(0))
        if name:
            yield Step(name, arguments, words)
        for word in words if depth < _MAX_NESTING else ():
            if name in _SHELLS and " " in word:
                yield from _steps(word, depth + 1)
            elif "$(" in word:
                yield from _steps(word.partition("$(")[2], depth + 1)


def files_in(steps: Iterable[Step], folder: str) -> Iterator[str]:
    """The paths that the steps read or write, if they start in that folder."""
    for program, arguments, _ in steps:
        if program == "cd" and arguments:
            folder = os.path.join(folder, arguments[-1])
        for before, word in pairwise(["", *arguments[:_MAX_FILES]]):
            path = os.path.join(folder, word)
            is_read = program in _FILE_PROGRAMS and os.path.isfile(path)
            if is_read or (before in (">", ">>") and "\0" not in path):
                yield path


def makes_a_commit(command: str) -> bool:
    return "git" in command and any(
        step.program == "git" and step.names and step.names[0] in _COMMITTING_VERBS
        for step in steps_of(command)
    )


def program_name(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1].casefold()
    return re.sub(r"(?<=.)\.(?:exe|cmd|bat|ps1|sh)$", "", name)


def _without_document(found: re.Match[str]) -> str:
    """Its lines are text, unless a shell reads them."""
    is_script = not set(map(program_name, found[1].partition("<<")[0].split())).isdisjoint(_SHELLS)
    return found[0] if is_script else found[1]


def _words_in(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_SEPARATORS + "<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:
        # A quotation is never closed, as in a comment's "don't".
        return _words_in(re.sub(r"['\"\\]", " ", text))


def _word_lists(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in [*_words_in(text), ";"]:
        if not word or word.strip(_SEPARATORS):
            words.append(word)
        elif words:
            yield words
            words = []


def _from_program(words: list[str]) -> list[str]:
    def leads(pair: tuple[str, str]) -> bool:
        before, word = pair
        is_setting = word[:1] == "-" or word[:1].isdigit() or "=" in word
        return is_setting or word in _LEADERS or before in _OPTIONS_WITH_A_VALUE

    return [word for _, word in dropwhile(leads, pairwise(["", *words]))]


def _forms_of(word: str) -> list[str]:
    """`HEAD:main`, `+main` and `--env=prod` also give their parts, and `-rf` its two options."""
    parts = re.split(r"[:=+]", word.replace("refs/heads/", "")) if " " not in word else []
    return [word, *parts, *_single_options(word)]


def _single_options(word: str) -> list[str]:
    return [f"-{letter}" for letter in word[1:]] if re.fullmatch(r"-[A-Za-z]+", word) else []
