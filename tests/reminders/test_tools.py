import pytest

from chatlane.db.scripts import to_json
from chatlane.extension import ToolError
from chatlane.features.reminders.book import MOST_PER_USER, erase_reminders, zone_of
from chatlane.features.reminders.clock import clock_at
from tests.reminders.support import GROUP, Bot, instant

NONE = "There are no reminders here."
BOB_IN_GROUP = {**GROUP, "sender": "test:bob", "sender_name": "Bob"}


async def test_the_tools_cost_few_tokens(bot):
    assert sum(len(to_json(tool.spec)) for tool in bot.tools.values()) / 4 <= 300


async def test_a_delay_needs_no_zone(bot):
    assert await bot.remind(when="in 90 minutes") == (
        "Reminder #1 is set for 1 hour 30 minutes from now."
    )


async def test_a_clock_time_waits_for_the_zone_which_may_come_in_the_same_turn(bot):
    turn = await bot.turn()
    turn.lease.now = instant("2027-03-26 12:00Z")
    request = {"text": "stand-up", "repeat": "0 9 * * MON-FRI"}
    with pytest.raises(ToolError, match="Do not guess"):
        await bot.use(turn, "set_reminder", **request)
    with pytest.raises(ToolError, match="Nearest: Europe/Lisbon"):
        await bot.use(turn, "set_time_zone", zone="Lisbon")
    await bot.use(turn, "set_time_zone", zone="Europe/Lisbon")
    assert await bot.use(turn, "set_reminder", **request) == (
        "Reminder #1 is set for Monday 29 March 2027 at 09:00 (Europe/Lisbon). "
        "It repeats at 09:00 on Monday through Friday."
    )
    assert await bot.due_times() == [instant("2027-03-29 08:00Z")]


async def test_repeats_follow_a_new_zone_and_one_offs_stay(bot):
    await bot.ask("set_time_zone", zone="Europe/Lisbon")
    await bot.remind(repeat="0 9 * * *")
    await bot.remind(when="in 3 days")
    _, one_off = await bot.due_times()
    await bot.ask("set_time_zone", zone="Asia/Tokyo")
    daily, unmoved = await bot.due_times()
    assert (clock_at(daily, "Asia/Tokyo").hour, unmoved) == (9, one_off)


async def test_a_repeated_call_takes_effect_once(bot):
    turn = await bot.turn()
    tea = {"text": "tea", "when": "in 1 hour"}
    assert len({await bot.use(turn, "set_reminder", "a", **tea) for _ in range(2)}) == 1
    assert await bot.use(turn, "cancel_reminder", "b", id="all") == "Cancelled 1 reminder."
    await bot.use(turn, "set_reminder", "c", **tea)
    assert await bot.use(turn, "cancel_reminder", "b", id="all") == "Cancelled 1 reminder."
    assert len(await bot.due_times()) == 1


async def test_a_turn_that_is_over_changes_nothing(bot, database):
    await bot.remind()
    turn = await bot.turn()
    await bot.expire(turn.lease)
    await bot.claim()
    for tool, arguments in {
        "set_reminder": {"text": "late", "when": "in 1 hour"},
        "cancel_reminder": {"id": 1},
        "set_time_zone": {"zone": "Asia/Tokyo"},
    }.items():
        with pytest.raises(ToolError, match="Nothing was changed"):
            await bot.use(turn, tool, **arguments)
    assert len(await bot.due_times()) == 1
    assert await zone_of(database, "test:ada") is None


async def test_a_reminder_belongs_to_its_chat(bot):
    await bot.access.admit_user("test:ada", "owner")
    await bot.remind("see the doctor")
    assert await bot.ask("list_reminders", GROUP) == NONE
    for which in (1, "all"):
        with pytest.raises(ToolError, match="no such reminder"):
            await bot.ask("cancel_reminder", GROUP, id=which)
    assert "#1 see the doctor" in await bot.ask("list_reminders")


async def test_only_an_owner_sees_and_cancels_other_peoples(bot):
    await bot.remind("lunch", BOB_IN_GROUP)
    assert await bot.ask("list_reminders", GROUP) == NONE
    with pytest.raises(ToolError, match="no such reminder"):
        await bot.ask("cancel_reminder", GROUP, id=1)
    await bot.access.admit_user("test:ada", "owner")
    await bot.remind("her own", GROUP)
    assert await bot.ask("cancel_reminder", GROUP, id="all") == "Cancelled 1 reminder."
    assert "set by Bob" in await bot.ask("list_reminders", GROUP)
    await bot.ask("cancel_reminder", GROUP, id="#1")
    assert await bot.reminder_keys() == []


@pytest.mark.parametrize(
    ("access", "role", "may"),
    [
        ("open", "owner", True),
        ("open", "member", False),
        ("open", None, False),
        ("pairing", "owner", True),
        ("pairing", "member", True),
        ("pairing", None, False),
    ],
)
async def test_who_may_schedule_a_prompt(database, access, role, may):
    bot = Bot(database, access=access)
    await bot.access.admit_group("test:group", "test:owner")
    if role:
        await bot.access.admit_user("test:ada", role)
    if may:
        assert "Prompt #1" in await bot.remind("news", GROUP, when="in 1 hour", run=True)
    else:
        with pytest.raises(ToolError, match="plain reminder"):
            await bot.remind("news", GROUP, when="in 1 hour", run=True)
    assert "Reminder #" in await bot.remind("tea", GROUP)


async def test_a_scheduled_prompt_cannot_schedule_more(bot):
    await bot.access.admit_user("test:ada", "owner")
    await bot.remind(when="in 1 hour", run=True)
    await bot.time_passes()
    with pytest.raises(ToolError, match="cannot schedule"):
        await bot.use(await bot.next_turn(), "set_reminder", text="again", when="in 1 hour")


@pytest.mark.parametrize(
    ("request_", "limit"),
    [
        ({"repeat": "4 minutes"}, "once in 5 minutes"),
        ({"repeat": "0,1 9 * * *"}, "once in 5 minutes"),
        ({"repeat": "1,59 0,23 * * *"}, "once in 5 minutes"),
        ({"repeat": "*/10 * * * *", "run": True}, "once in 15 minutes"),
        ({"when": "in 1 hour", "text": " "}, "between 1 and 1000"),
        ({"when": "in 1 hour", "text": "x" * 1001}, "between 1 and 1000"),
    ],
)
async def test_a_request_past_a_limit_is_refused(bot, request_, limit):
    await bot.access.admit_user("test:ada", "owner")
    await bot.ask("set_time_zone", zone="UTC")
    with pytest.raises(ToolError, match=limit):
        await bot.remind(**request_)


async def test_a_user_has_only_so_many(bot):
    turn = await bot.turn()
    for _ in range(MOST_PER_USER):
        await bot.use(turn, "set_reminder", text="tea", when="in 1 hour")
    with pytest.raises(ToolError, match="which is the limit"):
        await bot.remind("one more", GROUP)
    await bot.use(turn, "cancel_reminder", id=7)
    assert "#51" in await bot.remind("one more", GROUP)


async def test_forgetting_covers_every_chat_and_spares_other_users(bot, database):
    await bot.ask("set_time_zone", zone="Asia/Tokyo")
    for who in (None, GROUP, BOB_IN_GROUP):
        await bot.remind(who=who)
    await erase_reminders(database, "test:ada")
    assert await zone_of(database, "test:ada") is None
    assert len(await bot.due_times()) == 1
    await erase_reminders(database, "test:bob")
    assert await bot.reminder_keys() == []
