"""The `SIGNAL_*` settings."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import replace

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.secrets import conceal_password
from chatlane.settings import HttpUrl, Limit

_NUMBER = "the bot's phone number with its country code, such as +15550100123"
Number = Annotated[str, Meta(pattern=r"^\+[1-9]([ ().-]*[0-9]){6,14}$", description=_NUMBER)]


class Config(Struct, frozen=True):
    url: HttpUrl = ""
    account: Number = ""
    rate_limit: Limit = 5
    events_file: str = ""

    @classmethod
    def read(cls, env: Environment) -> Self:
        config = env.read(cls, "SIGNAL_")
        if not config.account:
            raise SetupError(f"SIGNAL_URL is set without SIGNAL_ACCOUNT. Set it to {_NUMBER}.")
        if not config.url:
            raise SetupError(
                "SIGNAL_ACCOUNT is set without SIGNAL_URL. "
                "Set it to the address of signal-cli's daemon, such as http://127.0.0.1:8080."
            )
        conceal_password(urlsplit(config.url).password)  # for a proxy in front of the daemon
        number = re.sub(r"[^+\d]", "", config.account)
        return replace(config, url=config.url.rstrip("/"), account=number)
