"""Signal, through signal-cli's HTTP daemon."""

from typing import Any

from chatlane.adapter import AdapterState, BotAdapter
from chatlane.environment import Environment


def create(env: Environment, state: AdapterState) -> BotAdapter[Any] | None:
    if not (env.get("SIGNAL_URL") or env.get("SIGNAL_ACCOUNT")):
        return None
    from chatlane.platforms.signal.adapter import SignalAdapter
    from chatlane.platforms.signal.config import Config

    return SignalAdapter(Config.read(env), state)
