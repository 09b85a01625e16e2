"""A user on the command line: an id, or a name that only one user has."""

import re

import click

from chatlane.adapter import installed_platforms
from chatlane.db.database import Database
from chatlane.logs import inert
from chatlane.operations.people import find_named
from chatlane.operations.words import labelled

ID = re.compile(r"([\w-]+):[^\s@]\S*")
EVERYONE = 10**9
CANDIDATES_SHOWN = 10


async def user_id(database: Database, typed: str) -> str:
    if not (parts := ID.fullmatch(typed)):
        if user := await the_one_named(database, typed):
            return user
        cure = "Give their id as PLATFORM:ID, such as telegram:42."
        raise click.UsageError(inert(f"No user is known as {typed}. {cure}"))
    if parts[1] == "terminal":
        raise click.UsageError("The terminal chat keeps its own data. Send /forget in it.")
    if parts[1] not in (platforms := installed_platforms()):
        raise click.UsageError(f"There is no platform {parts[1]}. Use {', '.join(platforms)}.")
    return typed


async def the_one_named(database: Database, name: str, *, groups: bool = False) -> str | None:
    """Even a name that matches in full is not preferred: anybody can take anybody's name."""
    found = await find_named(database, name)
    matches = {id: record.name for id, record in found.items() if groups or not record.chat}
    if len(matches) > 1:
        some = [inert(labelled(*match)) for match in matches.items()][:CANDIDATES_SHOWN]
        lines = [f"That fits {len(matches):,} names. Give one of the ids:", *some]
        raise click.UsageError("\n  ".join(lines))
    return next(iter(matches), None)
