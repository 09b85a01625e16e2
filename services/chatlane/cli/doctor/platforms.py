"""Whether each platform accepts its credentials."""

import asyncio
from collections.abc import AsyncIterator

from chatlane.adapter import Checkups, Finding, configured_adapters
from chatlane.environment import Environment
from chatlane.errors import SetupError

TIMEOUT_S = 20


class NoState:
    """A check-up must neither need Redis nor change what a running bot has noted."""

    async def get(self, name: str) -> str | None:
        return None

    async def set(self, name: str, value: str | None, *, keep_s: int | None = None) -> None:
        pass


async def check_platforms(env: Environment) -> AsyncIterator[Finding]:
    errors: list[SetupError] = []
    adapters = configured_adapters(env, lambda platform: NoState(), errors)
    for problem in errors:
        yield Finding("failure", str(problem))
    if not (adapters or errors):
        yield Finding("warning", "None is set up. Set TELEGRAM_BOT_TOKEN, or use `chatlane chat`.")
    for adapter in adapters:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await adapter.start()
                more = await adapter.check_up() if isinstance(adapter, Checkups) else ()
            findings = [Finding("ok", adapter.status_text()), *more]
        except SetupError as error:
            findings = [Finding("failure", str(error))]
        except Exception as error:
            cause = str(error).rstrip(".") or f"no answer within {TIMEOUT_S} s"
            cure = f"Check the network, and any {adapter.platform.upper()}_*URL setting."
            findings = [Finding("failure", f"{adapter.platform}: {cause}. {cure}")]
        finally:
            await adapter.close()
        for finding in findings:
            yield finding
