"""Chats, and what the bot has shown in them."""

import itertools
import time
from dataclasses import dataclass, field

from tests.fakes.telegram.formatting import covered, detected_entities
from tests.fakes.telegram.waiting import PATIENCE_S, Changes


@dataclass
class Seen:
    """One thing that the bot showed."""

    kind: str  # "message", "photo", "document", "edit", "draft" or "typing"
    params: dict
    text: str = ""
    entities: list = field(default_factory=list)
    topic: int | None = None
    reply_to: int | None = None
    buttons: dict = field(default_factory=dict)  # label: callback data
    file_name: str = ""
    data: bytes = b""
    message: dict | None = None  # as the Bot API describes it; None for drafts and typing
    at: float = field(default_factory=time.monotonic)

    def styled(self, kind):
        """The stretches of text that have this entity type."""
        return [covered(self.text, e) for e in self.entities if e["type"] == kind]

    @property
    def pings(self):
        """The mentions that would notify somebody."""
        found = detected_entities(self.text, self.entities) + self.entities
        return [
            covered(self.text, e)
            for e in found
            if e["type"] in ("mention", "text_mention") or e.get("url", "").startswith("tg://user")
        ]


class Chat:
    def __init__(self, id, type, title, *, bot_is_admin=False):
        self.id, self.type, self.title = id, type, title
        self.bot_is_admin = bot_is_admin
        self.forbidden = None  # the text of the 403 that sends get, such as "bot was kicked"
        self.topics = set()
        self.seen = []  # everything, in order
        self.messages = []  # what stays in the chat: no drafts, typing or edits
        self.history = {}  # the messages of both sides, by id
        self.changes = Changes()
        self.message_ids = itertools.count(1)

    @property
    def texts(self):
        return [seen.text for seen in self.messages]

    @property
    def drafts(self):
        return [seen for seen in self.seen if seen.kind == "draft"]

    @property
    def typing(self):
        return [seen for seen in self.seen if seen.kind == "typing"]

    async def until(self, condition, timeout=PATIENCE_S):
        """Wait for `condition()`, checked whenever the bot shows something here."""
        try:
            return await self.changes.until(condition, timeout)
        except TimeoutError:
            raise TimeoutError(f"After {timeout} s, {self.title} shows {self.texts}") from None

    async def replies(self, count, timeout=PATIENCE_S):
        """Every text from the bot so far, once there are at least `count`."""
        await self.until(lambda: len(self.messages) >= count, timeout)
        return self.texts

    async def sees(self, fragment, timeout=PATIENCE_S):
        """The first message from the bot that contains `fragment`."""
        return await self.until(
            lambda: next((m for m in self.messages if fragment in m.text), None), timeout
        )

    def describe(self):
        name = "first_name" if self.type == "private" else "title"
        return {"id": self.id, "type": self.type, name: self.title}

    def post(self, author, topic=None, **fields):
        """Add a message to the history. Fields that are None or empty are left out."""
        message = {
            "message_id": next(self.message_ids),
            "date": int(time.time()),
            "chat": self.describe(),
            "from": author,
        }
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        message |= {name: value for name, value in fields.items() if value}
        self.history[message["message_id"]] = message
        return message

    def show(self, seen):
        self.seen.append(seen)
        if seen.message:
            self.messages.append(seen)
        self.changes.notify()
