"""Slack: Socket Mode in, the Web API out."""

from typing import Any

from chatlane.adapter import AdapterState, BotAdapter
from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.platforms.extras import require_extra


def create(env: Environment, state: AdapterState) -> BotAdapter[Any] | None:
    bot_token, app_token = env.secret("SLACK_BOT_TOKEN"), env.secret("SLACK_APP_TOKEN")
    if bot_token is None:
        if app_token:
            raise SetupError(
                f"{app_token.setting} is set without SLACK_BOT_TOKEN. "
                "Copy that from the app's OAuth & Permissions page."
            )
        return None
    require_extra("slack", "slack_sdk", bot_token.setting)
    from chatlane.platforms.slack.adapter import Options, SlackAdapter

    return SlackAdapter(env.read(Options, "SLACK_"), bot_token, app_token, state)
