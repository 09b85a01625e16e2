"""From /stop until the model's connection closes, idle and beside 100 streaming chats."""

import asyncio
from statistics import median

from benchmarks.bench import Bench
from benchmarks.contenders import CHATLANE, Baseline, Contender
from benchmarks.results import ratio
from benchmarks.script import ContenderError
from benchmarks.workloads import Load, idle_latency_ms, play
from tests.waiting import eventually

PLACE = 4
LOAD = Load(chats=100, turns=1, deltas=100, delay=0.02)
IDLE_STOPS = 10
TURN = "/stop: ms added to an idle one-line turn, for scale"
IDLE = "/stop, idle: ms until the model's connection closes"
LOADED = "/stop, under load: ms until the model's connection closes"


async def stops_under_load(contender: Contender) -> list[float]:
    """One stop after another, for as long as most of the other chats are streaming."""
    stage, times = contender.stage, []

    def is_loaded() -> bool:
        return stage.model.active >= 0.9 * LOAD.chats

    load = asyncio.create_task(play(contender, LOAD))
    try:
        await eventually(lambda: is_loaded() or load.done(), timeout=None)
        while is_loaded():
            times.append(await stage.time_stop())
    finally:
        await load
    if not times:
        raise ContenderError("it never streamed to most of the chats at once")
    return times


async def measure(contender: Contender) -> dict[str, float]:
    return {
        TURN: await idle_latency_ms(contender),
        IDLE: 1000 * median([await contender.stage.time_stop() for _ in range(IDLE_STOPS)]),
        LOADED: 1000 * median(await stops_under_load(contender)),
    }


async def run(bench: Bench) -> None:
    figures = await bench.compare(await bench.shared(*CHATLANE, Baseline), measure)
    for title, most in ((IDLE, 1), (LOADED, 10)):
        for kind in CHATLANE:
            turns = ratio(figures[title].median(kind.name), figures[TURN].median(kind.name))
            bench.target(title, kind.name, turns, "× an idle turn", "at most", must=most)
