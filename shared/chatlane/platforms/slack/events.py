"""Turns Slack's messages, commands and button presses into the core's. Pure."""

import re
from collections.abc import Mapping

from chatlane.messages import Attachment, InboundMessage, Quote
from chatlane.platforms.files import attachment_of, without_videos
from chatlane.platforms.previews import read_press
from chatlane.platforms.slack.ids import Address, qualified
from chatlane.platforms.slack.schema import Message, Press, SharedFile, SlashCommand

USER_MENTION = re.compile(r"<@([A-Z0-9]+)[|>]")
_SAID_BY_A_USER = (None, "file_share", "thread_broadcast", "me_message")
_SLACKBOT = "USLACKBOT"
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


def is_from_a_person(message: Message, me: str) -> bool:
    return (
        message.subtype in _SAID_BY_A_USER
        and message.bot_id is None
        and message.user not in (None, me, _SLACKBOT)
    )


def without_mention(text: str, me: str) -> tuple[str, bool]:
    rest, count = re.subn(rf"<@{me}(?:\|[^<>]*)?>[,:]?\s?", "", text, count=1)
    return rest.strip(), bool(count)


def readable(text: str, names: Mapping[str, str]) -> str:
    """What the user typed, from Slack's escaped form."""

    def spelled(token: re.Match[str]) -> str:
        target, label = token.groups()
        match target[:1]:
            case "@":
                return f"@{label or names.get(target[1:]) or target[1:]}"
            case "#":
                return f"#{label or target[1:]}"
            case "!":
                return label or f"@{target[1:]}"
        if label and not target.endswith((f"/{label}", f":{label}")) and label != target:
            return f"{label} ({target})"
        return label or target

    text = _TOKEN.sub(spelled, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def from_message(
    message: Message, conversation: str, me: str, names: Mapping[str, str], root: Message | None
) -> InboundMessage:
    """`root` is the first message of its thread, if the model should read that too."""
    assert message.user
    address = Address(conversation, message.thread)
    text, named = without_mention(message.text, me)
    addressed = address.is_direct or named or message.parent_user_id == me
    if addressed and not (address.is_direct or address.thread):
        address = Address(conversation, message.ts)  # The answer starts a thread.
    attachments, unreadable = without_videos(map(_attachment_of, message.files))
    if root and root.user != me:
        # Only pictures: a file that cannot be read would spoil every question in its thread.
        attachments += tuple(a for a in map(_attachment_of, root.files) if a.kind == "image")
    return InboundMessage(
        channel=address.channel,
        event_id=qualified(me, conversation, message.ts),
        sender=qualified(message.user),
        sender_name=names.get(message.user, ""),
        message_id=message.ts,
        sent_at=float(message.ts),
        text=readable(text, names),
        attachments=attachments,
        unreadable=unreadable,
        room=address.room,
        parent=Address(conversation).channel if address.thread else None,
        addressed=addressed,
        quote=_quote(message, me, names, root),
    )


def from_command(command: SlashCommand, me: str) -> InboundMessage:
    """`/chatlane stop all` reads `/stop all`."""
    address = Address(command.channel_id)
    return InboundMessage(
        channel=address.channel,
        event_id=qualified(me, "command", command.trigger_id),
        sender=qualified(command.user_id),
        sender_name=command.user_name,
        text="/" + (readable(command.text, {}).strip().removeprefix("/") or "help"),
        room=address.room,
    )


def from_press(press: Press, me: str) -> InboundMessage:
    address, action = Address(press.channel.id, press.message.thread), press.actions[0]
    text, turn = read_press(action.value)
    return InboundMessage(
        channel=address.channel,
        event_id=qualified(me, "button", press.user.id, action.action_ts),
        sender=qualified(press.user.id),
        sender_name=press.user.name,
        text=text,
        room=address.room,
        turn=turn,
    )


def _quote(
    message: Message, me: str, names: Mapping[str, str], root: Message | None
) -> Quote | None:
    def quote(text: str, author: str, user: str | None) -> Quote:
        return Quote(readable(text, names), author, user == me, qualified(user) if user else None)

    for share in message.attachments:
        if share.is_share or share.is_msg_unfurl:
            return quote(share.text, share.author_name, share.author_id)
    if root:
        return quote(root.text, names.get(root.user or "", ""), root.user)
    return None


def _attachment_of(file: SharedFile) -> Attachment:
    # A voice clip can be labelled as video.
    is_voice = file.subtype == "slack_audio"
    mime = file.mimetype.replace("video/", "audio/") if is_voice else file.mimetype
    return attachment_of(file.id, mime, file.name or "", file.size)
