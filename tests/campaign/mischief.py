"""Faults that are aimed at one newcomer, who must be told and go on. Nobody else may notice."""

import asyncio
from functools import partial

from chatlane.messages import File
from tests.campaign.assistant import DOOMED, ODD_ANSWERS, WHOLE_BUT_ODD
from tests.campaign.checker import COSTLY_CALL, USER_CAP
from tests.campaign.hooks import armed

COMMANDS = ("/usage", "/status", "/help", "/memory", "/reminders", "/timezone", "/new", "/stop")
TOPICS = 30
JOBS_FAIL_S = 6


async def _is_told(chat, what, sending):
    before = len(chat.shown())
    await sending
    await chat.until(f"a word about {what}", lambda: len(chat.shown()) > before)


async def odd_answer(kind, world, rng):
    chat = world.newcomer()
    (user,) = chat.users
    asking = chat.ask(kind, user, needs_answer=kind in WHOLE_BUT_ODD)
    await _is_told(chat, f"a model that {kind}", asking)
    await _is_told(chat, "/usage", chat.command(user, "/usage"))
    # It may be refused, if the model's figures have used up the day's tokens.
    await _is_told(chat, "the next question", chat.ask("text", user, needs_answer=False))


async def raise_in(handler, world, rng):
    chat, doom = world.newcomer(), f"{DOOMED} {handler}"
    (user,) = chat.users
    question = chat.token(chat.note(f"doomed {handler}", user, needs_answer=False))
    (switch := armed(world.stage.fleet.folder, handler)).touch()
    try:
        match handler:
            case "job":
                await asyncio.sleep(JOBS_FAIL_S)
            case "command":
                await _is_told(chat, doom, chat.command(user, f"{rng.choice(COMMANDS)} {doom}"))
            case "download":
                await _is_told(chat, doom, chat.say(user, question, File(doom, "text/plain", b"a")))
            case "reply":  # It cannot be sent, so only the next answer shows that the chat lives.
                await chat.say(user, question)
            case _:
                await _is_told(chat, doom, chat.say(user, f"{doom} {question}"))
        if handler != "reply":
            switch.unlink()
        await chat.ask("text", user)
        await chat.until_answered()
    finally:
        switch.unlink(missing_ok=True)


async def outspend_the_cap(world, rng):
    """One user asks for twice the day's tokens, in many topics at once."""
    telegram, user = world.platforms["telegram"], f"Spender{len(world.chats)}"
    group = telegram.group()
    topics = [
        world.add_chat(telegram, telegram.thread(group), [user], is_group=True, is_thread=True)
        for _ in range(TOPICS)
    ]
    for number in range(2 * USER_CAP // COSTLY_CALL):
        await topics[number % TOPICS].ask("costly", user, needs_answer=False)
    await topics[0].until("a costly answer", lambda: any(topic.answered() for topic in topics))


HANDLERS = ("command", "turn", "tool", "context", "download", "reply", "job")
GROUPS = {
    "odd answers": {f"model {kind}": partial(odd_answer, kind) for kind in ODD_ANSWERS},
    "exceptions": {f"exception in a {name}": partial(raise_in, name) for name in HANDLERS},
    "caps": {"one user outspends the cap": outspend_the_cap},
}
