from chatlane.ingest.call import Call, Command
from chatlane.store.chats import chat_status


async def show_context(call: Call) -> None:
    if await call.refuses_non_operator("/context"):
        return
    chat = await chat_status(call.desk.database, call.message.channel)
    await call.say(chat.plan or "Nothing has been planned in this conversation yet.")


CONTEXT = Command("context", "Show what the last prompt held, and why", show_context)
