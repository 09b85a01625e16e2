"""The web: a chat page, and an HTTP API in OpenAI's shape."""

from typing import Any

from chatlane.adapter import AdapterState, BotAdapter
from chatlane.environment import Environment


def create(env: Environment, state: AdapterState) -> BotAdapter[Any] | None:
    key = env.secret("WEB_API_KEY")
    if key is None and env.get("WEB_PORT") is None:
        return None
    from chatlane.platforms.web.adapter import WebAdapter
    from chatlane.platforms.web.config import Config

    return WebAdapter(Config.read(env, key), state)
