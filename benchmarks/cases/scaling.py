"""Throughput of 1, 2 and 4 workers, each limited to 10 turns at once."""

from functools import partial

from benchmarks.bench import Bench
from benchmarks.contenders import Services
from benchmarks.script import ContenderError
from benchmarks.workloads import Load, play

PLACE = 7
CONCURRENCY = 10
LOAD = Load(chats=80, turns=1, deltas=25, delay=0.02)
MOST_WARM_UPS = 30


async def grow(services: Services, workers: int) -> None:
    """Return once this many workers are all taking turns."""
    for number in range(2, workers + 1):
        if (name := f"worker {number}") not in services.running:
            await services.add("worker", name)
    everyone = Load(workers * CONCURRENCY, 1, LOAD.deltas, LOAD.delay)
    for _ in range(MOST_WARM_UPS):
        if (await play(services, everyone)).most_streams == everyone.chats:
            return
    raise ContenderError(f"{workers} workers never ran {everyone.chats} turns at once")


async def measure(workers: int, services: Services) -> dict[str, float]:
    run = await play(services, LOAD)
    title = f"Scaling, half-second answers, {workers} × {CONCURRENCY} at once: turns per second"
    return {title: run.turns / run.seconds}


async def run(bench: Bench) -> None:
    async with bench.fresh(Services, CHATLANE_WORKER_CONCURRENCY=str(CONCURRENCY)) as services:
        for workers in (1, 2, 4):
            await grow(services, workers)
            await bench.compare([services], partial(measure, workers))
