"""Turns Discord's messages and interactions into the core's. Pure."""

import re

from chatlane.messages import Attachment, InboundMessage, Quote
from chatlane.platforms.discord.ids import Address, qualified, time_of
from chatlane.platforms.discord.schema import Content, Interaction, Message
from chatlane.platforms.files import attachment_of, without_videos
from chatlane.platforms.previews import read_press

SLASH_COMMAND, BUTTON = 2, 3
_SAID_BY_A_USER = (0, 19)  # a message, a reply
_TOKEN = re.compile(r"<@!?(?P<user>\d+)>|<a?(?P<emoji>:\w+:)\d+>|<(?P<command>/[\w -]+):\d+>")


def from_message(
    message: Message, address: Address, me: str, my_role: str | None
) -> InboundMessage | None:
    """None means nothing for the core."""
    author = message.author
    if author.bot or author.system or message.webhook_id or message.type not in _SAID_BY_A_USER:
        return None
    content, named = _without_mention(message.content, me, my_role)
    text = _text_of(message, content)
    original = message.referenced_message
    answers_bot = original is not None and original.author.id == me
    files = _files_of(message.body, message)
    if original and not answers_bot:
        files += _files_of(original.body, message)
    attachments, unreadable = without_videos(files)
    if message.body.sticker_items:
        unreadable = "a sticker"
    if not (text or attachments or unreadable or named):
        if not answers_bot:
            return None  # Without the Message Content intent, most group talk arrives empty.
        unreadable = "a reply that does not ping me"
    return InboundMessage(
        channel=address.channel,
        event_id=qualified(me, message.id),
        sender=qualified(author.id),
        sender_name=(message.member and message.member.nick) or author.name,
        message_id=message.id,
        sent_at=time_of(message.id),
        text=text,
        attachments=attachments,
        unreadable=unreadable,
        room=address.room,
        addressed=address.guild is None or named or answers_bot,
        quote=Quote(
            _text_of(original, original.content),
            original.author.name,
            answers_bot,
            qualified(original.author.id),
        )
        if original
        else None,
        forwarded_from="" if message.message_snapshots else None,  # Discord hides the author.
    )


def from_interaction(interaction: Interaction, me: str) -> InboundMessage | None:
    member, data = interaction.member, interaction.data
    user = member.user if member else interaction.user
    if user is None or interaction.type not in (SLASH_COMMAND, BUTTON):
        return None
    if interaction.type == BUTTON:
        text, turn = read_press(data.custom_id)
    else:
        text, turn = " ".join([f"/{data.name}", *(option.value for option in data.options)]), None
    address = Address(interaction.guild_id, interaction.channel_id)
    return InboundMessage(
        channel=address.channel,
        event_id=qualified(me, interaction.id),
        sender=qualified(user.id),
        sender_name=(member and member.nick) or user.name,
        sent_at=time_of(interaction.id),
        text=text,
        room=address.room,
        turn=turn,
    )


def _without_mention(text: str, me: str, my_role: str | None) -> tuple[str, bool]:
    """The first two branches step over code, where a mention addresses nobody."""
    if "<@" in text:
        role = f"|&{my_role}" if my_role else ""
        for match in re.finditer(rf"(?s)```.*?```|`[^`]*`|(<@(?:!?{me}{role})>[,:]? ?)", text):
            if match[1]:
                return (text[: match.start()] + text[match.end() :]).strip(), True
    return text, False


def _text_of(message: Message, content: str) -> str:
    body = message.body
    names = {user.id: f"@{user.name}" for user in body.mentions}

    def readable(token: re.Match[str]) -> str:
        return token["emoji"] or token["command"] or names.get(token["user"], token[0])

    lines = [_TOKEN.sub(readable, content if body is message else body.content)]
    for embed in body.embeds:
        if embed.type == "rich":  # Any other is the preview of a link.
            lines += (embed.title, embed.description)
    if poll := message.poll:
        answers = " / ".join(answer.poll_media.text for answer in poll.answers)
        lines.append(f"[Poll: {poll.question.text} {answers}]")
    return "\n".join(filter(None, lines))


def _files_of(body: Content, carrier: Message) -> list[Attachment]:
    """Links expire, so the reference names the message from which to get a fresh one."""
    return [
        attachment_of(
            f"{carrier.channel_id}/{carrier.id}/{file.id}",
            file.content_type,
            file.filename,
            file.size,
        )
        for file in body.attachments
    ]
