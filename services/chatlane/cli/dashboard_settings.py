"""The `CHATLANE_DASHBOARD_*` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from chatlane.cli.monitoring import Port
from chatlane.environment import Environment
from chatlane.errors import SetupError

SHORTEST_TOKEN = 16
Origin = Annotated[
    str,
    Meta(
        pattern=r"^https?://[\w.-]+(:\d{1,5})?/?$",
        description="an address with no path, such as https://chatlane.example.com",
    ),
]


class DashboardSettings(Struct, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 8700
    url: Origin | None = None
    """Where browsers find it, if that is by name or through a proxy."""


def read_dashboard_settings(env: Environment) -> tuple[DashboardSettings, str | None]:
    """With the login token, if the operator has chosen one."""
    settings = env.read(DashboardSettings, "CHATLANE_DASHBOARD_")
    secret = env.secret("CHATLANE_DASHBOARD_TOKEN")
    token = secret.read() if secret else None
    if token and len(token) < SHORTEST_TOKEN:
        raise SetupError(
            f"CHATLANE_DASHBOARD_TOKEN is too easy to guess. Use {SHORTEST_TOKEN} or more random "
            "characters, or unset it to get a new token at each start."
        )
    return settings, token
