from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatlane.features.reminders.parsing import ScheduleError, parse_schedule
from chatlane.features.reminders.zones import nearest_zones, zone_named
from tests.reminders.support import instant

# Berlin's clocks skip 02:00 to 03:00 on 28 March 2027, and repeat that hour on 31 October.
BERLIN = "Europe/Berlin"
FRIDAY = "2027-03-26 12:00+01:00"
AUTUMN = "2027-10-30 12:00+02:00"


def firings(count, when="", repeat="", now=FRIDAY, zone=BERLIN):
    first, rule = parse_schedule(when, repeat, instant(now), zone)
    found = [first]
    while len(found) < count:
        found.append(rule.after(found[-1], zone))
    clocks = (datetime.fromtimestamp(due / 1000, ZoneInfo(zone or "UTC")) for due in found)
    return [f"{clock:%m-%d %H:%M%z}"[:-2] for clock in clocks]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("2027-03-27 09:00", "03-27 09:00+01"),
        (" 2027-03-29T9:00:00 ", "03-29 09:00+02"),
        ("2027-03-29T09:00:00+02:00", "03-29 09:00+02"),
        ("2027-03-28 02:30", "03-28 03:30+02"),
        ("2027-10-31 02:30", "10-31 02:30+02"),
        ("15:00", "03-26 15:00+01"),
        ("9:00", "03-27 09:00+01"),
        ("In 20 minutes", "03-26 12:20+01"),
        ("in an hour", "03-26 13:00+01"),
        ("1h30m", "03-26 13:30+01"),
        ("in 1 hour and 5 mins", "03-26 13:05+01"),
        ("in 1.5 hours", "03-26 13:30+01"),
        ("in 2 days", "03-28 12:00+02"),
        ("in 48 hours", "03-28 13:00+02"),
    ],
)
def test_a_one_off_time(when, expected):
    assert firings(1, when) == [expected]


@pytest.mark.parametrize(
    ("when", "repeat", "expected"),
    [
        ("", "0 9 * * MON-FRI", ["03-29 09:00+02", "03-30 09:00+02"]),
        ("", "0 9 * * *", ["03-27 09:00+01", "03-28 09:00+02"]),
        ("", "0 18 L * *", ["03-31 18:00+02", "04-30 18:00+02", "05-31 18:00+02"]),
        ("", "0 9 * * MON#1", ["04-05 09:00+02", "05-03 09:00+02"]),
        ("2027-05-01 09:00", "0 9 * * *", ["05-01 09:00+02", "05-02 09:00+02"]),
        ("2027-03-27 09:00", "every 2 weeks", ["03-27 09:00+01", "04-10 09:00+02"]),
        ("2027-03-26 09:00", "every day", ["03-27 09:00+01", "03-28 09:00+02"]),
        ("", "90 minutes", ["03-26 13:30+01", "03-26 15:00+01"]),
        ("2027-03-28 01:00", "2 hours", ["03-28 01:00+01", "03-28 04:00+02"]),
    ],
)
def test_a_repeat_keeps_the_users_clock(when, repeat, expected):
    assert firings(len(expected), when, repeat) == expected


@pytest.mark.parametrize("daily", [("", "30 2 * * *"), ("02:30", "1 day")])
def test_a_skipped_or_doubled_hour_fires_once(daily):
    assert firings(3, *daily) == ["03-27 02:30+01", "03-28 03:30+02", "03-29 02:30+02"]
    assert firings(2, *daily, now=AUTUMN) == ["10-31 02:30+02", "11-01 02:30+01"]
    assert firings(1, *daily, now="2027-10-31 02:10+01:00") == ["11-01 02:30+01"]


def test_a_wildcard_hour_does_not_fire_twice_either():
    autumn = firings(2, "", "0 */2 * * *", now="2027-10-31 01:00+02:00")
    assert autumn == ["10-31 02:00+02", "10-31 04:00+01"]
    spring = firings(2, "", "30 * * * *", now="2027-03-28 01:45+01:00")
    assert spring == ["03-28 03:30+02", "03-28 04:30+02"]


