"""A user id on the command line."""

import re

import click

from chatlane.adapter import installed_platforms


def user_id(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    if not (parts := re.fullmatch(r"([\w-]+):[^\s@]\S*", value)):
        raise click.BadParameter("write it as PLATFORM:ID, such as telegram:42. Names do not work.")
    if parts[1] == "terminal":
        raise click.BadParameter("the terminal chat keeps its own data. Send /forget in it.")
    if parts[1] not in (platforms := installed_platforms()):
        raise click.BadParameter(f"there is no platform {parts[1]}. Use {', '.join(platforms)}.")
    return value
