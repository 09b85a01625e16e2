import click

from chatlane.cli.process import Process
from chatlane.cli.reports import run_operation, to_ascii_json
from chatlane.operations.conversation import all_turns


@click.command()
@click.argument("chat")
def command(chat: str) -> None:
    """Print a chat's whole conversation as JSON Lines, one turn a line, with its text."""

    async def export(process: Process) -> None:
        async for turn in all_turns(process.database, chat):
            click.echo(to_ascii_json(turn))

    run_operation(export)
