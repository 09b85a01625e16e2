"""What people do in a chat. An act returns when the chat is free for the next."""

import io
import re
import time
from functools import partial

from PIL import Image

from chatlane.messages import File
from chatlane.testing import Post
from tests.campaign.chats import GaveUpError
from tests.campaign.checker import ALBUM_SIZE
from tests.campaign.records import Erasure
from tests.campaign.words import ATTACHED, ERRAND, NOTE, REMARK
from tests.reading.samples import OGG

REDELIVERED_SHARE = 0.02


async def write(world, chat, rng):
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        user = rng.choice(chat.users)
        message = await chat.say(user, chat.token(chat.note("text", user)))
        if rng.random() < REDELIVERED_SHARE:
            await chat.harness.redeliver(chat.place, message)


async def remark(world, chat, rng):
    user = rng.choice(chat.users)
    number = chat.note("remark", user, needs_answer=False)
    await chat.harness.say(chat.place, Post(chat.token(number, REMARK), user))


async def send_file(world, chat, rng):
    number = chat.note("file", user := rng.choice(chat.users))
    file = File("notes.txt", "text/plain", chat.token(number, ATTACHED).encode())
    await chat.say(user, chat.token(number), file)


async def send_album(world, chat, rng):
    number = chat.note("album", user := rng.choice(chat.users))
    await chat.send_album(user, chat.token(number), [_picture(rng) for _ in range(ALBUM_SIZE)])


async def speak(world, chat, rng):
    """The fake transcriber reads the words from the end of the recording."""
    number = chat.note("voice", user := rng.choice(chat.users))
    await chat.say(user, "", File("voice.ogg", "audio/ogg", OGG + chat.token(number).encode()))


async def approve_tool(world, chat, rng):
    user, number, request = await _ask_for_tool(chat, rng)
    question = chat.ledger.questions[number]
    question.approved = not world.tool_runs()[chat.token(number, NOTE)]
    question.needs_answer = True

    async def approve():
        for _ in range(rng.choice((1, 1, 2))):
            await _decide(chat, request, "Approve", user)

    await chat.insist(f"the approval of {number}", approve, lambda: number in chat.answered())


async def deny_tool(world, chat, rng):
    """In a group, somebody else tries to approve it first."""
    user, number, request = await _ask_for_tool(chat, rng)
    for other in sorted(set(chat.users) - {user})[:1]:
        await _decide(chat, request, "Approve", other)
    denials = len(chat.matching("did not run"))
    await chat.insist(
        f"the denial of {number}",
        partial(_decide, chat, request, "Deny", user),
        lambda: len(chat.matching("did not run")) > denials,
    )


async def set_reminder(world, chat, rng):
    number = await chat.ask("reminder", rng.choice(chat.users))
    await chat.until_answered()
    if chat.ledger.questions[number].reminder_set:
        errand = rf"{chat.token(number, ERRAND)}\b"
        await chat.until(f"the reminder of {number}", lambda: chat.matching(errand))


async def stop(world, chat, rng):
    await chat.until_answered()
    number = await chat.ask("endless", user := rng.choice(chat.users), needs_answer=False)
    reached = world.assistant.reached
    await chat.until(f"the start of {number}", lambda: (chat.ledger.chat, number) in reached)
    if chat.ledger.in_order:  # Elsewhere /stop may be sent twice, and stop this one too.
        await chat.ask("text", user)
    await chat.run_command(user, "/stop", "^Stopped")


async def start_anew(world, chat, rng):
    await chat.until_answered()
    everything = range(len(chat.ledger.questions))
    await _erase(chat, rng.choice(chat.users), "/new", "new conversation", everything)


async def forget(world, chat, rng):
    """Where order is kept, it comes in the middle of the talk: only the user's own turns go."""
    user = rng.choice(chat.users)
    await (write(world, chat, rng) if chat.ledger.in_order else chat.until_answered())
    questions, answered = chat.ledger.questions, chat.answered()
    own = [number for number, question in enumerate(questions) if question.user == user]
    for number in set(own) - answered:
        questions[number].needs_answer = False
    await _erase(chat, user, "/forget confirm", "^Erased", own)


async def _erase(chat, user, command, response, numbers):
    await chat.run_command(user, command, response)
    erasure = Erasure(command.split()[0], frozenset(numbers), time.monotonic())
    chat.ledger.erasures.append(erasure)


async def _ask_for_tool(chat, rng):
    await chat.until_answered()
    number = await chat.ask("tool", user := rng.choice(chat.users), needs_answer=False)
    asking = rf"(?s){chat.token(number, NOTE)}\b.*/approve"
    await chat.until(
        f"the request for {number}", lambda: chat.matching(asking) or number in chat.answered()
    )
    if not (requests := chat.matching(asking)):
        raise GaveUpError  # The checker finds that the tool ran unasked.
    return user, number, requests[0]


async def _decide(chat, request, label, user):
    if request.buttons:
        await chat.harness.press(chat.place, request, label, user)
    else:
        approval = re.findall(r"/approve (\w+)", request.text)[-1]
        await chat.command(user, f"/{label.lower()} {approval}")


def _picture(rng):
    saved = io.BytesIO()
    Image.frombytes("RGB", (8, 8), rng.randbytes(192)).save(saved, "PNG")
    return saved.getvalue()


WEIGHTS = {
    write: 62,
    remark: 8,
    send_file: 4,
    send_album: 3,
    speak: 3,
    approve_tool: 5,
    deny_tool: 2,
    set_reminder: 3,
    stop: 4,
    start_anew: 3,
    forget: 3,
}


def possible_in(chat):
    impossible = set() if chat.is_group else {remark}
    if chat.platform == "slack" and chat.is_thread:
        # The bot reads a Slack thread from Slack, which keeps what the bot has erased.
        impossible |= {start_anew, forget}
    return [act for act in WEIGHTS if act not in impossible]
