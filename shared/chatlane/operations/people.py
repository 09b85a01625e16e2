"""Users, groups and invitations."""

from msgspec import Struct

from chatlane.db.database import Database
from chatlane.features.access.store import Access, Group, Invitation, PairedRole, User, new_code


class People(Struct, frozen=True):
    users: list[tuple[str, User]]
    """Owners, then the newest."""
    groups: dict[str, Group]
    invitations: dict[str, Invitation]
    blocked: list[str]


async def read_people(database: Database, search: str = "") -> People:
    """`search` is part of a user's id or name."""
    access = Access(database)
    users = [
        (name, user)
        for name, user in (await access.users()).items()
        if search.casefold() in f"{name}\n{user.name}".casefold()
    ]
    users.sort(key=lambda item: (item[1].role != "owner", -item[1].since))
    return People(users, await access.groups(), await access.invitations(), await access.blocked())


async def invite(database: Database, role: PairedRole, days: int, note: str) -> list[str]:
    """A new pairing code, then each platform's link for it."""
    access, code = Access(database), new_code()
    await access.invite(code, role, days=days, note=note)
    return [code, *await access.links(code)]


async def revoke(database: Database, name: str) -> bool:
    """False if no user, group or invitation has this id."""
    for table in ("users", "groups", "invitations"):
        if await database.redis.hexists(database.key(table), name):
            await Access(database).revoke(table, name)
            return True
    return False
