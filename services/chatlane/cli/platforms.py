"""Starts the configured platforms, so that one's outage or bad token leaves the others running."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import structlog
import tenacity

from chatlane.adapter import BotAdapter, configured_adapters
from chatlane.cli.process import Process
from chatlane.errors import SetupError
from chatlane.features.adapter_state import StoredState

log = structlog.get_logger()

Adapter = BotAdapter[Any]


def find_adapters(process: Process) -> list[Adapter]:
    """A platform whose settings are wrong is left out, unless no other is set up."""
    errors: list[SetupError] = []
    adapters = configured_adapters(
        process.env, lambda platform: StoredState(lambda: process.database, platform), errors
    )
    if errors and not adapters:
        raise errors[0]
    for error in errors:
        log.error(str(error))
    return adapters


def require(adapters: list[Adapter]) -> list[Adapter]:
    if not adapters:
        raise SetupError(
            "No platform is set up. Set TELEGRAM_BOT_TOKEN to a token from @BotFather, "
            "or try `chatlane chat`."
        )
    return adapters


async def serve_platforms(
    process: Process, adapters: list[Adapter], serve: Callable[[Adapter], Awaitable[None]]
) -> None:
    """Start each adapter and `serve` it. Raises `SetupError` only when none is left."""
    left = len(adapters)

    async def one(adapter: Adapter) -> None:
        nonlocal left
        try:
            if await process.unless_stopped(_start(adapter)):
                log.info("Connected", platform=adapter.platform, status=adapter.status_text())
                await serve(adapter)
        except* SetupError as group:
            left -= 1
            if not left:
                raise
            log.error(str(group.exceptions[0]), platform=adapter.platform)
        finally:
            await adapter.close()

    async with asyncio.TaskGroup() as tasks:
        for adapter in adapters:
            tasks.create_task(one(adapter))


def _log_failure(attempt: tenacity.RetryCallState) -> None:
    error = attempt.outcome.exception() if attempt.outcome else None
    log.warning("Cannot connect yet", platform=attempt.args[0].platform, error=str(error))


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(Exception)
    & tenacity.retry_if_not_exception_type(SetupError),
    wait=tenacity.wait_exponential(multiplier=0.5, max=30),
    before_sleep=_log_failure,
)
async def _start(adapter: Adapter) -> None:
    await adapter.start()
