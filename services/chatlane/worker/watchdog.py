"""Hangs up on a model that has gone quiet, while the turn still has time for another try."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from chatlane.worker.models.base import Draft, ModelGlitchError, ModelOutageError

STALL_S = 120
"""Long, since a slow local server sends nothing while its model writes a tool call."""
CHECKS_PER_STALL = 4


@asynccontextmanager
async def watch(
    model: str, draft: Callable[[], Draft], share_s: float | None
) -> AsyncIterator[None]:
    """`share_s` is the model's share of the turn, or None if no other model waits behind it.

    The model has its share to begin the answer, and may then pause for a quarter of that.
    """
    loop = asyncio.get_running_loop()
    stall_s = min(STALL_S, share_s / 4) if share_s else STALL_S
    started = progressed = loop.time()
    progress = 0
    timer: asyncio.TimerHandle

    def check() -> None:
        nonlocal progress, progressed, timer
        now, written = loop.time(), draft()
        if (so_far := len(written.utf8) + written.hidden_chars) != progress:
            progress, progressed = so_far, now
        has_stalled = written.utf8 and now - progressed >= stall_s
        if has_stalled or (share_s and not written.utf8 and now - started >= share_s):
            patience.reschedule(0)
        else:
            timer = loop.call_later(stall_s / CHECKS_PER_STALL, check)

    try:
        async with asyncio.timeout(None) as patience:
            timer = loop.call_later(stall_s / CHECKS_PER_STALL, check)
            try:
                yield
            finally:
                timer.cancel()
    except TimeoutError:
        if draft().utf8:
            raise ModelGlitchError(f"{model} stalled for {stall_s:g} s in its answer.") from None
        reason = f"{model} wrote nothing for {share_s:g} s."
        raise ModelOutageError(reason, retry_after=share_s, status=408) from None
