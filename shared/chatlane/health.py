"""Knows whether this process's loops are still turning, and what they keep failing at."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

TROUBLE_LASTS_S = 40.0
"""A try that has run this long without failing has worked: every time limit on one is shorter."""


class Pulse:
    def __init__(self, name: str, stalled_after_s: float) -> None:
        self.name = name
        self._stalled_after_s = stalled_after_s
        self.beat()

    def beat(self) -> None:
        self._last = time.monotonic()

    @property
    def stalled(self) -> bool:
        return time.monotonic() - self._last > self._stalled_after_s


_pulses: set[Pulse] = set()


@contextmanager
def watched(name: str, stalled_after_s: float) -> Iterator[Pulse]:
    pulse = Pulse(name, stalled_after_s)
    _pulses.add(pulse)
    try:
        yield pulse
    finally:
        _pulses.discard(pulse)


def stalled_loops() -> list[str]:
    return sorted(pulse.name for pulse in _pulses if pulse.stalled)


class Trouble:
    """Why a loop that tries again and again is failing. One failure alone is no trouble."""

    def __init__(self) -> None:
        self._reason = ""
        self._until = 0.0

    def note(self, reason: str, wait_s: float, *, is_certain: bool = False) -> None:
        """`wait_s` is the pause before the next try."""
        self._reason = reason if is_certain or time.monotonic() < self._until else ""
        self._until = time.monotonic() + wait_s + TROUBLE_LASTS_S

    def describe(self) -> str:
        return self._reason if time.monotonic() < self._until else ""


receiving: ContextVar[Trouble | None] = ContextVar("receiving", default=None)
"""Set for the tasks that receive from one platform."""
