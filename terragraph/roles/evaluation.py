"""Score a role on the questions that its users really ask."""

import os
from collections.abc import Iterable
from statistics import fmean
from typing import Literal, NamedTuple, TypeAlias

from terragraph.disk.documents import json_rows
from terragraph.disk.files import PathLike
from terragraph.memories.find import retrieve, show
from terragraph.model.errors import InvalidInputError, MemoryNotFoundError
from terragraph.model.fields import checked_count, checked_id, is_blank
from terragraph.workspace.workspace import Workspace, operation

_RANKS_SEARCHED_FOR_A_MISS = 100

MissReason: TypeAlias = Literal[
    "no_concept",
    "no_shared_concept",
    "unreachable",
    "below_bar",
    "outranked",
    "dormant",
    "unknown_id",
    "answered",
]


class Question(NamedTuple):
    """With no `expected_ids`, the right answer is none."""

    query: str
    expected_ids: tuple[str, ...] = ()
    role: str | None = None


class Miss(NamedTuple):
    """`memory_id` was expected and not returned or, for "answered", returned and not wanted."""

    query: str
    memory_id: str
    reason: MissReason
    explanation: str


class Evaluation(NamedTuple):
    """A figure is None when no question bears on it. `silence` is the share rightly unanswered."""

    k: int
    questions: int
    recall: float | None
    mrr: float | None
    silent_questions: int
    silence: float | None
    misses: tuple[Miss, ...]

    def meets(self, threshold: float) -> bool:
        """Whether recall and silence both reach the threshold."""
        return all(
            figure >= threshold for figure in (self.recall, self.silence) if figure is not None
        )


def read_questions(path: PathLike) -> list[Question]:
    questions = []
    for place, row in json_rows(path):
        try:
            questions.append(_question(row))
        except InvalidInputError as error:
            raise InvalidInputError(f"{place}: {error}") from None
    if not questions:
        raise InvalidInputError(f"{path} has no questions. Write one JSON object on each line.")
    return questions


def checked(questions: Iterable[object]) -> list[Question]:
    """Each may also be a mapping with a question's keys."""
    rows = [each._asdict() if isinstance(each, Question) else each for each in questions]
    if not rows:
        raise InvalidInputError("There are no questions. Give at least one.")
    return list(map(_question, rows))


def _question(row: object) -> Question:
    fields = {key.strip().casefold(): row[key] for key in row} if isinstance(row, dict) else {}
    query, role = fields.get("query"), fields.get("role")
    if not isinstance(query, str) or is_blank(query):
        raise InvalidInputError('A question needs a "query" with some text.')
    # A misspelt key must not turn a question into one that should get no answer.
    if "expected_ids" not in fields and (
        unknown := fields.keys() - {"query", "role", "kind", "scope"}
    ):
        raise InvalidInputError(
            f'This question has {min(unknown)!r} but no "expected_ids". '
            "List the ids, or give [] if nothing should be found."
        )
    expected = fields.get("expected_ids")
    ids = expected if isinstance(expected, list | tuple) else [] if expected is None else [expected]
    role = role if isinstance(role, str) else None
    return Question(query, tuple(dict.fromkeys(map(checked_id, ids))), role)


def evaluate(
    workspace: Workspace, given: PathLike | Iterable[Question], role: PathLike | None, k: int
) -> Evaluation:
    checked_count("k", k, 1)
    questions = checked(read_questions(given) if isinstance(given, str | os.PathLike) else given)
    recalls, ranks, silences, misses = [], [], [], []
    for question in questions:
        query, asked_role = question.query, question.role or role
        answer = retrieve(workspace, query, asked_role, (k, 0), {})
        found = [hit.memory.id for hit in answer]
        if question.expected_ids:
            places = [found.index(each) + 1 for each in question.expected_ids if each in found]
            recalls.append(len(places) / len(question.expected_ids))
            ranks.append(1 / min(places) if places else 0.0)
            misses += [
                Miss(query, each, *_why_missed(workspace, query, asked_role, each, k))
                for each in question.expected_ids
                if each not in found
            ]
        else:
            silences.append(not found)
            if found:
                why = (
                    f"It should get no answer, but matched {', '.join(answer[0].matched_concepts)}."
                )
                misses.append(Miss(question.query, found[0], "answered", why))
    recall, mrr, silence = (fmean(each) if each else None for each in (recalls, ranks, silences))
    return Evaluation(k, len(recalls), recall, mrr, len(silences), silence, tuple(misses))


@operation
def _why_missed(
    workspace: Workspace, query: str, role: PathLike | None, memory_id: str, k: int
) -> tuple[MissReason, str]:
    try:
        memory = show(workspace, memory_id)
    except MemoryNotFoundError:
        memory = None
    if memory is None or memory.id != memory_id:
        return "unknown_id", "No memory in view has this whole id."
    if not memory.is_live:
        return "dormant", f"The memory is {memory.status if memory.enabled else 'disabled'}."
    depth = k + _RANKS_SEARCHED_FOR_A_MISS
    answer = retrieve(workspace, query, role, (depth, 0), {}, use_threshold=False)
    if answer.reason == "no_concept":
        return "no_concept", f"{answer.explanation} Teach it the query's words."
    thesaurus = workspace.upkeep.run_for(role)[0].thesaurus
    if not (held := thesaurus.concepts_in(memory.searchable_text)):
        return "unreachable", "The memory has none of the role's concepts."
    ids = [hit.memory.id for hit in answer]
    if memory_id in ids[:k]:
        return "below_bar", "The memory matches, but too weakly to reach the threshold."
    if memory_id in ids:
        return "outranked", f"The memory ranks {ids.index(memory_id) + 1}."
    if set(held).intersection(thesaurus.concepts_in(query)):
        return "outranked", f"The memory is not among the first {depth}."
    return "no_shared_concept", "The query and the memory share no concept. Teach a synonym."
