"""What is stored for a reminder, and what is read back."""

import msgspec
from msgspec import Struct, field

from chatlane.broker.admission import Role
from chatlane.messages import Record
from chatlane.settings import Settings
from chatlane.store.reminders.repeats import Repeat


class Reminder(Record, frozen=True, kw_only=True):
    text: str
    channel: str
    is_prompt: bool = False
    """The model answers `text` when it is due."""
    repeat: Repeat | None = None
    user_name: str = ""
    room: str | None = None
    parent: str | None = None
    message_id: str | None = None
    """In a group, the request. Replying to it notifies the user."""


class Scheduled(Struct, frozen=True):
    id: str
    due: int
    user: str
    json: str
    zone: str | None = None
    """The user's, as it is now."""

    def read(self) -> Reminder:
        return msgspec.json.decode(self.json, type=Reminder)


class Found(Struct, frozen=True):
    now: int
    """Redis's clock, in milliseconds."""
    reminders: list[Scheduled] = field(default_factory=list)


def prompt_roles(settings: Settings) -> tuple[Role, ...]:
    """Who may schedule a prompt, which spends tokens with nobody watching."""
    return ("owner",) if settings.access == "open" else ("owner", "member")
