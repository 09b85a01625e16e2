from dataclasses import replace

from chatlane.ingest.call import Call, Command
from chatlane.ingest.groups import admit_group
from chatlane.ingest.refusals import turn_away
from chatlane.store.access import GENERATED_CODE

WELCOME = "Write to me and I will answer. /help lists the commands."
PAIRED = {
    "owner": "You are paired as an owner of this bot.",
    "member": "You are paired with this bot.",
}
NOT_PAIRED = {
    "wrong": "That pairing code is wrong, used or expired. Ask the owner for a new one.",
    "locked": "Too many wrong pairing codes. Try again in an hour.",
}


async def start(call: Call) -> None:
    message = call.message
    greeting = "Hello!"
    if call.arguments and call.role != "owner" and not message.anonymous:
        outcome = await call.desk.access.redeem(call.arguments, message)
        if outcome == "owner" or outcome == "member":
            call, greeting = replace(call, role=outcome), PAIRED[outcome]
        elif call.role is None or GENERATED_CODE.fullmatch(call.arguments):
            await call.say(NOT_PAIRED[outcome], topic=f"{outcome}-code", quiet_s=600)
            return
    if call.role is None:
        await turn_away(call, "stranger")
    elif call.role == "owner" and message.room:
        await call.say(await admit_group(call.desk, message.room, message.sender))
    else:
        if not message.is_group:
            await call.desk.access.note_private_chat(message.sender, message.channel)
        await call.say(f"{greeting} {WELCOME}")


START = Command("start", "Pair with the bot, or let this group use it", start)
