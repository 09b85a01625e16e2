from chatlane.testing import Conformance
from tests.fakes.slack import FakeSlack


class TestSlack(Conformance):
    harness = FakeSlack
