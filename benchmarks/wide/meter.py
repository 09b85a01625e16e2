"""What a piece of work costs, and how long it keeps a service from doing anything else."""

import asyncio
import http.client
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from functools import partial
from urllib.parse import urlsplit

import redis

from benchmarks.bench import Bench, collector_paused
from benchmarks.contenders.chatlane import Chatlane
from benchmarks.results import Cost, Growth
from benchmarks.script import ContenderError
from benchmarks.stage import PATIENCE_S

WITH_HEALTH = {"CHATLANE_HEALTH_PORT": "0"}
PROBE_EVERY_S = 0.02
SETTLE_S = 0.05
CPU_PER_TURN, CPU_EACH = "CPU ms a turn", "CPU ms"


def worst_wait_ms(ask: Callable[[], object], done: threading.Event) -> float:
    """It runs in a thread, so that the fakes' own work delays it little."""
    worst = 0.0
    while True:
        started = time.monotonic()
        ask()
        worst = max(worst, time.monotonic() - started)
        if done.wait(PROBE_EVERY_S):
            return 1000 * worst


def ask_health(connection: http.client.HTTPConnection) -> None:
    connection.request("GET", "/health")
    connection.getresponse().read()


async def health_urls(contender: Chatlane) -> list[str]:
    pattern = r"Serving /health.*?(http://127\.0\.0\.1:\d+)"
    return [(await running.prints(pattern))[1] for running in contender.running.values()]


@asynccontextmanager
async def probing(contender: Chatlane) -> AsyncIterator[Cost]:
    """Sets `held_ms` to the slowest answer, from Redis or any service's /health, in the block."""
    cost, done, loop = Cost(), threading.Event(), asyncio.get_running_loop()
    with ExitStack() as stack:
        asks = [stack.enter_context(redis.Redis.from_url(contender.redis_url)).ping]
        for url in await health_urls(contender):
            connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_S)
            asks.append(partial(ask_health, stack.enter_context(closing(connection))))
        threads = stack.enter_context(ThreadPoolExecutor(len(asks)))
        stack.enter_context(collector_paused())
        probes = [loop.run_in_executor(threads, worst_wait_ms, ask, done) for ask in asks]
        try:
            yield cost
        finally:
            done.set()
            waits = await asyncio.gather(*probes, return_exceptions=True)
    if failed := [wait for wait in waits if isinstance(wait, BaseException)]:
        raise ContenderError(f"a probe got no answer: {failed[0]!r}")
    cost.held_ms = max(waits)


def cpu_s(contender: Chatlane) -> float:
    """psutil counts in ticks of 10 ms, which is more than most of these jobs take."""
    total = 0.0
    for process in contender.processes.values():
        clock = ~process.pid << 3 | 2  # What clock_getcpuclockid(3) gives on Linux.
        times = process.cpu_times()
        total += time.clock_gettime(clock) + times.children_user + times.children_system
    return total


async def cpu_ms_each(contender: Chatlane, work: Callable[[], Awaitable[int]]) -> Cost:
    """`work` gives the number of things that it did."""
    async with probing(contender) as cost:
        before = cpu_s(contender)
        count = await contender.unless_it_dies(work())
        await asyncio.sleep(SETTLE_S)
        cost.value = 1000 * (cpu_s(contender) - before) / count
    return cost


async def at_both_sizes(
    bench: Bench,
    title: str,
    usual: int,
    measure: Callable[[int], Awaitable[Cost]],
    unit: str = CPU_PER_TURN,
) -> Growth:
    """`title` has a {} for the sizes."""
    for _ in range(bench.repeats):
        for size in (usual, 10 * usual):
            growth = note(bench, title, unit, usual, size, await measure(size))
    return growth


def note(bench: Bench, title: str, unit: str, usual: int, size: int, cost: Cost) -> Growth:
    title = title.format(f"{usual:,} and {10 * usual:,}")
    growth = bench.results.growth.setdefault(title, Growth(unit))
    (growth.usual if size == usual else growth.large).append(cost)
    return growth
