"""The adapter contract, one file per side of it."""

from chatlane.testing.checks.connection import ConnectionChecks
from chatlane.testing.checks.failures import FailureChecks
from chatlane.testing.checks.incoming import IncomingChecks
from chatlane.testing.checks.outgoing import OutgoingChecks


class Conformance(ConnectionChecks, IncomingChecks, OutgoingChecks, FailureChecks):
    """Subclass it under a name that starts with `Test`, and set `harness`."""
