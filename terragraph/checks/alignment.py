"""Match the terms of two statements by meaning, and measure what is left over."""

import os
from collections.abc import Sequence

from terragraph.checks.claims import PLACE, WORD, Term
from terragraph.thesaurus.concept import ENGLISH
from terragraph.thesaurus.english import SIZE, Word, table_in
from terragraph.thesaurus.role_finder import shipped_roles_folder
from terragraph.thesaurus.vectors import cosines

_TABLE = table_in(os.path.join(shipped_roles_folder(), ENGLISH))
# Two words count as one in part from the first cosine, and in full from the second.
_RELATED, _SYNONYMOUS = 0.25, 0.65


def words_of(terms: Sequence[Term]) -> list[Word]:
    tokens = [term.token or term.text for term in terms]
    return list(map(_TABLE.words(tokens).__getitem__, tokens))


def leftovers(ours: Sequence[Term], theirs: Sequence[Term]) -> dict[str, float]:
    """Each measure of what one has and the other lacks, for the side with least and with most."""
    one, other = _leftover(ours, theirs), _leftover(theirs, ours)
    sides = {"least": min, "most": max}
    return {f"{side}_{name}": sides[side](one[name], other[name]) for name in one for side in sides}


def _leftover(terms: Sequence[Term], others: Sequence[Term]) -> dict[str, float]:
    texts, other_texts = ({term.text for term in each} for each in (terms, others))
    words, spare = words_of(terms), [other for other in others if other.text not in texts]
    ours, theirs = (b"".join(word.vector for word in each) for each in (words, words_of(spare)))
    parts, weight, code = list[float](), 0.0, 0.0
    for term, word, row in zip(terms, words, cosines(ours, theirs, SIZE), strict=True):
        # Two names or two numbers are different things, however near their vectors are.
        near = [c for other, c in zip(spare, row, strict=True) if WORD in (term.kind, other.kind)]
        best = 1 if term.text in other_texts else max(near, default=0)
        parts.append(min(max((_SYNONYMOUS - best) / (_SYNONYMOUS - _RELATED), 0), 1))
        weight += word.weight * parts[-1]
        code = max(code, parts[-1]) if term.kind == PLACE else code
    share = weight / sum(word.weight for word in words)
    # As "staff" in "on the staff portal", where the other has "on the parent portal".
    slots, other_slots = _slots(terms, other_texts), _slots(others, texts)
    swap = max((parts[slots[slot]] for slot in slots.keys() & other_slots), default=0)
    return {"weight": weight, "share": share, "first_term": parts[0], "code": code, "swap": swap}


def _slots(terms: Sequence[Term], shared: set[str]) -> dict[object, int]:
    """The place of each term of its own, by the words around it."""
    row = ["", *(term.text if term.text in shared else None for term in terms), ""]
    return {(row[at], t.lead, row[at + 2]): at for at, t in enumerate(terms) if not row[at + 1]}
