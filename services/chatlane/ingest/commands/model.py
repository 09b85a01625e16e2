from chatlane.broker.presence import live_consumers
from chatlane.ingest.call import Call, Command
from chatlane.messages import Button
from chatlane.store.chats import chat_status, choose_model


async def show_or_choose(call: Call) -> None:
    if await call.refuses_non_operator("/model"):
        return
    database, channel = call.desk.database, call.message.channel
    workers = await live_consumers(database, "inbox")
    models = list(dict.fromkeys(name for w in workers for name in w.detail.split(", ")))
    if not models:
        await call.say("No worker is running, so the models are unknown. Try again soon.")
        return
    choices = {
        spelling.lower(): model
        for number, model in reversed(list(enumerate(models, 1)))
        for spelling in (model.partition(":")[2] or model, model, str(number))
    }
    if chosen := choices.get(call.arguments.lower()):
        await choose_model(database, channel, chosen, call.desk.settings.history_ms)
        await call.say(f"This chat now uses {chosen}.")
        return
    current = (await chat_status(database, channel)).model
    current = current if current in models else models[0]
    lines = [f"{n}. {m}{' (in use)' if m == current else ''}" for n, m in enumerate(models, 1)]
    heading = "That is not one of the models:" if call.arguments else "Models:"
    await call.say(
        "\n".join(
            [heading, *lines, "", "Choose with /model NUMBER. If one fails, the next answers."]
        ),
        buttons=[Button(m, f"/model {n}") for n, m in enumerate(models[:5], 1) if m != current],
    )


MODEL = Command("model", "Show or choose the model", show_or_choose)
