import asyncio
from contextlib import suppress

import click

from chatlane.cli.conversation_output import conversation_view, turn_view
from chatlane.cli.process import Process
from chatlane.cli.reports import (
    WATCH_S,
    Report,
    json_option,
    limit_option,
    open_console,
    present,
    run_operation,
    text_option,
    to_ascii_json,
)
from chatlane.operations.conversation import read_conversation

MOST_PER_LOOK = 100


@click.command()
@click.argument("chat")
@text_option
@click.option("--before", type=click.IntRange(0, 10**9), help="End just before this turn.")
@limit_option
@click.option("--follow", is_flag=True, help="Print each new turn as it comes, until Ctrl-C.")
@json_option
def command(
    chat: str, text: bool, before: int | None, limit: int, follow: bool, as_json: bool
) -> None:
    """Show a chat's turns, with their tool calls and what the model was sent."""
    if follow and before is not None:
        raise click.UsageError("--follow shows the latest turns, so it cannot go with --before.")

    async def report(process: Process) -> Report:
        found = await read_conversation(process.database, chat, limit, before, with_text=text)
        return found, conversation_view(found, text)

    async def print_new_turns(process: Process) -> None:
        console, seen = open_console(), None
        while True:
            most = max(limit, MOST_PER_LOOK)
            found = await read_conversation(process.database, chat, most, with_text=text)
            turns = {(turn.id, turn.at): turn for turn in found.turns}
            new = (
                found.turns[-limit:] if seen is None else [turns[k] for k in turns if k not in seen]
            )
            for turn in new:
                if as_json:
                    click.echo(to_ascii_json(turn))
                else:
                    console.print(turn_view(turn, found.names), "")
            seen = turns
            await asyncio.sleep(WATCH_S)

    if follow:
        with suppress(KeyboardInterrupt):
            run_operation(print_new_turns)
    else:
        present(report, as_json)
