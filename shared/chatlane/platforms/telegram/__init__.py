"""Telegram, through the Bot API."""

from typing import Any

from chatlane.adapter import AdapterState, BotAdapter
from chatlane.environment import Environment


def create(env: Environment, state: AdapterState) -> BotAdapter[Any] | None:
    if (token := env.secret("TELEGRAM_BOT_TOKEN")) is None:
        return None
    from chatlane.platforms.telegram.config import Config

    config = Config.read(env, token)
    from chatlane.platforms.telegram.adapter import TelegramAdapter

    return TelegramAdapter(config, state)
