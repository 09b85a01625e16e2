"""The part of a bot file that services read once, when they start."""

from typing import Annotated

from msgspec import Meta

from chatlane.planner.validation import Record

Names = Annotated[tuple[str, ...], Meta(description='a list of names, such as ["usage"]')]
Sources = Annotated[
    tuple[Annotated[str, Meta(pattern=r"^[^\0]+\Z")], ...],
    Meta(description='a list of Python files or modules, such as ["shop.py"]'),
]


class Startup(Record, frozen=True, kw_only=True):
    extensions: Sources = ()
    welcome: str = ""
    hide_commands: Names = ()
    handover: bool = False
