"""Pick out the sentences in which a user states something that should outlast the task."""

from terragraph.conversation.corrections import is_correction
from terragraph.conversation.lasting.judge import Sentence, candidates_among
from terragraph.conversation.lasting.signs import cues_in, words_in
from terragraph.conversation.own_words import asked_to_remember, requests_first, sentences_of

_ASSERTS_NOTHING = {
    *(f"opening:{part}" for part in ("task", "do", "lets", "wh", "if", "can")),
    "cue:hearsay",
}
# A report of a fault, an order, or a part of a long story corrects a memory only if it says so.
_MAY_BE_PASSING = {"cue:trouble", "cue:moment", "opening:use", "opening:dont"}
_FEW_SENTENCES = 4


def durable_statements(words: str) -> list[tuple[str, str]]:
    """Each statement, word for word, with the type of memory that it makes."""
    return [(text, item_type) for text, item_type in statements_in(words) if item_type]


def statements_in(words: str) -> list[tuple[str, str | None]]:
    """The durable statements and, with no type, the others that could correct a memory."""
    found = list[tuple[str, str | None]]()
    for sentence in (candidates := candidates_in(words)):
        if sentence.is_lasting():
            found.append((sentence.text, type_of(sentence.text)))
        elif _could_correct(sentence, is_in_long_turn=len(candidates) > _FEW_SENTENCES):
            found.append((sentence.text, None))
    return found


def candidates_in(words: str) -> list[Sentence]:
    """What the user asked to remember is left out, since it was dealt with when they asked."""
    asked = asked_to_remember(words)
    candidates = candidates_among(sentences_of(requests_first(words)))
    return [each for each in candidates if not any(fact in each.text for fact in asked)]


def type_of(statement: str) -> str:
    cues = cues_in(words_in(statement))
    return "Decision" if "decided" in cues else "Fact" if "changed" in cues else "Preference"


def _could_correct(sentence: Sentence, *, is_in_long_turn: bool) -> bool:
    if not sentence.signs.isdisjoint(_ASSERTS_NOTHING):
        return False
    is_plain_fact = sentence.signs.isdisjoint(_MAY_BE_PASSING) and not is_in_long_turn
    return is_plain_fact or is_correction(sentence.text)
