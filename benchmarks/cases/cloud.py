"""Latency and a burst, with 2 ms to Redis and a 5 ms fsync. It needs Linux and a C compiler."""

import time
from statistics import median

import redis

from benchmarks.bench import Bench
from benchmarks.cases import latency
from benchmarks.contenders import Services
from benchmarks.contenders.distant import Distant
from benchmarks.efficiency import compare_cpu
from benchmarks.workloads import BURST


async def delays(contender: Services) -> dict[str, float]:
    """Shows what the delays really came to."""
    with redis.Redis.from_url(contender.deployment.env["REDIS_URL"]) as client:

        def ms(*command: str) -> float:
            started = time.perf_counter()
            client.execute_command(*command)
            return 1000 * (time.perf_counter() - started)

        return {
            "A round trip to Redis: ms": median(ms("PING") for _ in range(50)),
            "A durable write to Redis: ms": median(ms("INCR", "probe") for _ in range(50)),
        }


async def run(bench: Bench) -> None:
    await bench.compare(await bench.shared(Services, Distant), delays)
    await bench.compare(await bench.shared(Services, Distant), latency.measure)
    await compare_cpu(bench, "Burst in the cloud", BURST, Services, Distant)
