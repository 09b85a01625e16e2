import click

from chatlane.cli import wiring
from chatlane.cli.heartbeat import with_heartbeat
from chatlane.cli.platforms import find_adapters, require, serve_platforms
from chatlane.cli.process import Process


@click.command()
def command() -> None:
    """Deliver replies. Start as many as you like."""
    process = Process()
    adapters, send = require(find_adapters(process)), wiring.sender(process, process.stopping)
    process.serve(with_heartbeat(lambda: serve_platforms(process, adapters, send)))
