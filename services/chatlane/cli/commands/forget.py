import click

from chatlane.cli.process import Process
from chatlane.cli.users import user_id
from chatlane.pipeline.erasure import forget, rewrite_if_due
from chatlane.pipeline.registry import REGISTRY


@click.command()
@click.argument("user", callback=user_id)
def command(user: str) -> None:
    """Erase a user's text and media everywhere, queues and dead entries included."""
    process = Process()

    async def erase() -> int:
        chats = await forget(process.database, REGISTRY, user)
        await rewrite_if_due(process.database)
        return chats

    chats = process.run(erase)
    where = f"{chats} chat(s) held something of theirs" if chats else "no chat knew this id"
    click.echo(f"Erased {user}: {where}.")
