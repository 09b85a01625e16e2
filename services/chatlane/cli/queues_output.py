"""How `chatlane queues` draws what it has read."""

import json
import time
from collections.abc import Iterable, Sequence

import msgspec
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from chatlane.logs import inert
from chatlane.operations import Chat, Dead, Finding, Lane, Overview, Recent, Said, words
from chatlane.operations.timeline import Story

STYLES = {
    "ok": "green",
    "busy": "cyan",
    "warning": "yellow",
    "problem": "red",
    "running": "green",
    "waiting": "cyan",
    "put_off": "yellow",
}
MARKS = {"ok": "✓", "busy": "…", "warning": "!", "problem": "✗"}
NUMBERS = {"Waiting", "Put off", "Running", "Oldest", "Load", "After"}
WRAPPED = {"Detail", "Reason", "Text", "Name", "Live"}


def as_json(value: object) -> str:
    """In ASCII, so that it too is harmless in a terminal."""
    return json.dumps(msgspec.to_builtins(value))


def overview_view(
    overview: Overview, findings: Sequence[Finding], matching: int, dead: Sequence[Dead]
) -> RenderableType:
    queues = _table(
        "",
        ("Queue", "Waiting", "Put off", "Running", "Live"),
        [
            (
                q.name,
                *(f"{count:,}" for count in (q.waiting, q.put_off, q.running)),
                words.counted(len(q.consumers), q.service),
            )
            for q in overview.queues
        ],
    )
    processes = _table(
        "Processes",
        ("Service", "Id", "Load", "Detail"),
        [
            (queue.service, one.holder, f"{one.busy:,}/{one.capacity:,}", one.detail)
            for queue in overview.queues
            for one in queue.consumers
        ],
    )
    title = f"Chats with work{_part(len(overview.lanes), matching)}"
    return _stack(
        _findings(findings),
        queues,
        processes,
        _lanes(title, overview.lanes, overview.now),
        dead_view(dead, f"Dead{_part(len(dead), overview.dead)}"),
    )


def chat_view(chat: Chat, findings: Sequence[Finding], said: Sequence[Said]) -> RenderableType:
    steps = [row for story in reversed(chat.stories) for row in _steps(story)]
    texts = [(_clock(s.at), s.by + (" (queued)" if s.queued else ""), s.text) for s in said]
    return _stack(
        _findings(findings),
        _lanes("Work", chat.overview.lanes, chat.overview.now),
        _table("Timeline", ("Time", "Event", "After", "Detail"), steps),
        dead_view(chat.dead, "Dead"),
        _table("Conversation", ("Time", "From", "Text"), texts),
    )


def dead_view(entries: Sequence[Dead], title: str = "") -> Table | None:
    has_text = any(dead.text is not None for dead in entries)
    columns = ("Id", "Time", "Chat", "What", "Reason", "Text")[: 5 + has_text]
    rows = [
        (d.id, _clock(d.at), d.channel, words.ENTRY_NAMES[d.kind], d.reason, d.text or "")
        for d in entries
    ]
    return _table(title, columns, [row[: len(columns)] for row in rows])


def recent_view(chats: Sequence[Recent]) -> Table | None:
    rows = [
        (
            chat.channel,
            chat.name,
            _clock(chat.outcome.at),
            _text(chat.outcome.event, chat.outcome.level),
            words.readable(chat.outcome.detail),
        )
        for chat in chats
    ]
    return _table("", ("Chat", "Name", "Time", "Last message", "Detail"), rows)


def _findings(findings: Iterable[Finding]) -> Table:
    grid = Table.grid(padding=(0, 1))
    for finding in findings:
        line = Text.assemble((inert(finding.title) + ". ", "bold"), inert(finding.advice))
        grid.add_row(_text(MARKS[finding.level], finding.level), line)
    return grid


def _lanes(title: str, lanes: Iterable[Lane], now: int) -> Table | None:
    rows = [
        (
            lane.channel,
            words.contents(lane),
            words.duration(lane.age_ms) if lane.entries else "",
            _text(words.STATE_NAMES[lane.state], lane.state),
            words.circumstances(lane, now),
        )
        for lane in lanes
    ]
    return _table(title, ("Chat", "Holds", "Oldest", "State", "Detail"), rows)


def _steps(story: Story) -> Iterable[Sequence[str | Text]]:
    first, *rest = story.steps
    about = [words.readable(first.detail), story.user, story.turn and f"turn {story.turn}"]
    yield _clock(first.at), _text(first.event, first.level), "", ", ".join(filter(None, about))
    for step in rest:
        after = words.duration(step.at - story.at)
        yield "", _text(f"  {step.event}", step.level), after, step.detail


def _table(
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
        table.add_row(*(cell if isinstance(cell, Text) else _text(cell) for cell in row))
    return table


def _stack(first: RenderableType, *others: RenderableType | None) -> Group:
    return Group(first, *(piece for other in others if other is not None for piece in ("", other)))


def _text(content: str, level: str = "") -> Text:
    return Text(inert(content), STYLES.get(level, ""))


def _part(shown: int, total: int) -> str:
    return f" ({shown:,} of {total:,})" if shown < total else ""


def _clock(ms: int) -> str:
    return time.strftime("%b %d %H:%M:%S", time.localtime(ms / 1000))
