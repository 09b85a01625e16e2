import click

from chatlane.cli import wiring
from chatlane.cli.heartbeat import with_heartbeat
from chatlane.cli.platforms import find_adapters, require, serve_platforms
from chatlane.cli.process import Process


@click.command()
def command() -> None:
    """Receive messages and run commands. A second one stands by."""
    process = Process()
    adapters, receive = require(find_adapters(process)), wiring.ingest(process)
    process.serve(with_heartbeat(lambda: serve_platforms(process, adapters, receive)))
