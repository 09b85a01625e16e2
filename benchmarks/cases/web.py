"""The web platform: CPU a turn beside Telegram, and 2,000 open streams on one ingest."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from functools import partial
from statistics import median

import aiohttp

from benchmarks.bench import Bench
from benchmarks.contenders import OneProcess, Services
from benchmarks.results import Figure
from benchmarks.script import ContenderError
from benchmarks.stage import PATIENCE_S
from benchmarks.wide.desk import Desk, Ticket, open_desk
from benchmarks.wide.meter import cpu_ms_each
from tests.fakes.models import Reply
from tests.redis_server import free_port
from tests.waiting import eventually
from tests.web.support import KEY, SITE, Visitor, listens, visitors

CHATS, TURNS_EACH = 50, 6
STREAMS = 2000

_users = (f"user{number}" for number in itertools.count())
_networks = itertools.count()


def web_settings() -> tuple[str, dict[str, str]]:
    port = str(free_port())
    settings = {"WEB_PORT": port, "WEB_API_KEY": KEY, "WEB_ORIGINS": SITE, "WEB_PROXIES": "1"}
    return f"http://127.0.0.1:{port}", settings


def as_guest(visitor: Visitor) -> Visitor:
    """Each has an address of their own, as a proxy would report it, so the default limits apply."""
    visitor.headers["X-Forwarded-For"] = f"2001:db8:{next(_networks):x}::1"
    return visitor


def api_session(url: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        url,
        headers={"Authorization": f"Bearer {KEY}"},
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),
    )


async def ask_api(session: aiohttp.ClientSession, user: str, question: object) -> str:
    body = {"messages": [{"role": "user", "content": question}], "user": user, "stream": True}
    async with session.post("/v1/chat/completions", json=body) as response:
        lines = (await response.text()).splitlines()
    chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    if response.status != 200 or "error" in chunks[-1]:
        raise ContenderError(f"the API answered {lines[-2:]}")
    return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)


async def talk_by_api(desk: Desk, session: aiohttp.ClientSession) -> None:
    user = next(_users)
    for _ in range(TURNS_EACH):
        question, ending = desk.open(Ticket())
        if ending not in await ask_api(session, user, question):
            raise ContenderError("the API gave the wrong answer")


async def talk_on_page(desk: Desk, visitor: Visitor) -> None:
    for _ in range(TURNS_EACH):
        question, ending = desk.open(Ticket())
        await visitor.says(question)
        await visitor.sees(ending)


async def measure_cpu(bench: Bench) -> None:
    """One process serves all three in turn."""
    url, settings = web_settings()
    async with (
        open_desk(bench, **settings) as desk,
        api_session(url) as session,
    ):
        await listens(url)

        async def in_all_chats(talk: Callable[[], Awaitable[None]]) -> int:
            await asyncio.gather(*(talk() for _ in range(CHATS)))
            return CHATS * TURNS_EACH

        async def on_pages() -> int:
            async with visitors(url) as visit:
                return await in_all_chats(lambda: talk_on_page(desk, as_guest(visit())))

        ways = {
            "Telegram": lambda: desk.talk(desk.people(CHATS), TURNS_EACH, Ticket()),
            "The page": on_pages,
            "The API": partial(in_all_chats, partial(talk_by_api, desk, session)),
        }
        costs: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(1 + bench.repeats):
            for name, work in ways.items():
                costs[name].append((await cpu_ms_each(desk.contender, work)).value)
    for name, (_warm_up, *samples) in costs.items():
        title = f"{name}, {CHATS} chats at once: CPU ms a turn"
        bench.results.figures.append(Figure(title, {OneProcess.name: samples}))
        if name != "Telegram":
            times = median(samples) / median(costs["Telegram"][1:])
            bench.target(title, OneProcess.name, times, "× Telegram", "at most", must=1.5)


async def ask_on_pages(url: str) -> list[str]:
    async def ask(visitor: Visitor) -> str:
        await eventually(lambda: visitor.is_connected, PATIENCE_S, 0.5)
        await visitor.says("Hello")
        return (await eventually(lambda: visitor.texts[1:], 3 * PATIENCE_S, 0.5))[0]

    async with visitors(url) as visit:
        return await asyncio.gather(*(ask(as_guest(visit())) for _ in range(STREAMS)))


async def ask_by_api(url: str) -> list[str]:
    async with api_session(url) as session:
        return await asyncio.gather(*(ask_api(session, next(_users), "Hi") for _ in range(STREAMS)))


async def measure_streams(
    bench: Bench, name: str, ask_all: Callable[[str], Awaitable[list[str]]]
) -> None:
    """Every answer stops halfway until all have begun. The figure is the ingest's peak."""
    url, settings = web_settings()
    async with bench.fresh(Services, **settings) as services:
        await listens(url)
        model, half = services.stage.model, "word " * 80
        reply = Reply([half], ending="hang")
        model.respond = lambda asked: reply
        idle = peak = services.resident_bytes()["ingest"]
        asking = asyncio.ensure_future(ask_all(url))
        try:
            async with asyncio.timeout(3 * PATIENCE_S):
                while not asking.done():
                    await asyncio.wait([asking], timeout=0.25)
                    peak = max(peak, services.resident_bytes()["ingest"])
                    if model.active >= STREAMS:
                        reply.release(half, "The end.")
        finally:
            asking.cancel()
        if asking.result() != [f"{half}{half}The end."] * STREAMS:
            raise ContenderError("an answer was wrong")
    title = f"{name}: {STREAMS:,} open streams, ingest's kB each"
    kb = (peak - idle) / STREAMS / 1000
    bench.results.figures.append(Figure(title, {Services.name: [kb]}))
    bench.target(title, Services.name, kb, " kB", "at most", must=100)


async def run(bench: Bench) -> None:
    await measure_cpu(bench)
    await measure_streams(bench, "The page", ask_on_pages)
    await measure_streams(bench, "The API", ask_by_api)
