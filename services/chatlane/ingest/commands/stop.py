from chatlane.broker.admission import StopOutcome
from chatlane.ingest.call import Call, Command


async def stop(call: Call) -> None:
    message = call.message
    everything = call.arguments.lower() == "all"
    anyones = call.role == "owner" or not message.is_group
    emptied = "the queue is empty" if anyones else "your messages have left the queue"
    texts: dict[StopOutcome, str] = {
        "stopped": f"Stopped, and {emptied}." if everything else "Stopped.",
        "forbidden": "Only the person who asked, or an owner, can stop this answer.",
    }
    # A stop button that is pressed just too late needs no comment.
    if message.turn is None:
        texts["idle"] = "There is nothing to stop."
    replies = {outcome: call.reply(text) for outcome, text in texts.items()}
    await call.desk.admission.stop(message, replies, anyones=anyones, everything=everything)


STOP = Command("stop", "Stop this answer; /stop all also empties the queue", stop)
