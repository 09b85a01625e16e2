"""A Bot API server on loopback that refuses what Telegram refuses.

async with FakeTelegram() as telegram:  # give telegram.env to the bot
    ada = telegram.user("Ada", id=42)
    telegram.fail("sendMessage", Fault.flood(3), chat=ada.chat)
    ada.says("Hello")
    assert await ada.replies(1) == ["Hello, Ada."]

    team = telegram.group("Team", bot_is_admin=True)
    ada.inside(team, topic=7).says(f"@{telegram.username} hello")
"""

from tests.fakes.telegram.chats import Chat, Seen
from tests.fakes.telegram.faults import Fault
from tests.fakes.telegram.people import Person
from tests.fakes.telegram.server import Call, FakeTelegram

__all__ = ["Call", "Chat", "FakeTelegram", "Fault", "Person", "Seen"]
