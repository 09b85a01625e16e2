"""Tables for a terminal. Users' text in them cannot steer it."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from chatlane.logs import inert

STYLES = {
    "dim": "dim",
    "ok": "green",
    "busy": "cyan",
    "warning": "yellow",
    "problem": "red",
    "running": "green",
    "waiting": "cyan",
    "put_off": "yellow",
}
NUMBERS = {"Waiting", "Put off", "Running", "Oldest", "Load", "After"}
NUMBERS |= {"Cost", "Calls", "Tokens in", "Cached", "Tokens out"}
WRAPPED = {"Detail", "Reason", "Text", "Name", "Live"}


def table_of(
    title: str, columns: Sequence[str], rows: Sequence[Sequence[str | Text]]
) -> Table | None:
    """None if there are no rows. No cell is read as markup."""
    if not rows:
        return None
    table = Table(
        title=title,
        title_justify="left",
        title_style="bold",
        header_style="dim",
        box=None,
        pad_edge=False,
    )
    for name in columns:
        table.add_column(
            name,
            justify="right" if name in NUMBERS else "left",
            no_wrap=name not in WRAPPED,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return table


def stack(first: RenderableType, *others: RenderableType | None) -> Group:
    return Group(first, *(piece for other in others if other is not None for piece in ("", other)))


def plain(content: str, level: str = "") -> Text:
    return Text(inert(content), STYLES.get(level, ""))
