"""The fields of Slack's objects that the adapter reads."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Id = Annotated[str, Meta(pattern=r"\A[A-Z0-9]+\Z")]
Ts = Annotated[str, Meta(pattern=r"\A[0-9]{1,12}\.[0-9]{6}\Z")]


class Envelope(Struct):
    type: str
    envelope_id: str = ""
    payload: dict[str, Any] = {}


class SharedFile(Struct):
    id: Id
    name: str | None = None
    mimetype: str = ""
    subtype: str = ""
    size: int | None = None
    url_private_download: str = ""


class Share(Struct):
    """An entry of `attachments`: a forwarded message, or the preview of a link."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    text: str = ""
    author_id: str = ""
    author_name: str = ""


class Block(Struct):
    block_id: str = ""


class Message(Struct):
    ts: Ts
    channel: Id | None = None
    """Only in an event."""
    subtype: str | None = None
    user: Id | None = None
    bot_id: str | None = None
    text: str = ""
    thread_ts: Ts | None = None
    parent_user_id: str | None = None
    latest_reply: Ts | None = None
    files: list[SharedFile] = []
    attachments: list[Share] = []
    blocks: list[Block] = []

    @property
    def thread(self) -> str | None:
        """A thread's first message names itself, but stands outside it."""
        return self.thread_ts if self.thread_ts != self.ts else None


class MemberJoined(Struct):
    user: Id
    channel: Id
    event_ts: str
    inviter: str = ""


class SlashCommand(Struct):
    channel_id: Id
    user_id: Id
    trigger_id: str
    user_name: str = ""
    text: str = ""


class Named(Struct):
    id: Id
    name: str = ""


class Action(Struct):
    action_ts: str
    value: str


class Press(Struct):
    user: Named
    channel: Named
    message: Message
    actions: Annotated[list[Action], Meta(min_length=1)]


class Identity(Struct):
    user_id: Id
    user: str
    team: str = ""
