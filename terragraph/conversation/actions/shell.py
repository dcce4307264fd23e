"""Read a shell command: which programs it runs, and which files it opens."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

_MAX_CHARACTERS = 100_000
_MAX_NESTING, _MAX_FILES = 3, 50
_SEPARATORS = ";&|()`\n"
_SHELLS = "sh bash zsh dash eval ssh su powershell pwsh cmd".split()
# What comes before the program: keywords, and programs that only start another.
_LEADERS = (
    "{ ! if then elif else do while until sudo doas env time timeout nice nohup exec command "
    "xargs watch source ."
).split()
_OPTIONS_WITH_A_VALUE = "-C -c -u -n --git-dir --work-tree --prefix --filter --context".split()
_FILE_PROGRAMS = "cat sed head tail nl less bat awk tee touch type get-content".split()
# They only look around, or do what every task does.
_ROUTINE = (
    "cd pwd ls dir tree echo printf true false test [ [[ sleep wc sort uniq cut tr grep egrep rg "
    "find fd diff stat file which date du df ps jq mkdir cp mv export set activate for fi done }"
).split()
_ROUTINE_VERBS = (
    "status diff log show add fetch grep blame branch remote ls-files rev-parse help version"
).split()
_HERE_DOCUMENT = r"(?ms)^([^\n]*?(?<!<)<<-? ?\\?(['\"]?)([\w-]+)\2[^\n]*\n).*?^\t*\3$"
_LITERAL = r"'[^']*'|\\."
_COMMENT = rf"(?s)({_LITERAL}|\"(?:\\.|[^\"\\])*\")|(?<!\S)#[^\n]*"
_SUBSTITUTION = r"\$\(([^()]*)\)"


class Step(NamedTuple):
    """One program's run, in a `folder` that is named from where the command started."""

    program: str
    arguments: list[str]
    folder: str = ""

    @property
    def names(self) -> list[str]:
        """Its subcommands and targets: the arguments that are neither options, paths nor text."""
        return [
            word
            for before, word in pairwise(["", *self.arguments])
            if re.fullmatch(r"[^\W\d][\w:-]{1,40}", word) and before not in _OPTIONS_WITH_A_VALUE
        ]

    @property
    def options(self) -> list[str]:
        """Also ".", which like an option changes what `git add` does."""
        return [word for word in self.arguments if word[:1] == "-" or word == "."]

    @property
    def is_routine(self) -> bool:
        if self.program in _ROUTINE or self.program in _FILE_PROGRAMS:
            return True
        if self.arguments[-1:] in (["--help"], ["--version"], ["list"]):
            return True
        return self.program == "git" and (self.names or ["help"])[0] in _ROUTINE_VERBS

    @property
    def makes_a_commit(self) -> bool:
        verbs = (["commit"], ["revert"], ["cherry-pick"], ["merge"])
        return self.program == "git" and self.names[:1] in verbs


@lru_cache(maxsize=64)
def steps_of(command: str) -> tuple[Step, ...]:
    """Also those of a command inside it, as after `bash -c` or in `$(...)`."""
    return tuple(_steps(command[:_MAX_CHARACTERS], "", 0))


def makes_a_commit(command: str) -> bool:
    return "git" in command and any(step.makes_a_commit for step in steps_of(command))


def files_in(steps: Iterable[Step], start: str) -> Iterator[str]:
    """The paths that the steps read or write, if they start in that folder."""
    for program, arguments, folder in steps:
        for before, word in pairwise(["", *arguments[:_MAX_FILES]]):
            path = os.path.join(start, folder, word)
            if "\0" in path:
                continue
            if before in (">", ">>") or (program in _FILE_PROGRAMS and os.path.isfile(path)):
                yield path
            elif program in _FILE_PROGRAMS and "*" in word:
                from glob import iglob

                yield from islice(iglob(path), _MAX_FILES)


def program_name(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].casefold()
    stem, ending = os.path.splitext(name)
    return stem if ending in (".exe", ".cmd", ".bat", ".ps1", ".sh") else name


def _steps(command: str, folder: str, depth: int) -> Iterator[Step]:
    text = command.replace("\\\n", " ")
    if "<<" in text:
        text = re.sub(_HERE_DOCUMENT, _without_document, text)
    if "#" in text:
        text = re.sub(_COMMENT, r"\1", text)
    inner = re.findall(_SUBSTITUTION, text) if "$(" in text else []
    for words in _word_lists(re.sub(_SUBSTITUTION, "$_", text) if inner else text):
        for step in _with_leaders(words, folder):
            if step.program == "cd" and step.arguments:
                folder = os.path.join(folder, os.path.expanduser(step.arguments[-1]))
            elif step.program in _SHELLS:
                inner += [word for word in step.arguments if " " in word]
            yield step
    for each in inner if depth < _MAX_NESTING else ():
        yield from _steps(each, folder, depth + 1)


def _with_leaders(words: list[str], folder: str) -> Iterator[Step]:
    """`sudo` is a step of its own, since rules are written about it."""
    if words[:2] == ["command", "-v"]:
        return
    for at, (before, word) in enumerate(pairwise(["", *words])):
        is_setting = word[:1] == "-" or word[:1].isdigit() or "=" in word
        is_program = not (is_setting or word in _LEADERS or before in _OPTIONS_WITH_A_VALUE)
        if is_program or word == "sudo":
            script = at + (word in _SHELLS and "".join(words[at + 1 : at + 2]).endswith(".sh"))
            yield Step(program_name(words[script]), words[script + 1 :], folder)
        if is_program:
            return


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
        # A quotation is never closed, or it is PowerShell's.
        return _words_in(re.sub(r"['\"\\]", " ", text))


def _word_lists(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    for word in [*_words_in(text), ";"]:
        if not word or word.strip(_SEPARATORS):
            words.append(word)
        elif words:
            yield words
            words = []
