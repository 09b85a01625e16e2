"""`chatlane queues`: look at the queues and at one chat, stop a turn, deal with dead entries."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import click
import msgspec
from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from chatlane import operations
from chatlane.cli import queues_output as output
from chatlane.cli.process import Process
from chatlane.db.database import Database
from chatlane.logs import inert
from chatlane.operations import DeadFilter, OperationError, UnreachableError, promptly
from chatlane.operations.words import counted

T = TypeVar("T")
Report = tuple[object, RenderableType]
"""The same facts for a program and for a person."""

WATCH_S = 1
PATIENCE_S = 30
NEWEST_DEAD = 5
PIPED_WIDTH = 200

json_option = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
watch_option = click.option("--watch", is_flag=True, help="Refresh every second, until Ctrl-C.")
text_option = click.option("--text", is_flag=True, help="Show what was written, too.")
limit_option = click.option(
    "--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="Most rows."
)


def dead_filters(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--reason", default="", help="Only those whose reason contains this."),
        click.option("--kind", type=click.Choice(["inbox", "outbox"]), help="Messages or replies."),
        click.option("--chat", default="", metavar="CHAT", help="Only this chat's."),
    ):
        function = option(function)
    return function


@click.group(invoke_without_command=True)
@click.option("--state", type=click.Choice(["waiting", "put-off", "running"]))
@click.option("--kind", type=click.Choice(operations.KINDS))
@limit_option
@watch_option
@json_option
@click.pass_context
def command(
    ctx: click.Context, state: str | None, kind: str | None, limit: int, watch: bool, as_json: bool
) -> None:
    """Show chats with work, live processes and dead entries."""
    if ctx.invoked_subcommand:
        if state or kind or watch or as_json:
            raise click.UsageError(f"Put options after `{ctx.invoked_subcommand}`.")
        return
    state = state and state.replace("-", "_")

    async def report(database: Database) -> Report:
        overview = await operations.read_overview(database, limit=limit, kind=kind, state=state)
        findings = operations.explain_queues(overview)
        dead = await operations.list_dead(database, DeadFilter(), NEWEST_DEAD)
        facts = {"findings": findings, "backlog": overview.backlog, **_fields(overview)}
        return facts, output.overview_view(overview, findings, overview.count(kind, state), dead)

    _present(report, as_json, watch)


@command.command()
@click.argument("search", default="")
@limit_option
@json_option
def recent(search: str, limit: int, as_json: bool) -> None:
    """List recent chats, or find one by part of an id or a name."""

    async def report(database: Database) -> Report:
        chats = await operations.recent_chats(database, limit, search)
        return chats, output.recent_view(chats) or "No such chat has been active in 48 hours."

    _present(report, as_json)


@command.command()
@click.argument("chat")
@text_option
@watch_option
@json_option
def show(chat: str, text: bool, watch: bool, as_json: bool) -> None:
    """Say what became of a chat's messages, and why."""

    async def report(database: Database) -> Report:
        found = await operations.read_chat(database, chat)
        findings = operations.explain_chat(found)
        said = await operations.read_texts(database, chat) if text else []
        facts = {"findings": findings, **_fields(found), **({"texts": said} if text else {})}
        return facts, output.chat_view(found, findings, said)

    _present(report, as_json, watch)


@command.command()
@click.argument("chat")
def stop(chat: str) -> None:
    """Stop a chat's running or next turn, and tell the chat."""

    async def stop_first(database: Database) -> str:
        async with promptly(PATIENCE_S):
            turn = (await operations.read_chat(database, chat)).turn
            if not (turn and await operations.stop_turn(database, chat, turn)):
                raise OperationError(f"{chat} has no turn to stop.")
        return turn

    click.echo(f"Stopped turn {_run(stop_first)}.")


@command.command()
@dead_filters
@limit_option
@text_option
@json_option
def dead(chat: str, kind: str | None, reason: str, limit: int, text: bool, as_json: bool) -> None:
    """List the messages and replies that were given up on, newest first."""

    async def report(database: Database) -> Report:
        wanted = DeadFilter(chat, kind or "", reason)
        entries = await operations.list_dead(database, wanted, limit, with_text=text)
        return entries, output.dead_view(entries) or "No dead entries."

    _present(report, as_json)


@command.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every dead entry.")
@dead_filters
def retry(**choice: Any) -> None:
    """Queue dead entries again, by id or by filter."""
    ids = _chosen(**choice)
    moved = _run(lambda database: operations.retry(database, ids))
    _tell("Queued", moved, len(ids), "gone, or from a blocked user")


@command.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every dead entry.")
@dead_filters
@click.option("--yes", is_flag=True, help="Do not ask first.")
def drop(yes: bool, **choice: Any) -> None:
    """Delete dead entries for good, by id or by filter."""
    ids = _chosen(**choice)
    if ids and not (yes or choice["ids"]):
        click.confirm(f"Delete {counted(len(ids), 'dead entry')} for good?", abort=True)
    _tell("Dropped", _run(lambda database: operations.drop(database, ids)), len(ids), "gone")


def _chosen(
    ids: Sequence[str], everything: bool, chat: str, kind: str | None, reason: str
) -> list[str]:
    if bool(ids) == bool(everything or chat or kind or reason):
        raise click.UsageError("Give either ids, or --all, --chat, --kind or --reason.")
    wanted = DeadFilter(chat, kind or "", reason)
    return list(set(ids)) or _run(lambda database: operations.dead_ids(database, wanted))


def _tell(verb: str, done: int, asked: int, excuse: str) -> None:
    click.echo(f"{verb} {counted(done, 'entry')}.")
    if done < asked:
        raise click.ClickException(f"{asked - done:,} {excuse}. See `chatlane queues dead`.")


def _fields(record: msgspec.Struct) -> dict[str, object]:
    return msgspec.structs.asdict(record)


def _run(work: Callable[[Database], Awaitable[T]]) -> T:
    process = Process("error")

    async def main() -> T:
        async with promptly():
            return await work(process.database)

    try:
        return process.run(main)
    except OperationError as error:
        raise click.ClickException(inert(str(error))) from None


def _present(
    report: Callable[[Database], Awaitable[Report]], as_json: bool, watch: bool = False
) -> None:
    console = Console(width=None if sys.stdout.isatty() else PIPED_WIDTH, highlight=False)
    live = Live(console=console, auto_refresh=False, screen=True)
    in_place = watch and console.is_terminal and not as_json

    async def draw(database: Database) -> None:
        try:
            async with promptly(PATIENCE_S):
                facts, view = await report(database)
        except UnreachableError as error:
            if not watch:
                raise
            facts, view = {"error": str(error)}, Text(str(error), "red")
        if as_json:
            click.echo(output.as_json(facts))
        elif in_place:
            live.update(view, refresh=True)
        else:
            console.print(view)

    async def keep_drawing(database: Database) -> None:
        with live if in_place else nullcontext():
            while True:
                await draw(database)
                await asyncio.sleep(WATCH_S)

    try:
        _run(keep_drawing if watch else draw)
    except KeyboardInterrupt:
        if not watch:
            raise
