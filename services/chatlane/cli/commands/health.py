import time

import click

from chatlane.cli.heartbeat import STALE_S, heartbeat_file


@click.command()
def command() -> None:
    """Exit 0 if the service in this container is well."""
    file = heartbeat_file()
    if not file.exists() or time.time() - file.stat().st_mtime > STALE_S:
        raise click.ClickException("No service here is running well. See its log.")
