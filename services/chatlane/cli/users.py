"""A user id on the command line."""

import re

import click


def user_id(ctx: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[a-z][\w-]*:\S+", value):
        raise click.BadParameter("write it as PLATFORM:ID, such as telegram:42.")
    return value
