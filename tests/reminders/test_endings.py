import pytest

from chatlane.features.reminders.parsing import ScheduleError, parse_schedule
from tests.reminders.support import instant

NOW, ZONE = instant("2027-03-22 12:00Z"), "Europe/Lisbon"  # The clocks change on the 28th.


def firings(schedule, zone=ZONE):
    times = [schedule.repeat.after(NOW, zone)]
    while times[-1]:
        times.append(schedule.repeat.after(times[-1], zone))
    return times[:-1]


@pytest.mark.parametrize("until", ["10 times", "10", "for 10 days", "2027-04-01"])
@pytest.mark.parametrize(("when", "repeat"), [("", "0 9 * * *"), ("09:00", "1 day")])
def test_daily_for_ten_days_is_ten_times(when, repeat, until):
    times = firings(parse_schedule(when, repeat, NOW, ZONE, until))
    assert (len(times), times[-1]) == (10, instant("2027-04-01 08:00Z"))


@pytest.mark.parametrize("repeat", ["0 14 * * *", "2 hours"])
def test_a_new_zone_loses_no_firing(repeat):
    assert len(firings(parse_schedule("", repeat, NOW, ZONE, "3 times"), "America/Lima")) == 3


@pytest.mark.parametrize(
    ("repeat", "until", "cure"),
    [
        ("", "3 times", "needs `repeat`"),
        ("1 day", "0 times", "a count of up to"),
        ("1 day", "Easter", "Cannot read"),
        ("1 day", "2027-01-01", "before its first time"),
        ("0 9 1 1 *", "900 times", "years away"),
    ],
)
def test_an_ending_that_cannot_be_is_refused(repeat, until, cure):
    with pytest.raises(ScheduleError, match=cure):
        parse_schedule("09:00", repeat, NOW, ZONE, until)


async def test_a_series_is_listed_with_its_end_and_goes_after_its_last_time(bot):
    turn = await bot.turn()
    turn.lease.now -= 90 * 60_000
    assert "until" in await bot.use(turn, "set_reminder", text="tea", repeat="1 hour", until="1")
    await bot.answer(turn.lease)
    assert "repeats every 1 hour, until" in await bot.ask("list_reminders")
    await bot.time_passes()
    assert await bot.stream("inbox") == ["Reminder: tea"]
    assert await bot.reminder_keys() == []
