"""A conformance suite for adapters. It needs pytest and pytest-asyncio, and no Redis.

Write a `Harness` over a loopback server of your own, then name it in a test class:

    class TestMyPlatform(Conformance):
        harness = MyHarness
"""

import pytest

pytest.register_assert_rewrite("chatlane.testing.checks", "chatlane.testing.bench")

from chatlane.testing.checks import Conformance  # noqa: E402
from chatlane.testing.core import MemoryIntake, MemoryState, receiving  # noqa: E402
from chatlane.testing.harness import (  # noqa: E402
    RETRY_AFTER_S,
    Failure,
    Feature,
    Harness,
    Post,
    Shown,
)
from chatlane.testing.loopback import LoopbackServer  # noqa: E402

__all__ = [
    "RETRY_AFTER_S",
    "Conformance",
    "Failure",
    "Feature",
    "Harness",
    "LoopbackServer",
    "MemoryIntake",
    "MemoryState",
    "Post",
    "Shown",
    "receiving",
]
