from chatlane.testing import Conformance
from tests.fakes.telegram.harness import TelegramHarness


class TestTelegram(Conformance):
    harness = TelegramHarness
