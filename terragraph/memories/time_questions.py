"""Tell a question about what was done on some days from a text that only mentions a day."""

import re
from datetime import date
from typing import NamedTuple

from terragraph.model.periods import PERIOD, Period, around, period_of

_MAX_SENTENCE_CHARACTERS = 300
# Stands for the days in a sentence, so that the forms below need not spell them out.
_DAYS = "\0"
_LEAD_IN = (
    r"(?:(?:ok|okay|so|and|but|also|hey|hi|now|btw|please|pls|just|quickly|briefly|first"
    r"|(?:can|could|would|will) you|do you (?:remember|recall|know)|i (?:forgot|forget)"
    r"|(?:tell|remind|show|give|catch) (?:me|us)(?: up)?(?: of| about| on)?|let'?s|check|look up"
    r"|summari[sz]e|recap|list|show|review|go over|an? (?:\w+ )?(?:summary|recap|list) of"
    r"|(?:continue|carry on|pick up|resume)(?: from)?)\b:? ?)*"
)
_WE = "(?:we|i|you|the team)"
_DID = (
    r"(?:do|did|done|doing|up to|work(?:ed|ing)?|g[eo]t(?:ten)? (?:done|to)|accomplish(?:ed)?"
    r"|achieved?|chang(?:e|ed|ing)|commit(?:ted)?|ship(?:ped)?|finish(?:ed)?|completed?|fix(?:ed)?"
    r"|buil[dt]|building|merged?|touch(?:ed)?|edit(?:ed)?|ma[dk]e|implement(?:ed)?|land(?:ed)?"
    r"|push(?:ed)?|decided?|discuss(?:ed)?|talk(?:ed)? about|le(?:ave|ft) (?:off|things|it)|stop)"
)
# Without "did" before them, only these are in the past.
_IS_PAST = r"(?=\w+(?:ed|ing)\b|did|done|up to|got|built|made|left)"
_WORK = (
    r"(?:work|commits?|sessions?(?: notes?)?|changes|progress|activity|decisions)"
    r"(?: (?:and|or) (?:commits|sessions?(?: notes)?))?"
)
_ASKS = (
    r"(?:what|which|where|how far)(?: (?:else|all|exactly|work|things|files|commits|changes"
    r"|bugs|tasks|features|decisions))?"
)
_QUESTION = (
    rf"{_ASKS}(?:(?: did|'d) {_WE}(?: \w+ly| last| get| manage to| end up)? {_DID}"
    rf"|(?: (?:have|has|had|were|was) {_WE}| {_WE}(?:'ve| have| had| were| was)?)(?: been)?"
    rf" {_IS_PAST}{_DID}"
    r"|(?:'?s| has| have| was| were| got)?(?: been)?"
    r" (?:happened|changed|done|committed|landed|shipped|merged|decided|worked on))"
    rf"|where (?:were we|was i)|did {_WE} (?:do|change|commit|finish|fix|ship) anything"
)
_AT = r"(?:(?:on|in|during|over|from|for|of|earlier|so far|together|here) )*"
_ABOUT = "on|in|with|about|for|regarding|to the"
# What follows these is a purpose or a clause of its own, and a day in it is not when we worked.
_NEW_CLAUSE = r"(?:so|that|which|when|if|because|to|and|but|every|each|is|are|was|were|will)\b"
_SUBJECT = rf"(?: (?:{_ABOUT})(?: (?!{_NEW_CLAUSE})[^ ,\0]+){{1,6}}?)?"
_END = rf"(?: ?$|[,:] | (?:{_ABOUT}|and|again|exactly|so far|please|here|then|before|at|-)\b)"
_FULL_STOP = r"(?: ?$|,? (?:please|for|and)\b)"
_SUM_UP = r"(?:summari[sz]e|catch me up|(?:an? (?:\w+ )?)?(?:summary|recap))"
_OURS = "(?:(?:the|our|my|your|all|any) )*"
_ASKS_OF_THE_PAST = (
    r"did \w+ \w+ anything|(?:\bwh\w+|how far)(?: \w+)?"
    r"(?:'d| (?:did|ha[dsv]|w[ae]|i\b|you|the team|got|been|happened|changed|landed|shipped))"
)
_CUE = f"{_ASKS_OF_THE_PAST}|{_WORK}|summar|catch|recap"
# A form follows a cue that is quick to compile, and that spares most sentences the form itself.
_FORMS = {
    _ASKS_OF_THE_PAST: rf"(?:{_QUESTION}){_SUBJECT} {_AT}{_DAYS}{_END}",
    f"{_WORK} {_AT}{_DAYS}": f"(?:what (?:were|was|are) )?{_OURS}{_WORK} {_AT}{_DAYS}{_FULL_STOP}",
    "summar|catch|recap": f"{_SUM_UP} {_AT}{_DAYS}{_FULL_STOP}",
}
_START = rf"(?:^|[,:] | - ){_LEAD_IN}"
_BEFORE_DAYS = r"(?<![\w/.-])(?:(?P<since>since )|(?P<between>between |from ))?"
_BEFORE_A_YEAR = r"\b(?:in|during|of|for|and|or|to|until|through) $"
_ONLY_DAYS = r"(?:the |since )?(?:yesterday|today|last|this|past)\b"
# "Work on Friday" gives an order, and "work from Friday" names what was done.
_ORDER = r"(?:^|, | - )(?:\w+ )?(?:work|commit) (?:on |in |for )?\0"


