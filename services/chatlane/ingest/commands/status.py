from chatlane.broker.presence import live_consumers
from chatlane.ingest.call import Call, Command
from chatlane.store.chats import ChatStatus, chat_status


async def show_status(call: Call) -> None:
    chat = await chat_status(call.desk.database, call.message.channel)
    lines = [
        f"This chat: {_activity(chat)}",
        f"Queue: {chat.entries - chat.busy} waiting",
        f"Tokens used: {chat.input_tokens:,} in, {chat.output_tokens:,} out",
        f"Context saved: {_savings(chat)}",
    ]
    if call.is_operator or not call.is_open:
        workers = await live_consumers(call.desk.database, "inbox")
        models = " | ".join(sorted({worker.detail for worker in workers}))
        if chat.model and chat.model in models:
            models = f"{chat.model} (chosen from {models})"
        lines.insert(0, f"Model: {models or 'unknown until a worker runs'}")
        lines.append(f"Workers: {len(workers)} live")
    lines.append(call.desk.adapter.status_text())
    await call.say("\n".join(lines))


def _activity(chat: ChatStatus) -> str:
    if chat.busy:
        return "busy"
    return (chat.why or "waiting for a worker") if chat.entries else "idle"


def _savings(chat: ChatStatus) -> str:
    if not chat.context_offered:
        return "nothing yet"
    saved = chat.context_offered - chat.context_sent
    return f"{saved:,} of {chat.context_offered:,} tokens ({saved / chat.context_offered:.0%})"


STATUS = Command("status", "Show the model, the queue and tokens used", show_status)
