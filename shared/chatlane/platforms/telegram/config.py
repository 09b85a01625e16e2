"""The `TELEGRAM_*` settings."""

import hmac
import re
from dataclasses import dataclass, field
from typing import Annotated, Self

from msgspec import Meta, Struct

from chatlane.environment import Environment
from chatlane.errors import SetupError
from chatlane.secrets import Secret, conceal
from chatlane.settings import HttpUrl, Limit

Port = Annotated[int, Meta(ge=1, le=65_535, description="a port number from 1 to 65535")]


class Options(Struct, frozen=True):
    api_url: HttpUrl = "https://api.telegram.org"
    files_dir: str = ""
    rate_limit: Limit = 30
    rich_messages: bool = False
    webhook_url: HttpUrl = ""
    webhook_host: str = "127.0.0.1"
    webhook_port: Port = 8080


@dataclass(frozen=True)
class Config:
    options: Options
    token_setting: str
    token: str = field(repr=False)
    webhook_secret: str = field(repr=False)

    @classmethod
    def read(cls, env: Environment, secret: Secret) -> Self:
        token = secret.read()
        if not re.fullmatch(r"\d+:[\w-]+", token):
            raise SetupError(
                f"{secret.setting} does not give a bot token. "
                "Copy the whole token from @BotFather; it looks like 123456:ABC-def."
            )
        # A proxy's error page may show the token with its colon escaped.
        conceal(token.partition(":")[2])
        options = env.read(Options, "TELEGRAM_")
        return cls(options, secret.setting, token, _webhook_secret(env, token))


def _webhook_secret(env: Environment, token: str) -> str:
    if (secret := env.secret("TELEGRAM_WEBHOOK_SECRET")) is None:
        # Every ingest process derives the same one, and it does not reveal the token.
        derived = hmac.digest(token.encode(), b"chatlane webhook", "sha256").hex()
        conceal(derived)
        return derived
    if not re.fullmatch(r"[\w-]{1,256}", value := secret.read()):
        raise SetupError(
            f"{secret.setting} is not a secret that Telegram accepts. "
            "Use up to 256 letters, digits, - or _, or leave it unset."
        )
    return value
