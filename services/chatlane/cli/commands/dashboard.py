import secrets
from typing import Annotated

import click
from msgspec import Meta, Struct

from chatlane.cli.monitoring import Port, monitored
from chatlane.cli.process import Process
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


@click.command()
def command() -> None:
    """Serve the web view of queues, chats and users."""
    from chatlane.botfile import BotFile
    from chatlane.cli.web import listening
    from chatlane.dashboard.app import create_app

    process = Process()
    settings = process.env.read(DashboardSettings, "CHATLANE_DASHBOARD_")
    bot_file = BotFile(process.settings.bot_path)
    chosen = process.env.secret("CHATLANE_DASHBOARD_TOKEN")
    token = chosen.read() if chosen else secrets.token_urlsafe(24)
    if len(token) < SHORTEST_TOKEN:
        raise SetupError(
            f"CHATLANE_DASHBOARD_TOKEN is too easy to guess. Use {SHORTEST_TOKEN} or more random "
            "characters, or unset it to get a new token at each start."
        )

    async def serve() -> None:
        app = create_app(process.database, process.settings, bot_file, token, settings.url)
        async with listening(app, settings.host, settings.port, "CHATLANE_DASHBOARD") as address:
            url = (settings.url or address).rstrip("/")
            # A browser keeps what follows the # to itself, so no proxy logs it.
            how = " (sign in with CHATLANE_DASHBOARD_TOKEN)" if chosen else f"login#{token}"
            click.echo(f"The dashboard is at {url}/{how}")
            await process.stopping.wait()

    process.serve(monitored(process, serve), "reopen")
