"""How `chatlane plan` prints one plan."""

from decimal import ROUND_HALF_UP, Decimal

import click
import msgspec

from chatlane.planner import TurnPlan
from chatlane.planner.turn import DECISION_WORDS


def echo(text: str, err: bool = False) -> None:
    """As bytes, so that neither the locale nor click's colour stripping alters a prompt."""
    click.echo(text.encode(errors="backslashreplace"), err=err)


def result_fields(turn: TurnPlan) -> dict[str, object]:
    return {
        "promptFamily": turn.family,
        "signals": turn.signals,
        "stats": turn.stats,
        "prompt": turn.prompt,
    }


def as_json(turn: TurnPlan) -> str:
    return msgspec.json.format(msgspec.json.encode(result_fields(turn)), indent=2).decode()


def percent(fraction: float) -> str:
    return f"{Decimal(fraction * 100).quantize(Decimal('0.1'), ROUND_HALF_UP)}%"


def status_line(turn: TurnPlan) -> str:
    """The line of `zam-telegram`, tag and all, because scripts written for it parse this."""
    stats = turn.stats
    via = f"signals({turn.family})" if turn.signals else "text-router"
    return (
        f"[zam-telegram] family={turn.family} via={via} selected={stats.selected} "
        f"omitted={stats.omitted} tokens={stats.selected_tokens}/{stats.baseline_tokens} "
        f"saved={percent(stats.saved_pct)}"
    )


def explain_table(turn: TurnPlan) -> str:
    rows = [("component", "decision", "why", "tokens")]
    rows += [(d.id, DECISION_WORDS[d.action], turn.why(d), str(d.tokens)) for d in turn.decisions]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([*map(str.ljust, row[:-1], widths), row[-1].rjust(widths[-1])]) for row in rows
    ]
    return "\n".join([turn.overview(), "", *lines])
