"""The baseline, reading the model's stream as chatlane does. What remains is durability's price."""

import os

from benchmarks.peers.baseline import SYSTEM, Ask, serve
from chatlane.environment import Environment
from chatlane.settings import Settings
from chatlane.worker.models import create_models
from chatlane.worker.models.base import AssistantMessage, Draft, Request, UserMessage

ROLES = {"user": UserMessage, "assistant": AssistantMessage}


def chatlane_reader() -> Ask:
    env = Environment(os.environ)
    settings = Settings.read(env)
    [model] = create_models(env, settings)

    async def ask(messages: list[dict[str, str]], written: bytearray) -> None:
        draft = Draft(settings.reply_chars)
        draft.utf8 = written
        typed = [ROLES[message["role"]](message["content"]) for message in messages]
        await model.ask(Request(SYSTEM, typed, settings.reply_tokens), draft)

    return ask


if __name__ == "__main__":
    serve(chatlane_reader())
