"""Past days, as people write them: "yesterday", "last week", "3 days ago", "5 March"."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from terragraph.model.dates import MONTHS, WEEKDAYS, today
from terragraph.model.errors import InvalidInputError

_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()
_COUNTS = {"a": 1, "couple": 2, "few": 3} | {word: n for n, word in enumerate(_NUMBERS, 1)}
_DAYS_BACK = {
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), (0, 0)),
    "yesterday": (1, 1),
    "day before yesterday": (2, 2),
    # A night runs past midnight.
    "last night": (1, 0),
}
_UNITS = {unit[0]: unit for unit in ("day", "week", "year")}
_UNIT = "day|week|month|year"
_COUNT = rf"\d{{1,4}}|(?:a )?couple(?: of)?|(?:a )?few|a|{'|'.join(_NUMBERS)}"
_WEEKDAY = "|".join([*WEEKDAYS, "tues", "thurs", *(name[:3] for name in WEEKDAYS)])
_MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PART_OF_DAY = "(?: (?:morning|afternoon|evening|night))?"
PERIOD = (
    rf"(?:the )?(?:(?P<fixed>{'|'.join(_DAYS_BACK)}){_PART_OF_DAY}"
    rf"|(?P<ago>{_COUNT}) (?P<ago_unit>{_UNIT})s? ago"
    rf"|(?:(?:last|past) (?P<span>{_COUNT})|past|(?<=the )last) (?P<span_unit>{_UNIT})s?"
    rf"|(?:(?P<which>this|last|previous) )?(?:(?P<weekday>{_WEEKDAY}){_PART_OF_DAY}"
    r"(?: (?:of )?(?P<of_week>this|last) week)?"
    rf"|(?P<weekend>weekend)|(?(which)(?P<unit>week|month|year)|(?!))"
    rf"|(?:(?P<day>{_DAY}) (?:of )?)?(?P<month>{_MONTH})(?(day)|(?: (?P<later_day>{_DAY})\b)?)"
    r"(?:,? (?P<year>\d{4})| (?:of )?(?P<of_year>this|last) year)?)"
    r"|(?P<digits>\d{4}(?:-\d\d){0,2}))\b"
)


class Period(NamedTuple):
    """Both days are included."""

    first: date
    last: date

    def __str__(self) -> str:
        return f"{self.first}" if self.first == self.last else f"{self.first} to {self.last}"


def checked_period(name: str, value: object, zone: tzinfo | None) -> Period:
    """A time stands for the day on which it falls in `zone`, which is by default the local one."""
    text = " ".join(str(value).casefold().split())
    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(text.upper())
        day = (moment.astimezone(zone) if moment.tzinfo else moment).date()
        return Period(day, day)
    if short := re.fullmatch(r"(\d+)([dwy])", text):
        text = f"{short[1]} {_UNITS[short[2]]} ago"
    elif re.fullmatch(rf"(?:{_COUNT}) (?:{_UNIT})s?", text):
        text += " ago"
    found = re.fullmatch(f"(?:on |in )?{PERIOD}", text)
    if not (found and (period := period_of(found, today(zone)))):
        raise InvalidInputError(
            f"{name}: {str(value)[:60]!r} is no date. Write it like 2027-03-05, 'yesterday', "
            "'monday', 'last week', '3 days ago' or '5 March'."
        )
    return period


def period_of(found: re.Match[str], now: date) -> Period | None:
    """For a match of PERIOD. A name means the latest such days. None if there are none."""
    try:
        return _period(found, now)
    except (ValueError, OverflowError):
        return None


def _period(found: re.Match[str], now: date) -> Period:
    is_before = found["which"] in ("last", "previous")
    if found["fixed"]:
        return Period(*(now - timedelta(days) for days in _DAYS_BACK[found["fixed"]]))
    if found["ago"]:
        return around(_back(now, _count(found["ago"]), found["ago_unit"]), "day")
    if found["span_unit"]:
        return Period(_back(now, _count(found["span"] or "a"), found["span_unit"]), now)
    if found["unit"]:
        return around(_back(now, is_before, found["unit"]), found["unit"])
    if found["of_week"]:
        monday = around(_back(now, found["of_week"] == "last", "week"), "week").first
        return around(monday + timedelta(_place(found["weekday"], WEEKDAYS)), "day")
    if found["weekday"]:
        return around(_latest(_place(found["weekday"], WEEKDAYS), now, is_before), "day")
    if found["weekend"]:
        saturday = _latest(6, now, True) - timedelta(1) if is_before else _latest(5, now, False)
        return Period(saturday, saturday + timedelta(1))
    if found["month"]:
        return _in_month(found, now, is_before)
    parts = [int(part) for part in found["digits"].split("-")]
    return around(date(*[*parts, 1, 1][:3]), ("year", "month", "day")[len(parts) - 1])


def around(day: date, unit: str) -> Period:
    """The calendar's day, week, month or year that has this day. A week starts on Monday."""
    if unit == "week":
        return Period(monday := day - timedelta(day.weekday()), monday + timedelta(6))
    if unit == "month":
        return Period(day.replace(day=1), day.replace(day=_days_in(day.year, day.month)))
    if unit == "year":
        return Period(date(day.year, 1, 1), date(day.year, 12, 31))
    return Period(day, day)


def _in_month(found: re.Match[str], now: date, is_before: bool) -> Period:
    month, day = _place(found["month"], MONTHS) + 1, found["day"] or found["later_day"]
    number, unit = (int(day.rstrip("stndrh")), "day") if day else (1, "month")
    if found["year"] or found["of_year"]:
        year = int(found["year"] or now.year - (found["of_year"] == "last"))
        return around(date(year, month, number), unit)
    # The 29th of February can be eight years back.
    for year in range(now.year, now.year - 9, -1):
        if number <= _days_in(year, month):
            period = around(date(year, month, number), unit)
            if period.last < now if is_before else period.first <= now:
                return period
    raise ValueError(day)


def _back(day: date, count: int, unit: str) -> date:
    if unit in ("day", "week"):
        return day - timedelta(count * (7 if unit == "week" else 1))
    year, month = divmod(day.year * 12 + day.month - 1 - count * (12 if unit == "year" else 1), 12)
    return date(year, month + 1, min(day.day, _days_in(year, month + 1)))


def _days_in(year: int, month: int) -> int:
    # Loading `calendar` for this would cost a prompt hook 2 ms.
    return 31 if month == 12 else (date(year, month + 1, 1) - timedelta(1)).day


def _latest(weekday: int, now: date, is_before: bool) -> date:
    return now - timedelta((now.weekday() - weekday) % 7 or 7 * is_before)


def _count(text: str) -> int:
    return int(text) if text.isdecimal() else _COUNTS[text.removesuffix(" of").split()[-1]]


def _place(name: str, names: tuple[str, ...]) -> int:
    return [each[:3] for each in names].index(name[:3])
