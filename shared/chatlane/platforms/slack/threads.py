"""Which of a thread's messages the model has yet to read. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from chatlane.platforms.slack.ids import position_of
from chatlane.platforms.slack.schema import Message

NOTICE_BLOCK = "chatlane-notice"
"""Marks what the core wrote, such as a refusal. The bot's other messages are answers."""
PREVIEW_BLOCK = "chatlane-preview"


class Background(NamedTuple):
    root: Message | None = None
    """The thread's first message, unless it is the conversation's first turn."""
    replies: Sequence[Message] = ()
    is_partial: bool = False
    """Slack did not hand all of the thread over."""

    @property
    def messages(self) -> list[Message]:
        return [self.root, *self.replies] if self.root else list(self.replies)


def addresses_bot(message: Message, conversation: str, me: str) -> bool:
    return conversation.startswith("D") or f"<@{me}" in message.text or message.parent_user_id == me


def background_of(
    question: Message, conversation: str, thread: Sequence[Message], me: str, *, is_partial: bool
) -> Background:
    """Whatever came before an answered question went to the model with that question."""
    earlier = [m for m in thread if position_of(m.ts) < position_of(question.ts)]
    read = asked = 0
    for count, message in enumerate(earlier, 1):
        if message.user == me and count > 1:
            blocks = {block.block_id for block in message.blocks}
            read = read if blocks & {NOTICE_BLOCK, PREVIEW_BLOCK} else asked
        elif message.bot_id is None and addresses_bot(message, conversation, me):
            asked = count

    def is_turn(message: Message) -> bool:
        is_prompt = message.bot_id is None and addresses_bot(message, conversation, me)
        return is_prompt or message.user == me

    root = earlier[0] if earlier and earlier[0].thread is None else None
    if root and root.bot_id is None and f"<@{me}" in root.text and not conversation.startswith("D"):
        root = None
    replies = [message for message in earlier[read:] if message.thread and not is_turn(message)]
    return Background(root, replies, is_partial)
