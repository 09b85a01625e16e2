from chatlane.ingest.call import Call, Command
from chatlane.messages import Button
from chatlane.store.reminders import book, wording

MOST_BUTTONS = 8
USAGE = (
    "/reminders lists your reminders here; /reminders cancel ID or /reminders cancel all removes "
    "them. To set one, just ask: “remind me tomorrow at 9 to call the bank”."
)


async def reminders(call: Call) -> None:
    match call.arguments.lower().split():
        case [] | ["list"]:
            await _show(call)
        case ["cancel", which]:
            await _cancel(call, which)
        case _:
            await call.say(USAGE)


async def _show(call: Call) -> None:
    message = call.message
    found = await book.in_chat(
        call.desk.database, message.channel, message.sender, anyones=call.role == "owner"
    )
    buttons = [
        Button(f"Cancel #{scheduled.id}", f"/reminders cancel {scheduled.id}")
        for scheduled in found.reminders[:MOST_BUTTONS]
    ]
    if sum(scheduled.user == message.sender for scheduled in found.reminders) > 1:
        buttons.append(Button("Cancel all of mine", "/reminders cancel all"))
    await call.say(wording.listing(found, message.sender), buttons=buttons)


async def _cancel(call: Call, which: str) -> None:
    message = call.message
    asker = book.Asker(message.sender, message.channel, message.event_id)
    count = await book.cancel(call.desk.database, asker, which, anyones=call.role == "owner")
    missing = "You have no such reminder here. /reminders lists yours."
    await call.say(wording.cancellation(count) if count else missing)


REMINDERS = Command("reminders", "List or cancel your reminders", reminders)
