"""Whether the bot file loads, and the models and MCP servers answer."""

import asyncio
from collections.abc import AsyncIterator

from chatlane.adapter import Finding
from chatlane.botfile import load_bot
from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.settings import Settings
from chatlane.worker.failover import SMALLEST_REQUEST
from chatlane.worker.models import create_models
from chatlane.worker.models.base import Draft, Model, ModelError
from chatlane.worker.reading import Reader
from chatlane.worker.tools.mcp import check_server

MODEL_TIMEOUT_S = 120


async def check_bot(settings: Settings) -> AsyncIterator[Finding]:
    bot = load_bot(settings.bot_path)
    name = settings.bot or "The built-in assistant"
    yield Finding("ok", f"{name}: {len(bot.components)} components, {bot.baseline_tokens} tokens.")
    for warning in bot.warnings:
        yield Finding("warning", warning)


async def check_models(env: Environment, settings: Settings) -> AsyncIterator[Finding]:
    for model in create_models(env, settings):
        try:
            yield await _try_out(model)
        finally:
            await model.close()
    await Reader(env, settings).close()


async def _try_out(model: Model) -> Finding:
    if model.name == "echo":
        return Finding("warning", "echo only repeats messages. Set CHATLANE_MODEL to a model.")
    try:
        async with asyncio.timeout(MODEL_TIMEOUT_S):
            await model.ask(SMALLEST_REQUEST, Draft(100))
    except ModelError as error:
        return Finding("failure", f"{error} (from CHATLANE_MODEL)")
    except TimeoutError:
        return Finding(
            "failure",
            f"{model.name} gave no answer within {MODEL_TIMEOUT_S} s. "
            "Check its server, or change CHATLANE_MODEL.",
        )
    return Finding("ok", f"{model.name} answers.")


async def check_mcp(env: Environment, settings: Settings) -> AsyncIterator[Finding]:
    try:
        servers = load_bot(settings.bot_path).mcp
    except SetupError:
        raise SetupError("Not checked, since the bot file in CHATLANE_BOT does not load.") from None
    if not servers:
        yield Finding("ok", "The bot file names no server.")
    for name, server in servers.items():
        try:
            yield Finding("ok", f"{name} offers {await check_server(name, server, env)} tools.")
        except SetupError as error:
            yield Finding("failure", str(error))
