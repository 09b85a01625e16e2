"""Discord: the gateway in, the REST API out."""

from typing import Any

from chatlane.adapter import AdapterState, BotAdapter
from chatlane.environment import Environment
from chatlane.platforms.extras import require_extra


def create(env: Environment, state: AdapterState) -> BotAdapter[Any] | None:
    if (token := env.secret("DISCORD_BOT_TOKEN")) is None:
        return None
    require_extra("discord", "discord", token.setting)
    from chatlane.platforms.discord.adapter import DiscordAdapter, Options

    return DiscordAdapter(env.read(Options, "DISCORD_"), token, state)
