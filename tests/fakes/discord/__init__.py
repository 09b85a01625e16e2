"""Discord on loopback: its REST API, its gateway and the people who use it."""

from tests.fakes.discord.rest import problem
from tests.fakes.discord.server import FakeDiscord

__all__ = ["FakeDiscord", "problem"]
