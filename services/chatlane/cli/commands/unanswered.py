import click

from chatlane.cli.conversation_output import unanswered_view
from chatlane.cli.process import Process
from chatlane.cli.reports import Report, json_option, limit_option, present, text_option
from chatlane.operations.unanswered import list_unanswered


@click.command()
@text_option
@limit_option
@json_option
def command(text: bool, limit: int, as_json: bool) -> None:
    """List the questions for which the knowledge folders had nothing, newest first."""

    async def report(process: Process) -> Report:
        questions = await list_unanswered(process.database, limit, with_text=text)
        return questions, unanswered_view(questions, text) or "There are none."

    present(report, as_json)
