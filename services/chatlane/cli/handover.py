"""`chatlane queues take`, `release` and `taken`."""

import shlex

import click

from chatlane.cli.conversation_output import handovers_view
from chatlane.cli.process import Process
from chatlane.cli.reports import Report, conclude, json_option, limit_option, present, run_operation
from chatlane.operations.handover import read_handovers, release_chat, take_chat


@click.command()
@click.argument("chat")
@json_option
def take(chat: str, as_json: bool) -> None:
    """Answer a chat yourself. The bot stays silent there until you release it."""
    handed, text = run_operation(lambda p: take_chat(p.database, p.settings, chat))
    conclude(handed, text, as_json)
    if not as_json:
        name = shlex.quote(chat)
        click.echo(f"Read:      chatlane conversation {name} --text --follow")
        click.echo(f"Reply:     chatlane send {name} TEXT")
        click.echo(f"Give back: chatlane queues release {name}")


@click.command()
@click.argument("chat")
@json_option
def release(chat: str, as_json: bool) -> None:
    """Give a chat back to the bot, which answers whatever got no reply."""
    waiting, text = run_operation(lambda p: release_chat(p.database, p.settings, chat))
    facts = {"released": waiting is not None, "unreplied": waiting or 0}
    conclude(facts, text, as_json, failed=waiting is None)


@click.command()
@limit_option
@json_option
def taken(limit: int, as_json: bool) -> None:
    """List the chats that wait for a person, and those that one has taken."""

    async def report(process: Process) -> Report:
        handed = await read_handovers(process.database, limit)
        return handed, handovers_view(handed) or "The bot has every chat."

    present(report, as_json)


COMMANDS = (take, release, taken)
