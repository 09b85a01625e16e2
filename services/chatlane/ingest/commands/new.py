from chatlane.ingest.call import Call, Command
from chatlane.store.history import start_anew


async def new_conversation(call: Call) -> None:
    reply = call.reply("Started a new conversation. The earlier one is erased.")
    await start_anew(call.desk.database, call.message, reply)


NEW = Command("new", "Start a new conversation", new_conversation)
