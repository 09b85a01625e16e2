"""2,000 answers streaming at once on one worker, then 5,000 more slowly. Each is run once."""

import asyncio
from functools import partial
from statistics import mean

from benchmarks.bench import Bench
from benchmarks.contenders import Services
from benchmarks.script import ContenderError
from benchmarks.workloads import Load, play

PLACE = 6
USUAL = Load(chats=2000, turns=1, deltas=200, delay=0.1)
MOST = Load(chats=5000, turns=1, deltas=120, delay=0.25)
AT_ONCE = "at once, none lost, no lease lost"
MEMORY = "worker's kB per stream"


def label(load: Load) -> str:
    return f"{load.chats:,} streams, {1 / load.delay:g} deltas a second"


async def measure(load: Load, services: Services) -> dict[str, float]:
    idle = peak = services.idle_bytes["worker"]
    playing = asyncio.create_task(play(services, load))
    while not playing.done():
        peak = max(peak, services.resident_bytes()["worker"])
        await asyncio.wait([playing], timeout=0.25)
    # A lost lease also shows as a question asked twice, which `play` refuses.
    run = playing.result()
    for name, running in services.running.items():
        if lost := running.output.count("Lease lost"):
            raise ContenderError(f"{name} lost {lost} leases")
    requests = [chat.turns[0].requests[0] for chat in run.chats]
    sample = {
        AT_ONCE: run.most_streams,
        "deltas a second that the fake achieved": mean(
            load.deltas / (asked.ended_at - asked.started_at) for asked in requests
        ),
        MEMORY: (peak - idle) / run.most_streams / 1000,
        "worker's share of a core, %": 100 * run.cpu_s["worker"] / run.seconds,
        "ms added to a turn": run.added_ms,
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
            (MEMORY, " kB", "at most", 50),
        ):
            title = f"{label(load)}: {what}"
            value = figures[title].median(Services.name)
            bench.target(title, Services.name, value, unit, bound, **{level: limit})
