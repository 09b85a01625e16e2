"""How long each command takes to start."""

import time
from statistics import median

from benchmarks.bench import Bench
from benchmarks.results import Figure
from benchmarks.script import ContenderError
from benchmarks.wide.desk import open_desk
from benchmarks.wide.meter import health_urls

IS_WIDE = True
RUNS = 3
FINISHING = (
    ("--help",),
    ("plan", "--bot", "builtin", "--text", "Hello"),
    ("health",),
    ("pair", "list"),
    ("block",),
    ("unblock", "telegram:1"),
    ("forget", "telegram:1"),
    ("queues",),
    ("doctor", "redis"),
    ("chat",),
)
SERVING = ("ingest", "worker", "sender", "dashboard", "run")


async def run(bench: Bench) -> None:
    async with open_desk(bench, CHATLANE_DASHBOARD_PORT="0") as desk:
        await health_urls(desk.contender)
        deployment = desk.contender.deployment

        async def seconds(*arguments: str) -> float:
            if arguments[0] == "unblock":
                await deployment.run("block", *arguments[1:])
            started, running = time.monotonic(), await deployment.start(*arguments)
            if arguments[0] in SERVING:
                await running.prints("Serving /health")
                taken = time.monotonic() - started
                await running.terminate()
                return taken
            if await running.exit_status():
                raise ContenderError(f"{arguments[0]} failed: {running.output[-300:]}")
            return time.monotonic() - started

        for arguments in (*FINISHING, *((name,) for name in SERVING)):
            end = "until /health is served" if arguments[0] in SERVING else "to its exit"
            samples = [
                1000 * median([await seconds(*arguments) for _ in range(RUNS)])
                for _ in range(bench.repeats)
            ]
            title = f"`chatlane {' '.join(arguments)}`: ms {end}"
            bench.results.figures.append(Figure(title, {desk.contender.name: samples}))
