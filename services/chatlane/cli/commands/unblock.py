import click

from chatlane.cli.process import Process
from chatlane.cli.reports import conclude, json_option, run_operation
from chatlane.cli.users import user_id
from chatlane.operations.moderation import Result, set_blocked


@click.command()
@click.argument("user")
@json_option
def command(user: str, as_json: bool) -> None:
    """Let a blocked user write again, by id or name."""

    async def unblock(process: Process) -> Result:
        database = process.database
        return await set_blocked(database, await user_id(database, user), blocked=False)

    result = run_operation(unblock)
    hint = "" if result.changed else " `chatlane block` lists those who are."
    conclude(result, result.text + hint, as_json, failed=not result.changed)
