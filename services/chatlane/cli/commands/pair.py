import time

import click

from chatlane.cli.process import Process
from chatlane.features.access.store import (
    INVITATION_DAYS,
    Access,
    PairedRole,
    invitation_id,
    new_code,
)

SHORT_ID = 8


@click.group(invoke_without_command=True)
@click.option("--owner", is_flag=True, help="Invite another owner.")
@click.option("--days", type=click.IntRange(1, 365), default=INVITATION_DAYS, show_default=True)
@click.option("--note", default="", help="Whom it is for, shown by `list`.")
@click.pass_context
def command(ctx: click.Context, owner: bool, days: int, note: str) -> None:
    """Print a one-time code that lets a user in. While the bot has no owner, it makes one."""
    if ctx.invoked_subcommand:
        return
    process = Process()

    async def invite() -> None:
        access, code = Access(process.database), new_code()
        is_first = not (owner or await access.owners())
        role: PairedRole = "owner" if owner or is_first else "member"
        await access.invite(code, role, days=days, note=note, founding=is_first)
        click.echo("\n".join([code, *await access.links(code)]))
        click.echo(f"Whoever sends this to the bot within {days} days becomes: {role}.", err=True)

    process.run(invite)


@command.command("list")
def list_access() -> None:
    """List users, groups and open invitations."""
    process = Process()

    async def rows() -> list[str]:
        access = Access(process.database)
        users, groups = await access.users(), await access.groups()
        invitations = await access.invitations()
        return [
            *(_row(u.role, name, f"since {_day(u.since)}", u.name) for name, u in users.items()),
            *(_row("group", name, f"since {_day(g.since)}") for name, g in groups.items()),
            *(
                _row("invitation", name[:SHORT_ID], f"until {_day(i.expires)}", i.role, i.note)
                for name, i in invitations.items()
            ),
        ]

    click.echo("\n".join(process.run(rows)) or "Nobody is paired or invited.")


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke a user, a group or an invitation, by its id or its code."""
    process = Process()

    async def remove() -> bool:
        access = Access(process.database)
        for invitation in await access.invitations():
            if invitation == invitation_id(name) or invitation[:SHORT_ID] == name:
                await access.revoke("invitations", invitation)
                return True
        if name in await access.users():
            await access.revoke("users", name)
        elif name in await access.groups():
            await access.revoke("groups", name)
        else:
            return False
        return True

    if name in process.settings.allowed_users:
        click.echo(f"{name} is in CHATLANE_ALLOW: remove it there too.", err=True)
    if not process.run(remove):
        raise click.ClickException(f"Nothing is called {name}. See `chatlane pair list`.")
    click.echo(f"Revoked {name}.")


def _day(seconds: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))


def _row(kind: str, name: str, *details: str) -> str:
    line = f"{kind:<11}{name:<26}{'  '.join(details)}".rstrip()
    # Users choose their own names, and those must not steer the operator's terminal.
    return "".join(filter(str.isprintable, line))
