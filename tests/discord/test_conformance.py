from chatlane.testing import Conformance
from tests.fakes.discord import FakeDiscord


class TestDiscord(Conformance):
    harness = FakeDiscord
