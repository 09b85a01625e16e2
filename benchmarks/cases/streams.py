"""2,000 answers streaming at once on one worker, then 5,000 more slowly. Each is run once."""

import asyncio
import random
import time
from contextlib import suppress
from functools import partial
from statistics import median

from benchmarks.bench import Bench
from benchmarks.contenders import Services
from benchmarks.stage import Stage
from benchmarks.workloads import Load, play
from tests.fakes.models import Asked, Reply

PLACE = 6
USUAL = Load(chats=2000, turns=1, deltas=200, delay=0.1)
MOST = Load(chats=5000, turns=1, deltas=60, delay=0.25)
LONGEST_WAIT_S = 45
AT_ONCE = "open at once, every answer delivered"
LEASES = "leases lost, by any service's log"
MEMORY = "worker's kB per stream"


def label(load: Load) -> str:
    return f"{load.chats:,} streams, {1 / load.delay:g} deltas a second"


class Gate:
    """Holds answers back until all are asked for, so that none ends before the last begins."""

    def __init__(self, stage: Stage, load: Load) -> None:
        self.opened_at = 0.0
        self._stage, self._load = stage, load
        self._open = asyncio.Event()
        stage.model.respond = self._respond

    async def _respond(self, asked: Asked) -> Reply:
        if self._stage.model.active < self._load.chats:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._open.wait(), LONGEST_WAIT_S)
        self.opened_at = self.opened_at or time.monotonic()
        self._open.set()
        reply = self._stage.script.respond(asked)
        reply.wait = random.uniform(0, reply.delay)  # Real streams are not in step.
        return reply


async def measure(load: Load, services: Services) -> dict[str, float]:
    idle = peak = services.idle_bytes["worker"]
    gate = Gate(services.stage, load)
    playing = asyncio.create_task(play(services, load))
    try:
        while not playing.done():
            peak = max(peak, services.resident_bytes()["worker"])
            await asyncio.wait([playing], timeout=0.25)
    finally:
        playing.cancel()
    run = playing.result()
    turns = [chat.turns[0] for chat in run.chats]
    # A lost lease that mattered also shows as a question asked twice, which `play` refuses.
    lost = {name: each.output.count("Lease lost") for name, each in services.running.items()}
    sample = {
        AT_ONCE: run.most_streams,
        LEASES: sum(lost.values()),
        **{f"leases lost by the {name}": count for name, count in lost.items() if count},
        MEMORY: (peak - idle) / run.most_streams / 1000,
        "worker's share of a core, %": 100 * run.cpu_s["worker"] / run.seconds,
        "seconds to open them all": gate.opened_at - turns[0].sent_at,
        "deltas a second that the fake achieved": median(
            load.deltas / (turn.requests[0].ended_at - gate.opened_at) for turn in turns
        ),
        "seconds from the last delta to the reply": median(
            turn.shown_at - turn.requests[0].ended_at for turn in turns
        ),
    }
    return {f"{label(load)}: {title}": value for title, value in sample.items()}


async def run(bench: Bench) -> None:
    for load, settings, level in (
        (USUAL, {}, "must"),
        (MOST, {"CHATLANE_WORKER_CONCURRENCY": str(MOST.chats)}, "aim"),
    ):
        async with bench.fresh(Services, **settings) as services:
            figures = await bench.compare([services], partial(measure, load), repeats=1)
        for what, unit, bound, limit in (
            (AT_ONCE, "", "at least", load.chats),
            (LEASES, "", "at most", 0),
            (MEMORY, " kB", "at most", 50),
        ):
            title = f"{label(load)}: {what}"
            value = figures[title].median(Services.name)
            bench.target(title, Services.name, value, unit, bound, **{level: limit})
