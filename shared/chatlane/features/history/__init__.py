"""A chat's conversation: its past turns, their summary, and the plan of the last one."""

from chatlane.chats import chat_status
from chatlane.db.keys import NOT_PERSONAL, Key, erase_in_each_chat, expire_in_batches
from chatlane.extension import Command, CommandContext, Feature
from chatlane.features.history.summaries import SUMMARY


async def show_context(context: CommandContext) -> str:
    chat = await chat_status(context.database, context.message.channel)
    return chat.plan or "Nothing has been planned in this conversation yet."


FEATURE = Feature(
    "history",
    keys=[
        Key(
            "history:<channel>",
            "list",
            "past turns",
            "CHATLANE_HISTORY_DAYS",
            erase=erase_in_each_chat(__file__, "erase"),
            expire=expire_in_batches(__file__, "expire"),
        ),
        Key(
            "histories", "zset", "channels, by oldest turn", "with the history", erase=NOT_PERSONAL
        ),
        Key("summaries", "zset", "channels that need one", "until summarised", erase=NOT_PERSONAL),
    ],
    commands=[
        Command(
            "context", "Show what the last prompt held, and why", show_context, operators_only=True
        )
    ],
    context=[SUMMARY],
)
