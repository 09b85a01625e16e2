"""/new: erases a chat's conversation, including what turns in flight would add to it."""

from chatlane.db.database import Database
from chatlane.db.scripts import Args, Json, Script
from chatlane.extension import Command, CommandContext, Feature
from chatlane.messages import InboundMessage, Reply


class StartAnew(Args, frozen=True):
    channel: str
    event: str
    user: str
    anchor: bool
    reply: Json[Reply]


START_ANEW = Script(__file__, "start_anew", StartAnew, bool)


async def start_anew(database: Database, request: InboundMessage, confirmation: str) -> None:
    reply = Json(Reply(confirmation, reply_to=request.message_id))
    await database.call(
        START_ANEW,
        StartAnew(request.channel, request.event_id, request.sender, request.is_group, reply),
    )


async def new(context: CommandContext) -> None:
    confirmation = "Started a new conversation. The earlier one is erased."
    await start_anew(context.database, context.message, confirmation)


FEATURE = Feature("new", commands=[Command("new", "Start a new conversation", new, everyday=True)])
