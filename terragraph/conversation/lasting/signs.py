"""The signs of whether a sentence is meant to last: its cues, its build and its words."""

import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from terragraph.conversation.lasting import wording

FORMULA = "cue:formula"
_PIECE = re.compile(r"`[^`]*`|\w+(?:[./-]\w+)*|[,;:?]")
_FILLERS = frozenset([*wording.FILLERS.split(), ","])
_PARTS = {word: part for part, words in wording.PARTS.items() for word in words.split()}
_CUES = {cue: frozenset(phrases.split()) for cue, phrases in wording.CUES.items()}
_FORMULAS = tuple(f"{each}_" for each in wording.FORMULAS.split())
_LONGEST_CUE = 3
_VERB_PARTS = ("task", "do", "use", "other")
_BREAKS = (",", ";", ":", "so", "but")


def words_in(sentence: str) -> list[str]:
    plain = sentence.lower().replace("'", "").replace("’", "").replace("do not", "dont")
    return [wording.SHORTHAND.get(each, each) for each in _PIECE.findall(plain)]


def cues_in(words: list[str]) -> set[str]:
    sizes = range(1, _LONGEST_CUE + 1)
    phrases = {"_".join(words[at : at + size]) for size in sizes for at in range(len(words))}
    return {cue for cue, known in _CUES.items() if not known.isdisjoint(phrases)}


def signs_in(words: list[str]) -> set[str]:
    """Each is named by its kind, a colon, and what was seen."""
    cues = sorted(cues_in(words))
    clauses = _openings(words)
    opening = clauses[0][0]
    parts = [*map(_part_of, words), "end"]
    return {
        *(f"cue:{cue}" for cue in cues),
        *(f"cues:{one} {other}" for one, other in combinations(cues, 2)),
        *(f"opening and cue:{opening} {cue}" for cue in cues),
        *(f"opening:{' '.join(clauses[0][:size])}" for size in (1, 2, 3)),
        *(f"clause:{' '.join(each[:size])}" for each in clauses for size in (1, 2)),
        *(f"part:{part}" for part in parts),
        *(f"parts:{one} {other}" for one, other in pairwise(parts)),
        *(f"word:{word}" for word in words),
        *(f"words:{one} {other}" for one, other in pairwise(words)),
        *([FORMULA] if _is_formula(next(_clauses(words), [])) else []),
        f"count:{min(5, len(words) // 6)} sixes of words",
        # A rule speaks of kinds of thing, and a task of particular ones.
        f"count:{min(3, sum(part in ('the', 'this', 'it') for part in parts))} particular",
        f"count:{min(2, _bare_plurals(parts))} general",
    }


def signs_around(before: list[list[str]], after: list[list[str]]) -> set[str]:
    """What follows "Build a form" describes that form, however much it sounds like a rule."""
    signs = {f"place:{min(len(before), 2)} {min(len(after), 2)}"}
    for side, others in (("before", before[-1:]), ("after", after[:1]), ("first", before[:1])):
        for words in others:
            signs.add(f"context:{side} {' '.join(_openings(words)[0][:1])}")
            signs.add(f"context:{side} {' '.join(_openings(words)[0][:2])}")
            signs.update(f"context:{side} has {cue}" for cue in cues_in(words))
    return signs


def _is_formula(clause: list[str]) -> bool:
    """Whether it opens in one of the plainest ways to state a rule or a decision."""
    first, second, *_ = [*clause, "", ""]
    if first in ("always", "never"):
        return second not in ("", "mind", "seen") and _part_of(second) in _VERB_PARTS
    return f"{'_'.join(clause)}_".startswith(_FORMULAS)


def _openings(words: list[str]) -> list[list[str]]:
    return [[*map(_part_of, each), "end", "end"] for each in _clauses(words)] or [["end"] * 3]


def _clauses(words: list[str]) -> Iterator[list[str]]:
    clause: list[str] = []
    for word in [*words, ","]:
        if word in _BREAKS and clause:
            yield clause
            clause = []
        elif clause or word not in _FILLERS:
            clause.append(word)


def _part_of(word: str) -> str:
    if word in _PARTS or word in ",;:?":
        return _PARTS.get(word, word)
    if word[0].isdigit():
        return "number"
    if not word.replace("-", "").isalpha():
        return "code"
    if word.endswith(("ss", "us", "is")):
        return "other"
    return next((f"-{end}" for end in ("ing", "ed", "ly", "s") if word.endswith(end)), "other")


def _bare_plurals(parts: list[str]) -> int:
    count, is_particular = 0, False
    for part in parts:
        count += part == "-s" and not is_particular
        is_particular = part in ("the", "this", "a", "it", "number") or (
            is_particular and part in ("other", "code", "task", "-ed", "-ing")
        )
    return count
