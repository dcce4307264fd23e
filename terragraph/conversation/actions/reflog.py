"""Tell an agent's commits from others by git's record of HEAD, without starting git."""

import os
import re
from itertools import pairwise
from typing import NamedTuple

from terragraph.conversation.actions.shell import steps_of
from terragraph.disk.files import file_name_for, stamp_of
from terragraph.store.repository import Repository, find_repository, git_folder_of

_MAX_SUBJECTS = 200
_NEW_COMMIT = (
    r"(?m)^\w+ (\w+) [^\t\n]*\t(?:(?:commit|revert|cherry-pick)[^:\n]*: (.*)|merge .*: Merge made)"
)


class Mark(NamedTuple):
    """Where the record of a worktree ended before a command.

    `subjects` are checksums of the lines that the command could give a commit as its subject.
    """

    worktree: str
    offset: int
    subjects: list[str]

    def commits(self, *, by_subject: bool) -> list[str] | None:
        """Those made since, the oldest first. None if git keeps no such file."""
        try:
            with open(_path_in(self.worktree), "rb") as file:
                file.seek(self.offset)
                made = re.findall(_NEW_COMMIT, file.read().decode(errors="replace"))
        except FileNotFoundError:
            return None
        return [name for name, subject in made if not by_subject or _sum(subject) in self.subjects]


def marks_for(command: str, start: str, repository: Repository) -> list[Mark]:
    """One for each worktree of the repository in which the command may commit."""
    worktrees, lines = set(), command.splitlines()
    for step in (each for each in steps_of(command) if each.makes_a_commit):
        pairs = list(pairwise(step.arguments))
        moves = [word for before, word in pairs if before == "-C"][:1]
        folder = os.path.join(start, step.folder, *moves)
        # A folder that cannot be read off the command, such as "$DIR", is taken for this one.
        found = find_repository(os.path.realpath(folder)) if os.path.isdir(folder) else repository
        if found and found.common_folder == repository.common_folder:
            worktrees.add(found.worktree)
        messages = [word for before, word in pairs if re.fullmatch(r"-\w*m|--message", before)]
        messages += [word.partition("=")[2] for word in step.arguments if "--message=" in word]
        lines = [*(each.partition("\n")[0] for each in messages), *lines]
    subjects = list(map(_sum, lines[:_MAX_SUBJECTS]))
    return [Mark(each, (stamp_of(_path_in(each)) or (0, 0))[1], subjects) for each in worktrees]


def states_its_message(command: str) -> bool:
    words = [word for step in steps_of(command) if step.makes_a_commit for word in step.arguments]
    has_option = any(re.match(r"-\w*m$|--message", word) for word in words)
    return "<<" in command or (has_option and not any("$" in word for word in words))


def _sum(line: str) -> str:
    return file_name_for(" ".join(line.split()))


def _path_in(worktree: str) -> str:
    return os.path.join(git_folder_of(worktree), "logs", "HEAD")
