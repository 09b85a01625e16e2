from chatlane.ingest.call import Call, Command
from chatlane.messages import Button
from chatlane.store.erasure import forget

CONFIRM = "/forget confirm"
WARNING = (
    "This erases everything of yours that I hold, in every chat: messages, files, saved facts "
    f"and reminders. It cannot be undone. To go ahead, send {CONFIRM}"
)


async def forget_me(call: Call) -> None:
    message = call.message
    if call.arguments.lower() == "confirm":
        await forget(call.desk.database, message.sender)
        await call.say("Erased. What the chat app itself shows is yours to delete.")
    else:
        # In a group, somebody else might press the button and erase their own data.
        await call.say(WARNING, buttons=[] if message.is_group else [Button("Erase", CONFIRM)])


FORGET = Command("forget", "Erase everything of yours that I hold", forget_me)
