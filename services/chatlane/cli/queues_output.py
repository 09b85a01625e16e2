"""How `chatlane queues` draws what it has read."""

import time
from collections.abc import Iterable, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from chatlane.cli.tables import plain, stack, table_of
from chatlane.logs import inert
from chatlane.operations import Chat, Dead, Finding, Lane, Overview, Recent, Said, Status, words
from chatlane.operations.timeline import Exchange

MARKS = {"ok": "✓", "busy": "…", "warning": "!", "problem": "✗"}


def overview_view(
    overview: Overview,
    status: Status,
    findings: Sequence[Finding],
    matching: int,
    dead: Sequence[Dead],
) -> RenderableType:
    queues = table_of(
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
    processes = table_of(
        "Processes",
        ("Service", "Id", "Load", "Detail"),
        [
            (queue.service, one.holder, f"{one.busy:,}/{one.capacity:,}", one.detail)
            for queue in overview.queues
            for one in queue.consumers
        ],
    )
    title = f"Chats with work{_part(len(overview.lanes), matching)}"
    return stack(
        _status(status),
        _findings([*status.findings, *status.others(findings)]),
        queues,
        processes,
        _lanes(title, overview.lanes, overview.now),
        dead_view(dead, f"Dead{_part(len(dead), overview.dead)}"),
    )


def chat_view(chat: Chat, findings: Sequence[Finding], said: Sequence[Said]) -> RenderableType:
    steps = [row for exchange in reversed(chat.exchanges) for row in _steps(exchange)]
    texts = [(_clock(s.at), s.by + (" (queued)" if s.queued else ""), s.text) for s in said]
    return stack(
        _findings(findings),
        _lanes("Work", chat.overview.lanes, chat.overview.now),
        table_of("Timeline", ("Time", "Event", "After", "Detail"), steps),
        dead_view(chat.dead, "Dead"),
        table_of("Conversation", ("Time", "From", "Text"), texts),
    )


def dead_view(entries: Sequence[Dead], title: str = "") -> Table | None:
    has_text = any(dead.text is not None for dead in entries)
    columns = ("Id", "Time", "Chat", "What", "Reason", "Text")[: 5 + has_text]
    rows = [
        (d.id, _clock(d.at), d.channel, words.ENTRY_NAMES[d.kind], d.reason, d.text or "")
        for d in entries
    ]
    return table_of(title, columns, [row[: len(columns)] for row in rows])


def recent_view(chats: Sequence[Recent], title: str = "") -> Table | None:
    rows = [
        (
            chat.channel,
            chat.title or chat.name,
            _clock(step.at) if (step := chat.outcome) else "",
            plain(step.event, step.level) if step else "none in 48 hours",
            words.readable(step.detail) if step else "",
        )
        for chat in chats
    ]
    return table_of(title, ("Chat", "Name", "Time", "Last message", "Detail"), rows)


def no_match_view(refusals: Sequence[Recent]) -> RenderableType:
    title = "Recent refusals: a stranger's name is not stored"
    return stack("No chat matches.", recent_view(refusals, title))


def _status(status: Status) -> RenderableType:
    grid = Table.grid(padding=(0, 1))
    for stage in status.stages:
        counts = f"In the last hour: {stage.last_hour}"
        grid.add_row(plain(MARKS[stage.level], stage.level), stage.name, Text(counts, "dim"))
    headline = plain(f"{status.headline}.", status.level)
    headline.stylize("bold")
    return Group(headline, grid)


def _findings(findings: Iterable[Finding]) -> Table:
    grid = Table.grid(padding=(0, 1))
    for finding in findings:
        line = Text.assemble((inert(finding.title) + ". ", "bold"), inert(finding.advice))
        grid.add_row(plain(MARKS[finding.level], finding.level), line)
    return grid


def _lanes(title: str, lanes: Iterable[Lane], now: int) -> Table | None:
    rows = [
        (
            lane.channel,
            words.contents(lane),
            words.duration(lane.age_ms) if lane.entries else "",
            plain(words.STATE_NAMES[lane.state], lane.state),
            words.circumstances(lane, now),
        )
        for lane in lanes
    ]
    return table_of(title, ("Chat", "Holds", "Oldest", "State", "Detail"), rows)


def _steps(exchange: Exchange) -> Iterable[Sequence[str | Text]]:
    first, *rest = exchange.steps
    about = [words.readable(first.detail), exchange.user, exchange.turn and f"turn {exchange.turn}"]
    yield _clock(first.at), plain(first.event, first.level), "", ", ".join(filter(None, about))
    for step in rest:
        after = words.duration(step.at - exchange.at)
        yield "", plain(f"  {step.event}", step.level), after, step.detail


def _part(shown: int, total: int) -> str:
    return f" ({shown:,} of {total:,})" if shown < total else ""


def _clock(ms: int) -> str:
    return time.strftime("%b %d %H:%M:%S", time.localtime(ms / 1000))
