"""Knows whether this process's loops are still turning."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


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
