"""Turns reminders that are due into inbox entries. Any number of workers may do so at once."""

import asyncio

from chatlane.broker.database import Database
from chatlane.broker.scripts import Script, present, to_json
from chatlane.messages import InboundMessage, platform_of
from chatlane.settings import Settings
from chatlane.store.reminders.clock import MINUTE_MS, time_in_words
from chatlane.store.reminders.records import Found, Reminder, Scheduled, prompt_roles

BATCH = 100
LATE_AFTER_MS = MINUTE_MS

UPCOMING: Script[Found] = Script(__file__, "upcoming", Found)
FIRE: Script[bool] = Script(__file__, "fire", bool)


async def sweep(database: Database, settings: Settings, ahead_s: float = 0) -> None:
    """Fire all that is due, and stay for whatever falls due in the next `ahead_s`."""
    loop = asyncio.get_running_loop()
    leave_at = loop.time() + ahead_s
    while True:
        ahead_ms = round(max(leave_at - loop.time(), 0) * 1000)
        found = await database.call(UPCOMING, ahead_ms=ahead_ms, batch=BATCH)
        if not found.reminders:
            return
        due = [scheduled for scheduled in found.reminders if scheduled.due <= found.now]
        if due:
            firings = [_firing(scheduled, found.now, settings) for scheduled in due]
            await database.call(FIRE, keep_ms=settings.history_ms, firings=firings)
        else:
            await asyncio.sleep((found.reminders[0].due - found.now) / 1000)


def _firing(scheduled: Scheduled, now: int, settings: Settings) -> dict[str, object]:
    reminder = scheduled.read()
    message = InboundMessage(
        channel=reminder.channel,
        event_id=f"{platform_of(reminder.channel)}:reminder-{scheduled.id}-{scheduled.due}",
        sender=scheduled.user,
        sender_name=reminder.user_name,
        message_id=reminder.message_id,
        sent_at=now / 1000,
        text=_text(scheduled, reminder, now),
        room=reminder.room,
        parent=reminder.parent,
        timer="prompt" if reminder.is_prompt else "reminder",
    )
    return present(
        id=scheduled.id,
        due=scheduled.due,
        # Counting from now, not from `due`, makes one firing of all that were missed.
        next=reminder.repeat and reminder.repeat.after(now, scheduled.zone or "UTC"),
        channel=reminder.channel,
        user=scheduled.user,
        room=reminder.room,
        memory=message.memory_scope if message.is_group else None,
        json=to_json(message),
        only_for=dict.fromkeys(prompt_roles(settings), True) if reminder.is_prompt else None,
    )


def _text(scheduled: Scheduled, reminder: Reminder, now: int) -> str:
    text = reminder.text
    if not reminder.is_prompt:
        for_whom = f" for {reminder.user_name}" if reminder.room and reminder.user_name else ""
        text = f"Reminder{for_whom}: {text}"
    if now - scheduled.due > LATE_AFTER_MS:
        text += f"\n\nThis is late. It was due on {time_in_words(scheduled.due, scheduled.zone)}."
    return text
