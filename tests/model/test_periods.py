from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from terragraph import InvalidInputError
from terragraph.model.periods import checked_period

MEANINGS = {
    "today": "2027-03-31",
    " Yesterday  evening ": "2027-03-30",
    "the day before yesterday": "2027-03-29",
    "last night": "2027-03-30 to 2027-03-31",
    "3 days ago": "2027-03-28",
    "3d": "2027-03-28",
    "two weeks": "2027-03-17",
    "a couple of days ago": "2027-03-29",
    "a month ago": "2027-02-28",
    "1 year ago": "2026-03-31",
    "this week": "2027-03-29 to 2027-04-04",
    "last week": "2027-03-22 to 2027-03-28",
    "the last week": "2027-03-24 to 2027-03-31",
    "past week": "2027-03-24 to 2027-03-31",
    "last 10 days": "2027-03-21 to 2027-03-31",
    "last month": "2027-02-01 to 2027-02-28",
    "last year": "2026-01-01 to 2026-12-31",
    "last weekend": "2027-03-27 to 2027-03-28",
    "the weekend": "2027-03-27 to 2027-03-28",
    "wednesday": "2027-03-31",
    "last wednesday": "2027-03-24",
    "on Fri": "2027-03-26",
    "march": "2027-03-01 to 2027-03-31",
    "monday last week": "2027-03-22",
    "Monday of this week": "2027-03-29",
    "February last year": "2026-02-01 to 2026-02-28",
    "last march": "2026-03-01 to 2026-03-31",
    "in April": "2026-04-01 to 2026-04-30",
    "Sept 2025": "2025-09-01 to 2025-09-30",
    "5 March": "2027-03-05",
    "the 1st of April": "2026-04-01",
    "March 5th, 2026": "2026-03-05",
    "29 feb": "2024-02-29",
    "2026": "2026-01-01 to 2026-12-31",
    "2026-02": "2026-02-01 to 2026-02-28",
    "2026-02-03": "2026-02-03",
    "20260203": "2026-02-03",
    "2026-02-03T23:30": "2026-02-03",
    "2026-02-03T23:30Z": "2026-02-04",
    date(2026, 2, 3): "2026-02-03",
    datetime(2026, 2, 3, 20, tzinfo=ZoneInfo("America/Lima")): "2026-02-04",
}


@pytest.fixture(autouse=True)
def on_a_wednesday(monkeypatch):
    monkeypatch.setattr("terragraph.model.periods.today", lambda zone: date(2027, 3, 31))


@pytest.mark.parametrize("words", MEANINGS, ids=str)
def test_words_name_the_latest_such_days(words):
    assert str(checked_period("since", words, ZoneInfo("Asia/Tokyo"))) == MEANINGS[words]


@pytest.mark.parametrize(
    "words", ["soon", "next week", "week", "3/4", "31 feb", "2026-13", "9999 years ago", "0000", 5]
)
def test_what_names_no_days_is_refused(words):
    with pytest.raises(InvalidInputError, match=r"since: .* is no date.*last week"):
        checked_period("since", words, None)