def test_delays_need_no_zone():
    assert firings(1, "in 20 minutes", zone=None) == ["03-26 11:20+00"]
    assert firings(2, "", "2 hours", zone=None) == ["03-26 13:00+00", "03-26 15:00+00"]


@pytest.mark.parametrize(
    "schedule",
    [("2027-03-27 09:00", ""), ("2027-03-27T09:00Z", ""), ("", "0 9 * * *"), ("", "1 week")],
)
def test_a_clock_time_is_never_guessed(schedule):
    with pytest.raises(ScheduleError, match="ask where they are"):
        firings(1, *schedule, zone=None)


@pytest.mark.parametrize(
    ("when", "repeat", "cure"),
    [
        ("", "", "Give `when`"),
        ("2027-03-26 11:59", "", "now Friday 26 March 2027 at 12:00"),
        ("in 0 minutes", "", "has passed"),
        ("in -5 minutes", "", "YYYY-MM-DD HH:MM"),
        ("in 2 months", "", "YYYY-MM-DD HH:MM"),
        ("tomorrow", "", "YYYY-MM-DD HH:MM"),
        ("2027-03-27", "", "YYYY-MM-DD HH:MM"),
        ("2027-03-27 9:00 pm", "", "YYYY-MM-DD HH:MM"),
        ("2027-04-31 09:00", "", "day"),
        ("2027-03-27T09:00Z", "", "without an offset"),
        ("9999-12-31 23:59", "", "10 years"),
        ("in 999999999 weeks", "", "10 years"),
        ("", "weekdays", "five cron fields"),
        ("", "0 0 9 * * *", "five cron fields"),
        ("", "0 25 * * *", "Bad hour"),
        ("", "0 9 30 2 *", "Bad day-of-month"),
        ("", "0 minutes", "cannot be zero"),
        ("", "*/45 * * * *", "as an interval"),
        ("", "0 9 */14 * *", "as an interval"),
        ("", "0 9 1-7 * MON", "MON#1"),
    ],
)
def test_a_bad_time_gets_its_cure(when, repeat, cure):
    with pytest.raises(ScheduleError, match=cure):
        firings(1, when, repeat)


cron_fields = st.sampled_from(["*", "*", "*", "1", "2", "5L", "L", "LW", "1#5", "*/2", "1-3", "29"])


@settings(deadline=None, max_examples=300)
@given(
    when=st.just("") | st.text("0123456789:-+. hdmz") | st.datetimes().map(str),
    repeat=st.sampled_from(["", "3 days", "7h"])
    | st.lists(cron_fields, min_size=5, max_size=5).map(" ".join),
    zone=st.sampled_from([None, BERLIN, "Australia/Lord_Howe", "America/Santiago"]),
)
def test_any_input_is_refused_or_moves_forward(when, repeat, zone):
    with suppress(ScheduleError):
        first, rule = parse_schedule(when, repeat, instant(FRIDAY), zone)
        assert first > instant(FRIDAY)
        if rule:
            assert rule.in_words()
            assert rule.after(first, zone) > first


def test_zone_names_forgive_case_and_spaces():
    assert zone_named(" america/new york ") == "America/New_York"
    assert zone_named("utc") == "UTC"


@pytest.mark.parametrize("name", ["EST", "GMT", "Etc/GMT+3", "UTC+3", "Europe", "", "../Lisbon"])
def test_misleading_zone_names_are_refused(name):
    assert zone_named(name) is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Europe/Lisbn", "Europe/Lisbon"),
        ("new york", "America/New_York"),
        ("São Paulo", "America/Sao_Paulo"),
        ("Paris, France", "Europe/Paris"),
        ("Asia/Berlin", "Europe/Berlin"),
        ("India", "Asia/Kolkata"),
        ("EST", "America/New_York"),
    ],
)
def test_the_nearest_zone_is_suggested(typed, meant):
    assert nearest_zones(typed)[0] == meant
