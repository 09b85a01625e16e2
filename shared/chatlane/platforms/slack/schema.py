"""The fields of Slack's objects that the adapter reads."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from chatlane.platforms.decoding import decoded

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


class Block(Struct):
    """Any block or element. The fields that hold words have the same names in all of them."""

    type: str = ""
    block_id: str = ""
    text: "str | Block" = ""
    title: "str | Block" = ""
    elements: "list[Block]" = []
    fields: "list[Block]" = []
    rows: "list[list[Block | None]]" = []
    style: str | dict[str, Any] = ""
    """A list's kind, or which styles a text has."""
    indent: int = 0
    offset: int = 0
    value: Any = None
    url: str = ""
    alt_text: str = ""
    fallback: str = ""
    name: str = ""
    user_id: str = ""
    channel_id: str = ""
    usergroup_id: str = ""
    range: str = ""


class Field(Struct):
    title: str = ""
    value: str | int | float = ""


class Original(Struct):
    blocks: list[Block] = []


class SharedBlocks(Struct):
    message: Original


class Card(Struct):
    """An entry of `attachments`: a forward, a pasted table, an app's alert or a link's preview."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    from_url: str = ""
    author_id: str = ""
    author_name: str = ""
    pretext: str = ""
    title: str = ""
    text: str = ""
    fields: list[Field] = []
    blocks: list[Block] = []
    message_blocks: list[SharedBlocks] = []
    files: list[SharedFile] = []
    footer: str = ""
    fallback: str = ""

    @property
    def is_forward(self) -> bool:
        return self.is_share or self.is_msg_unfurl


class BotProfile(Struct):
    name: str = ""


class Edit(Struct):
    ts: str = ""


class Position(Struct):
    """Where a message stands in its conversation."""

    ts: Ts
    thread_ts: Ts | None = None

    @property
    def thread(self) -> str | None:
        """A thread's first message names itself, but stands outside it."""
        return self.thread_ts if self.thread_ts != self.ts else None


class Message(Position):
    channel: Id | None = None
    """Only in an event."""
    subtype: str | None = None
    user: Id | None = None
    bot_id: str | None = None
    bot_profile: BotProfile | None = None
    username: str = ""
    edited: Edit | None = None
    text: str = ""
    parent_user_id: str | None = None
    latest_reply: Ts | None = None
    files: list[SharedFile] = []
    attachments: list[Card] = []
    blocks: list[Block] = []


def message_of(raw: Any) -> Message | None:
    """Slack keeps adding kinds of blocks. One that cannot be read costs only the formatting."""
    if (message := decoded(raw, Message)) or not isinstance(raw, dict):
        return message
    return decoded(raw | {"blocks": [], "attachments": []}, Message)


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
    message: Position
    actions: Annotated[list[Action], Meta(min_length=1)]


class Identity(Struct):
    user_id: Id
    user: str
    team: str = ""
    team_id: str = ""
