"""/new: erases a chat's conversation, including what turns in flight would add to it."""

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Json, Script
from chatlane.extension import Command, CommandContext, Feature
from chatlane.messages import InboundMessage, Reply

NOT_FOR_GUESTS = (
    "This conversation is the whole group's, so only an owner or a paired user can erase it. "
    "/forget erases your own part."
)


class StartAnew(Args, frozen=True, kw_only=True):
    channel: str
    event: str
    user: str
    room: str | None = None
    reply: Json[Reply]
    refusal: Json[Reply]


START_ANEW = Script(__file__, "start_anew", StartAnew, bool)


async def start_anew(database: Database, request: InboundMessage, confirmation: str) -> None:
    arguments = StartAnew(
        channel=request.channel,
        event=request.event_id,
        user=request.sender,
        room=request.room,
        reply=Json(Reply(confirmation, reply_to=request.message_id)),
        refusal=Json(Reply(NOT_FOR_GUESTS, reply_to=request.message_id)),
    )
    await database.call(START_ANEW, arguments)


async def new(context: CommandContext) -> None:
    confirmation = "Started a new conversation. The earlier one is erased."
    await start_anew(context.database, context.message, confirmation)


FEATURE = Feature("new", commands=[Command("new", "Start a new conversation", new, everyday=True)])
