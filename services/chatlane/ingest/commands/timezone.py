import time

from chatlane.ingest.call import Call, Command
from chatlane.messages import Button
from chatlane.store.reminders import book, wording
from chatlane.store.reminders.clock import time_in_words
from chatlane.store.reminders.zones import nearest_zones, zone_named

HOW_TO_SET = "Name a large city that shares your time, as in /timezone Europe/Lisbon."


async def timezone(call: Call) -> None:
    database, message = call.desk.database, call.message
    if not call.arguments:
        await _show(call)
    elif zone := zone_named(call.arguments):
        asker = book.Asker(message.sender, message.channel, message.event_id)
        if now := await book.set_zone(database, asker, zone):
            await call.say(wording.zone_change(zone, now))
    elif nearest := nearest_zones(call.arguments):
        buttons = [Button(name, f"/timezone {name}") for name in nearest]
        await call.say(f"Did you mean {' or '.join(nearest)}?", buttons=buttons)
    else:
        await call.say(f"I do not know that time zone. {HOW_TO_SET}")


async def _show(call: Call) -> None:
    if zone := await book.zone_of(call.desk.database, call.message.sender):
        await call.say(f"For you it is {time_in_words(round(time.time() * 1000), zone)}.")
    else:
        await call.say(f"I do not know your time zone yet. {HOW_TO_SET}")


TIMEZONE = Command("timezone", "Show or set your time zone", timezone)
