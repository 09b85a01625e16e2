import click

from chatlane.cli.process import Process
from chatlane.cli.users import user_id
from chatlane.features.access.store import Access


@click.command()
@click.argument("user", required=False, callback=user_id)
def command(user: str | None) -> None:
    """Ignore a user, whatever lets them in. Without USER, list those who are blocked."""
    process = Process()
    if user is None:
        blocked = process.run(lambda: Access(process.database).blocked())
        click.echo("\n".join(blocked) or "Nobody is blocked.")
    elif process.run(lambda: Access(process.database).set_blocked(user, blocked=True)):
        click.echo(f"Blocked {user}. Their waiting messages are dropped.")
    else:
        click.echo(f"{user} is already blocked.")
