"""Figures and states as the CLI and the dashboard put them."""

from chatlane.lanes.snapshot import Lane
from chatlane.settings import DAY_MS

STATE_NAMES = {"waiting": "waiting", "put_off": "put off", "running": "running"}
ENTRY_NAMES = {"inbox": "message", "outbox": "reply", "downloads": "download"}
REFUSALS = {
    "stranger": "not paired",
    "blocked": "blocked",
    "flooding": "over the rate limit",
    "error": "an error in chatlane",
    "looping": "taken for a bot",
    "queue_full": "too many messages waiting",
}


def duration(ms: float) -> str:
    if ms < 1000:
        return f"{max(ms, 0):.0f} ms"
    if ms < 10_000:
        return f"{ms / 1000:.1f} s"
    for unit, size, most in (("s", 1000, 120), ("min", 60_000, 120), ("h", 3_600_000, 48)):
        if ms < size * most:
            return f"{ms // size:.0f} {unit}"
    return f"{ms // DAY_MS:.0f} days"


def counted(count: int, noun: str) -> str:
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else plural}"


def contents(lane: Lane) -> str:
    return counted(lane.entries, ENTRY_NAMES[lane.kind]) if lane.entries else "typing"


def circumstances(lane: Lane, now: int) -> str:
    """Who has the lane, or until when and why it is put off."""
    if lane.state == "running":
        return f"on {lane.holder}"
    why = f"{lane.why} (try {lane.tries + 1} is next)" if lane.why and lane.tries else lane.why
    return f"for another {duration(lane.until_ms - now)}: {why}" if lane.until_ms else why


def readable(detail: str) -> str:
    """A step's detail, with a refusal's code spelt out."""
    return REFUSALS.get(detail, detail)
