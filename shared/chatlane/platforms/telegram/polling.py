"""Long polling. Asking for a later offset is what confirms an update."""

import asyncio
import importlib
from contextlib import aclosing
from typing import TYPE_CHECKING

import structlog

from chatlane import health
from chatlane.platforms.calls import CallError
from chatlane.platforms.telegram.api import Api
from chatlane.platforms.telegram.failures import Code
from chatlane.platforms.telegram.receiver import Receiver, never_giving_up, update_id_of

if TYPE_CHECKING:
    from chatlane.platforms.telegram.updates import Updates

POLL_S = 25
GRACE_S = 10.0
HEAD_START_S = 0.001

log = structlog.get_logger()


async def poll(api: Api, receiver: Receiver) -> None:
    # aiogram takes seconds to import, for which the process's other work would stand still.
    await asyncio.to_thread(importlib.import_module, f"{__package__}.updates")
    from chatlane.platforms.telegram.updates import Updates

    async with aclosing(Updates(api, POLL_S, POLL_S + GRACE_S)) as updates:
        await _keep_polling(api, updates, receiver)


async def _keep_polling(api: Api, updates: "Updates", receiver: Receiver) -> None:
    offset = None
    with health.watched("receive:telegram", stalled_after_s=4 * (POLL_S + GRACE_S)) as pulse:
        # An attempt lasts until a poll fails, since starting one costs a tenth of a poll.
        async for attempt in never_giving_up.copy():
            with attempt:
                while True:
                    offset = await _poll_once(api, updates, receiver, offset)
                    attempt.retry_state.attempt_number = 1  # The next wait is the shortest again.
                    pulse.beat()
                    # The turns that were just stored come before the poll that confirms them.
                    await asyncio.sleep(HEAD_START_S)


async def _poll_once(
    api: Api, updates: "Updates", receiver: Receiver, offset: int | None
) -> int | None:
    """Store one batch, and return the offset that confirms it."""
    try:
        batch = await updates.get(offset)
    except CallError as error:
        if error.code == Code.WEBHOOK_ACTIVE:
            log.warning("Removing the bot's webhook, as TELEGRAM_WEBHOOK_URL is not set")
            await api.call("deleteWebhook")
        raise
    if not batch:
        # All is confirmed. After an idle week ids restart at random, perhaps below the offset.
        return None
    await receiver.store(batch)
    for raw in reversed(batch):
        if (last := update_id_of(raw)) is not None:
            return last + 1
    raise CallError("unavailable", "a batch of updates had no update_id")
