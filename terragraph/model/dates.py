"""Days, as people write them."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache

from terragraph.model.errors import InvalidInputError

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = tuple(
    "january february march april may june july august september october november december".split()
)
_DAYS_AHEAD = {"today": 0, "tomorrow": 1, "yesterday": -1}
# Leap years with months of 31 days, so that any day fits in both.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 2)


def today(zone: tzinfo | None = None) -> date:
    """Here and below, no zone means the local one."""
    return datetime.now(zone).date() if zone else date.today()


def checked_zone(name: object) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(str(name))
    except (LookupError, ValueError, OSError):
        raise InvalidInputError(
            f"The time zone {str(name)[:60]!r} is not known here. Write it like Europe/Paris."
        ) from None


def local_time(moment: str, zone: tzinfo | None) -> str:
    """A stored time as a person reads it, to the minute."""
    try:
        local = datetime.fromisoformat(moment).astimezone(zone)
    except (OverflowError, OSError, ValueError):
        return moment
    return f"{WEEKDAYS[local.weekday()][:3].title()} {local:%Y-%m-%d %H:%M}"


def may_name_days(text: str) -> bool:
    """A quick test that spares most texts the patterns of `periods.py`. It takes lower case."""
    signs = ("day", "week", "month", "year", "night", "morning", "afternoon", "evening", " 20")
    names = {name[:size] for name in (*WEEKDAYS, *MONTHS) for size in (3, 4, 5, None)}
    return any(sign in text for sign in signs) or not names.isdisjoint(
        word.strip(".,?!") for word in text.split()
    )


def days_ago(days: int, as_of: date | None = None) -> str:
    day = as_of or today()
    return (day - timedelta(min(days, day.toordinal() - 1))).isoformat()


def local_day_span(day: str, zone: tzinfo | None = None) -> tuple[str, str]:
    """When a day starts, and when the next one does, as times in UTC."""
    try:
        start = datetime.fromisoformat(day).replace(tzinfo=zone)
        first, last = (each.astimezone(UTC) for each in (start, start + timedelta(1)))
    except (OverflowError, OSError, ValueError):
        # The first and last days of the calendar cannot be shifted.
        return day, f"{day}~"
    return first.isoformat()[:19], last.isoformat()[:19]


@lru_cache(maxsize=4_096)
def is_day(text: str) -> bool:
    """Whether it is a real day, written as `YYYY-MM-DD`."""
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def due_day(text: str) -> str:
    """The one day that `text` can mean. A weekday, or a day with no year, is the next such."""
    if is_day(text):
        return text
    words = re.sub(r"^(?:(?:by|on|this) )+", "", " ".join(text.casefold().split()))
    words = re.sub(r",? (?:at )?(?:\d{1,2}(?::\d\d)? ?[ap]m|\d{1,2}:\d\d|noon|eod)$", "", words)
    if words in _DAYS_AHEAD:
        return _ahead(_DAYS_AHEAD[words])
    if span := re.fullmatch(r"in (\d{1,3}|a) (day|week)s?", words):
        return _ahead(int(span[1].replace("a", "1")) * (7 if span[2] == "week" else 1))
    name = words.removeprefix("next ")
    for number, weekday in enumerate(WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            ahead = (number - today().weekday()) % 7
            if name != words and ahead:
                raise _ambiguous(text, {_ahead(ahead), _ahead(ahead + 7)})
            return _ahead(ahead if name == words else 7)
    return _written_out(text, words)


def _ahead(days: int) -> str:
    return (today() + timedelta(days)).isoformat()


def _written_out(text: str, words: str) -> str:
    orders = [(False, False)]
    if not re.match(r"\d{4}", words):
        orders += (
            [(True, False)]
            if re.search(r"\d{4}|[a-z]{3}", words)
            else [(True, False), (False, True)]
        )
    readings = {day for order in orders if (day := _reading(words, *order))}
    if len(readings) > 1:
        raise _ambiguous(text, {day.isoformat() for day in readings})
    if not readings:
        raise InvalidInputError(
            f"{text[:60]!r} is not one day. Write it like 2027-03-05, '5 March' or 'friday'."
        )
    day = readings.pop()
    named = [weekday for weekday in WEEKDAYS if re.search(rf"\b{weekday[:3]}", words)]
    if named and WEEKDAYS[day.weekday()] not in named:
        raise InvalidInputError(f"{text!r} contradicts itself: {day} is a {day:%A}. Correct it.")
    return day.isoformat()


def _reading(words: str, day_first: bool, year_first: bool) -> date | None:
    from dateutil.parser import parse

    try:
        one, other = (
            parse(
                words[:100], default=each, dayfirst=day_first, yearfirst=year_first, ignoretz=True
            )
            for each in _DEFAULTS
        )
    except (ValueError, OverflowError):
        return None
    if (one.month, one.day) != (other.month, other.day):
        return None
    if one.year == other.year:
        return one.date()
    years = range(today().year, today().year + 9)
    days = (f"{year}-{one:%m-%d}" for year in years)
    return date.fromisoformat(next(day for day in days if is_day(day) and day >= _ahead(0)))


def _ambiguous(text: str, days: set[str]) -> InvalidInputError:
    return InvalidInputError(f"{text!r} could be {' or '.join(sorted(days))}. Give one of those.")


def unexamined_cutoff(unexamined_after_days: int, as_of: date | None = None) -> str:
    """A memory that was last checked on this day or before is unexamined."""
    return days_ago(unexamined_after_days + 1, as_of)