class TimeQuestion(NamedTuple):
    """`wording` names the days as they were asked for. `subject` is what else it says."""

    period: Period
    wording: str
    subject: str
    is_about_decisions: bool


def time_question(
    text: str, now: date, *, is_prompt: bool, within: tuple[date, date] | None = None
) -> TimeQuestion | None:
    """Someone who asks, unlike a prompt, may give only the days, or give them as `within`."""
    for each in re.split(r"[.?!;]+(?:\s|$)|\n", text.casefold().replace("’", "'")):
        sentence = " ".join(each.replace(_DAYS, " ").split())
        has_cue = re.search(_CUE, sentence) or (not is_prompt and re.match(_ONLY_DAYS, sentence))
        if len(sentence) > _MAX_SENTENCE_CHARACTERS or not has_cue:
            continue
        for period, start, end in _periods_in(sentence, now):
            marked, wording = _marked(sentence[:start], sentence[end:]), sentence[start:end]
            is_all = wording == text.casefold().strip(" ?.") and re.match(_ONLY_DAYS, wording)
            if (is_all and not is_prompt) or _asks(marked):
                return _question(period, wording, marked)
        if within and _asks(marked := f"{sentence} from {_DAYS}"):
            return _question(Period(within[0], min(within[1], now)), "those days", marked)
    return None


def _marked(before: str, after: str) -> str:
    """The forms have the days last, so "yesterday's work" becomes "work of yesterday"."""
    marked = re.sub(rf"\0'?s ({_WORK})\b", f"\\1 of {_DAYS}", before + _DAYS + after)
    return re.sub(r"^(?:\w+,? )?\0,? (wh.*)", f"\\1 {_DAYS}", marked)


def _asks(marked: str) -> bool:
    if re.search(_ORDER, marked):
        return False
    return any(re.search(_START + _FORMS[cue], marked) for cue in _FORMS if re.search(cue, marked))


def _question(period: Period, wording: str, marked: str) -> TimeQuestion:
    about = re.search(rf"\b(?:{_ABOUT}) (.*\w.*)", re.sub(f" {_AT}{_DAYS}", "", marked))
    is_about_decisions = bool(re.search(r"\bdeci[ds]", marked))
    return TimeQuestion(period, wording, about[1] if about else "", is_about_decisions)


def _periods_in(sentence: str, now: date) -> list[tuple[Period, int, int]]:
    """Each with its extent. "Since Monday" and "from Monday to Friday" are one each."""
    found = list(re.finditer(_BEFORE_DAYS + PERIOD, sentence))
    periods = []
    for match, following in zip(found, [*found[1:], None], strict=False):
        if not (period := _asked_period(match, now)):
            continue
        start, end = match.end("between") if match["between"] else match.start(), match.end()
        joint = sentence[end : following.start()] if following else ""
        is_range = joint in (" and ", " or ", " to ", " until ", " through ")
        if is_range and following and (other := _asked_period(following, now)):
            # On a Wednesday, "Monday to Friday" is last week's.
            if period.first > other.last and joint not in (" and ", " or "):
                period = _asked_period(match, other.last) or period
            period = Period(min(period.first, other.first), max(period.last, other.last))
            start, end = match.start(), following.end()
        elif match["since"]:
            period = Period(period.first, now)
        periods.append((period, start, end))
    return periods


def _asked_period(match: re.Match[str], now: date) -> Period | None:
    """Nobody who asks about "two weeks ago" means just one day."""
    # In "what changed in React 2024" the number is part of a name.
    if match[0].isdecimal() and not re.search(_BEFORE_A_YEAR, match.string[: match.start()]):
        return None
    period = period_of(match, now)
    return around(period.first, match["ago_unit"]) if period and match["ago"] else period
