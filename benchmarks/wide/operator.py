"""What an operator's commands and pages cost, beside a running chatlane."""

import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from benchmarks.results import Cost
from benchmarks.script import ContenderError
from benchmarks.wide.desk import Desk
from benchmarks.wide.meter import cpu_ms_each
from tests.operations.support import TOKEN
from tests.operations.test_guard import signed_in


def children_cpu_ms() -> float:
    """Of those that have ended."""
    return 1000 * sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def command_cost(desk: Desk, *arguments: str, shows: str = "") -> Cost:
    """From its start to its exit, with what Redis and the services spend meanwhile."""

    async def work() -> int:
        status, output = await desk.contender.deployment.run(*arguments)
        if status or shows not in output:
            raise ContenderError(f"{arguments[0]} exited with {status}: {output[-300:]}")
        return 1

    before = children_cpu_ms()
    cost = await cpu_ms_each(desk.contender, work)
    cost.value += children_cpu_ms() - before
    return cost


@dataclass
class Dashboard:
    desk: Desk
    http: aiohttp.ClientSession
    csrf: str

    async def cost(self, path: str, form: dict[str, str] | None = None, times: int = 5) -> Cost:
        """Of one request, after a first one that is not counted."""
        data = form and {**form, "csrf": self.csrf}

        async def fetch(count: int) -> int:
            for _ in range(count):
                async with self.http.request("POST" if form else "GET", path, data=data) as got:
                    if got.status != 200 or not await got.read():
                        raise ContenderError(f"{path} answered {got.status}")
            return count

        await fetch(1)
        return await cpu_ms_each(self.desk.contender, lambda: fetch(times))


@asynccontextmanager
async def open_dashboard(desk: Desk) -> AsyncIterator[Dashboard]:
    env = {"CHATLANE_DASHBOARD_PORT": "0", "CHATLANE_DASHBOARD_TOKEN": TOKEN}
    contender = desk.contender
    running = await contender.deployment.start("dashboard", **env)
    address = (await running.prints(r"dashboard is at (\S+)/"))[1]
    contender.count("dashboard", running)
    try:
        async with signed_in(address) as (http, csrf):
            yield Dashboard(desk, http, csrf)
    finally:
        del contender.processes["dashboard"]
        await contender.running.pop("dashboard").terminate()
