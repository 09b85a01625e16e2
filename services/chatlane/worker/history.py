"""The past turns that a plan asks for."""

from chatlane.db.database import Database
from chatlane.features.history.turns import PastTurn, decode_turns, last_turns
from chatlane.features.media import load_file
from chatlane.pipeline.inbox import CLAIMED_HISTORY_TURNS
from chatlane.worker.models.base import AssistantMessage, Image, Message, UserMessage
from chatlane.worker.state import Turn

IMAGE_GONE = "[An image is no longer shown]"
TURNS_WITH_IMAGES = 3
"""Follow-up questions about a picture come soon, and each image costs over 1,000 tokens."""


async def past_messages(current: Turn, count: int) -> list[list[Message]]:
    database, lease = current.database, current.lease
    if count > len(lease.history) == CLAIMED_HISTORY_TURNS:
        turns = await last_turns(database, lease.channel, count)
    else:
        turns = decode_turns(lease.history[-count:])
    first_with_images = len(turns) - TURNS_WITH_IMAGES
    return [
        [
            await _question(database, turn, with_images=position >= first_with_images),
            AssistantMessage(turn.answer),
        ]
        for position, turn in enumerate(turns)
    ]


def turn_before(current: Turn) -> str:
    return "".join(f"{t.question}\n{t.answer}" for t in decode_turns(current.lease.history[-1:]))


async def _question(database: Database, turn: PastTurn, *, with_images: bool) -> UserMessage:
    images = []
    for name, mime in turn.images if with_images else ():
        if isinstance(data := await load_file(database, name), bytes):
            images.append(Image(mime, data))
    gone = f"\n{IMAGE_GONE}" if len(images) < len(turn.images) else ""
    return UserMessage(turn.quoted + turn.question + gone, tuple(images))
