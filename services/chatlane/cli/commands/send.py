import json
import sys

import click

from chatlane.cli.process import Process
from chatlane.hosting import RefusedError
from chatlane.pipeline.say import say


@click.command()
@click.argument("channel")
@click.argument("text")
@click.option("--key", help="Any name for this message. The same key sends once in two days.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
def command(channel: str, text: str, key: str | None, as_json: bool) -> None:
    """Send Markdown as the bot to CHANNEL, such as telegram:42. If TEXT is -, read it from stdin.

    It returns once the message is stored. A sender then delivers it. In a chat that is handed
    over, it is the person's reply.
    """
    process = Process()
    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig") if text == "-" else text
        text.encode()
        is_new = process.run(
            lambda: say(process.database, process.settings, channel, text, key, by_person=True)
        )
    except UnicodeError:
        raise click.ClickException(
            "The text is not UTF-8. Convert it, and send it again."
        ) from None
    except RefusedError as error:
        raise click.ClickException(str(error)) from None
    said = f"Queued for {channel}." if is_new else "That key has already sent this message."
    click.echo(json.dumps({"channel": channel, "queued": is_new}) if as_json else said)
