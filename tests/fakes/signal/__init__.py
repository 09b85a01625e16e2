"""signal-cli's HTTP daemon on loopback, with the Signal service behind it.

async with FakeSignal() as signal:  # give signal.env to the bot
    ada = signal.user("Ada")
    ada.says("Hello")
    assert await ada.replies(1) == ["Hello, Ada."]

    team = signal.group(ada)
    ada.inside(team).says(signal.me, " hello")
"""

from tests.fakes.signal.chats import Chat, Person, Seen
from tests.fakes.signal.methods import RpcError
from tests.fakes.signal.server import FakeSignal

__all__ = ["Chat", "FakeSignal", "Person", "RpcError", "Seen"]
