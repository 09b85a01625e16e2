"""The tools that set reminders, and the job that fires them."""

from typing import Any, TypeVar

from arq import cron
from arq.cron import CronJob
from msgspec import Struct

from chatlane.broker.database import Database
from chatlane.settings import Settings
from chatlane.store.reminders import book, wording
from chatlane.store.reminders.clock import MINUTE_MS, span_in_words, time_in_words
from chatlane.store.reminders.firing import sweep
from chatlane.store.reminders.parsing import Schedule, ScheduleError, parse_schedule
from chatlane.store.reminders.records import Reminder, prompt_roles
from chatlane.store.reminders.zones import nearest_zones, zone_named
from chatlane.worker.tools.base import Tool, ToolError, ToolUse, built_in

T = TypeVar("T")

SWEEP_EVERY_S = 5
LONGEST_TEXT = 1000
REMINDER_GAP_MS = 5 * MINUTE_MS
PROMPT_GAP_MS = 15 * MINUTE_MS

SET_REMINDER = (
    "Send text to this chat later. when: the user's local 'YYYY-MM-DD HH:MM', or 'in 20 minutes'. "
    "repeat: only if recurring; cron ('0 9 * * MON-FRI', L = last day of month) or an interval "
    "('2 weeks'). run: true if text is a task for you to do at that time."
)
SET_TIME_ZONE = "Save the user's IANA time zone, e.g. Europe/Lisbon, once they say where they are."


class NewReminder(Struct):
    text: str
    when: str = ""
    repeat: str = ""
    run: bool = False


class Nothing(Struct):
    pass


class Cancellation(Struct):
    id: int | str


class TimeZone(Struct):
    zone: str


def reminder_tools(database: Database, settings: Settings) -> list[Tool]:
    tools = _Tools(database, settings)
    return [
        built_in("set_reminder", SET_REMINDER, NewReminder, tools.set_reminder),
        built_in("list_reminders", "List reminders and their ids.", Nothing, tools.list_reminders),
        built_in("cancel_reminder", "Cancel by id, or 'all'.", Cancellation, tools.cancel_reminder),
        built_in("set_time_zone", SET_TIME_ZONE, TimeZone, tools.set_time_zone),
    ]


def reminder_job(database: Database, settings: Settings) -> CronJob:
    async def reminders(ctx: dict[Any, Any]) -> None:
        # arq starts a job up to a second late, so each sweep overlaps the next.
        await sweep(database, settings, ahead_s=SWEEP_EVERY_S + 1)

    seconds = set(range(0, 60, SWEEP_EVERY_S))
    return cron(reminders, name=database.key("reminders"), second=seconds, run_at_startup=True)


class _Tools:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._prompt_roles = prompt_roles(settings)

    async def set_reminder(self, use: ToolUse, given: NewReminder) -> str:
        self._check_request(use, given)
        message, now = use.turn.first, use.turn.lease.now
        # Not the lease's zone, which an earlier step of this turn may have changed.
        zone = await book.zone_of(self._database, message.sender)
        first, repeat = _schedule(given, now, zone)
        reminder = Reminder(
            text=given.text.strip(),
            channel=message.channel,
            is_prompt=given.run,
            repeat=repeat,
            user_name=message.sender_name,
            room=message.room,
            parent=message.parent,
            message_id=message.message_id if message.is_group else None,
        )
        added = _written(await book.add(self._database, _asker(use), reminder, first))
        if added.is_full:
            raise ToolError(
                f"The user has {book.MOST_PER_USER} reminders, counting all chats, which is the "
                "limit. Ask which one to cancel."
            )
        when = time_in_words(added.due, zone)
        if not zone and added.due > now:
            when = f"{span_in_words(added.due - now)} from now"
        repeats = f" It repeats {repeat.in_words()}." if repeat else ""
        return f"{'Prompt' if given.run else 'Reminder'} #{added.id} is set for {when}.{repeats}"

    async def list_reminders(self, use: ToolUse, given: Nothing) -> str:
        message, is_owner = use.turn.first, use.turn.lease.role == "owner"
        found = await book.in_chat(
            self._database, message.channel, message.sender, anyones=is_owner
        )
        return wording.listing(found, message.sender)

    async def cancel_reminder(self, use: ToolUse, given: Cancellation) -> str:
        is_owner = use.turn.lease.role == "owner"
        count = await book.cancel(self._database, _asker(use), str(given.id), anyones=is_owner)
        if not _written(count):
            raise ToolError("The user has no such reminder here. list_reminders gives the ids.")
        return wording.cancellation(_written(count))

    async def set_time_zone(self, use: ToolUse, given: TimeZone) -> str:
        zone = zone_named(given.zone)
        if not zone:
            nearest = ", ".join(nearest_zones(given.zone))
            raise ToolError(
                "Give an IANA name of the form Area/City, not an abbreviation or an offset."
                + (f" Nearest: {nearest}." if nearest else "")
            )
        now = _written(await book.set_zone(self._database, _asker(use), zone))
        return wording.zone_change(zone, now)

    def _check_request(self, use: ToolUse, given: NewReminder) -> None:
        if use.turn.first.timer:
            raise ToolError("A scheduled prompt cannot schedule anything. Do its task now.")
        if given.run and use.turn.lease.role not in self._prompt_roles:
            roles = " and ".join(f"{role}s" for role in self._prompt_roles)
            raise ToolError(
                f"Only the bot's {roles} may schedule a task. Offer this user a plain reminder "
                "(run: false) instead."
            )
        if not 0 < len(given.text.strip()) <= LONGEST_TEXT:
            raise ToolError(f"`text` must have between 1 and {LONGEST_TEXT} characters.")


def _schedule(given: NewReminder, now: int, zone: str | None) -> Schedule:
    try:
        schedule = parse_schedule(given.when, given.repeat, now, zone)
    except ScheduleError as error:
        raise ToolError(str(error)) from None
    least_ms = PROMPT_GAP_MS if given.run else REMINDER_GAP_MS
    if schedule.repeat and schedule.repeat.shortest_gap_ms() < least_ms:
        raise ToolError(f"That is too often: the limit is once in {span_in_words(least_ms)}.")
    return schedule


def _asker(use: ToolUse) -> book.Asker:
    turn = use.turn
    request = f"{turn.id}:{use.key}"
    return book.Asker(turn.first.sender, turn.first.channel, request, turn.lease.token, turn.serial)


def _written(result: T | None) -> T:
    if result is None:
        raise ToolError("Nothing was changed, because this turn has ended.")
    return result
