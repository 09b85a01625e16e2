from chatlane.testing import Conformance
from chatlane.testing.checks.connection import ConnectionChecks
from tests.signal_platform.harness import SignalHarness


class TestSignal(Conformance):
    harness = SignalHarness


class ForgetfulDaemon(SignalHarness):
    """signal-cli before 0.14.9."""

    features = SignalHarness.features - {"replay"}
    remembers = False


class TestSignalWithoutReplay(ConnectionChecks):
    harness = ForgetfulDaemon
