import click

from chatlane.cli.process import Process
from chatlane.cli.users import user_id
from chatlane.features.access.store import Access


@click.command()
@click.argument("user", callback=user_id)
def command(user: str) -> None:
    """Let a blocked user write again."""
    process = Process()
    if not process.run(lambda: Access(process.database).set_blocked(user, blocked=False)):
        raise click.ClickException(f"{user} is not blocked. `chatlane block` lists those who are.")
    click.echo(f"Unblocked {user}.")
