"""People, their chats, and what the bot has shown in them."""

import uuid
from dataclasses import dataclass, field, replace

from tests.waiting import eventually


@dataclass
class Seen:
    text: str
    timestamp: int
    styled: list = field(default_factory=list)  # (style, the text that it covers)
    quote: tuple | None = None  # (author, timestamp)
    files: list = field(default_factory=list)  # (name, type, bytes)
    params: dict = field(default_factory=dict)


@dataclass(eq=False)
class Chat:
    members: list = field(default_factory=list, repr=False)
    group_id: str | None = None
    has_bot: bool = True
    is_known: bool = False  # whether the daemon has heard of this group
    messages: list = field(default_factory=list)
    typing: list = field(default_factory=list)  # True for each start, False for each stop

    @property
    def texts(self):
        return [seen.text for seen in self.messages]


@dataclass
class Account:
    name: str
    number: str | None = None  # None while it is hidden
    uuid: str = field(default_factory=lambda: str(uuid.uuid4()))
    result: dict = field(default_factory=lambda: {"type": "SUCCESS"})  # of sending to it


@dataclass
class Person:
    """A user in one chat."""

    signal: object
    account: Account
    chat: Chat

    @property
    def id(self):
        return f"signal:{self.account.uuid}"

    def inside(self, chat):
        return replace(self, chat=chat)

    def says(self, *pieces, quote=None, files=(), **fields):
        """A piece is text, or an `Account` to mention. Gives the envelope.

        `quote` is a `Seen` or an envelope; a file is (name, type, bytes).
        """
        text, mentions = "", []
        for piece in pieces:
            if isinstance(piece, Account):
                place = {"start": len(text.encode("utf-16-le")) // 2, "length": 1}
                address = {"number": piece.number, "uuid": piece.uuid}
                mentions.append({"name": piece.number or piece.uuid, **address, **place})
            text += "\ufffc" if isinstance(piece, Account) else piece
        optional = {
            "mentions": mentions,
            "quote": quote and self._quote(quote),
            "attachments": [self.signal.add_file(*file) for file in files],
            "groupInfo": self.chat.group_id and self._group("DELIVER"),
        }
        if len(text.encode()) > 2000:  # The daemon puts it back in the body, and lists it still.
            long_text = self.signal.add_file(None, "text/x-signal-plain", text.encode())
            optional["attachments"].append(long_text)
        data = {"message": text or None, "expiresInSeconds": 0, "viewOnce": False}
        return self.sends(dataMessage=data | {k: v for k, v in optional.items() if v} | fields)

    def edits(self, envelope, text):
        group = {"groupInfo": self._group("DELIVER")} if self.chat.group_id else {}
        edit = {"targetSentTimestamp": envelope["timestamp"]}
        return self.sends(editMessage=edit | {"dataMessage": {"message": text, **group}})

    def adds_bot(self):
        """Any change to a group looks like this."""
        return self.says(groupInfo=self._group("UPDATE"))

    def sends(self, **content):
        account, timestamp = self.account, self.signal.now()
        envelope = {
            "source": account.number or account.uuid,
            "sourceNumber": account.number,
            "sourceUuid": account.uuid,
            "sourceName": account.name,
            "sourceDevice": 1,
            "timestamp": timestamp,
            "serverReceivedTimestamp": timestamp,
            **{kind: {"timestamp": timestamp, **body} for kind, body in content.items()},
        }
        self.signal.push({"envelope": envelope})
        return envelope

    async def replies(self, count, timeout=30):
        """Every text from the bot so far, once there are at least `count`."""
        await eventually(lambda: len(self.chat.messages) >= count, timeout)
        return self.chat.texts

    async def sees(self, fragment, timeout=30):
        messages = self.chat.messages
        return await eventually(
            lambda: next((m for m in messages if fragment in m.text), None), timeout
        )

    def _group(self, kind):
        self.chat.is_known |= bool(self.signal.streams)
        return {"groupId": self.chat.group_id, "groupName": "Team", "revision": 1, "type": kind}

    def _quote(self, original):
        if isinstance(original, Seen):
            number, author = self.signal.me.number, self.signal.me.uuid
            data = {"timestamp": original.timestamp, "message": original.text}
        else:
            number, author = original["sourceNumber"], original["sourceUuid"]
            data = original["dataMessage"]
        quote = {"author": number or author, "authorNumber": number, "authorUuid": author}
        files = [
            {"contentType": file["contentType"], "filename": file["filename"]}
            for file in data.get("attachments", ())
        ]
        quote |= {"id": data["timestamp"], "text": data["message"], "attachments": files}
        return quote | ({"mentions": data["mentions"]} if "mentions" in data else {})
