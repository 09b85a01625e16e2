"""A turn through each platform's adapter, with ordinary and with long replies."""

import asyncio
import itertools

from benchmarks.bench import Bench
from benchmarks.contenders import OneProcess
from benchmarks.results import Cost, Growth, ratio
from benchmarks.stage import PATIENCE_S
from benchmarks.wide.desk import Ticket, open_desk
from benchmarks.wide.meter import at_both_sizes, cpu_ms_each
from chatlane.testing import Harness, Post
from tests.conformance.test_telegram import TelegramHarness
from tests.fakes.discord import FakeDiscord
from tests.fakes.slack import FakeSlack
from tests.signal_platform.harness import SignalHarness
from tests.waiting import eventually
from tests.web.harness import WebHarness

IS_WIDE = True
HARNESSES = TelegramHarness, FakeDiscord, FakeSlack, SignalHarness, WebHarness
CHATS, TURNS_EACH = 5, 6


async def measure_platform(bench: Bench, server: Harness) -> Growth:
    name, users = server.platform.capitalize(), (f"User{n}" for n in itertools.count())
    env = {"TELEGRAM_BOT_TOKEN": "", **server.settings, f"{name.upper()}_RATE_LIMIT": "0"}
    async with open_desk(bench, **env) as desk:

        def has_ended(chat: object, ending: str) -> bool:
            """A preview has a button, and a long reply may come as a file."""
            return any(
                not shown.buttons
                and ending.encode() in b"".join([shown.text.encode(), *shown.files])
                for shown in server.shown(chat)[-2:]
            )

        async def talk(user: str, turns: int, ticket: Ticket) -> None:
            chat = server.private_chat(user)
            for _ in range(turns):
                question, ending = desk.open(ticket)
                await server.say(chat, Post(question, user))
                await eventually(lambda end=ending: has_ended(chat, end), PATIENCE_S, 0.02)

        async def cost(chats: int, turns: int, ticket: Ticket, waves: int = 1) -> Cost:
            async def work() -> int:
                for _ in range(waves):
                    await asyncio.gather(*(talk(next(users), turns, ticket) for _ in range(chats)))
                return waves * chats * turns

            return await cpu_ms_each(desk.contender, work)

        await server.connected()
        await cost(CHATS, 2, Ticket())
        ordinary = await at_both_sizes(
            bench,
            f"{name}: {{}} chats at once",
            CHATS,
            lambda chats: cost(chats, TURNS_EACH, Ticket(), waves=max(20 // chats, 1)),
        )
        await at_both_sizes(
            bench,
            f"{name}: replies of {{}} characters",
            3000,
            lambda chars: cost(2, 1, Ticket(reply_chars=chars), waves=max(60_000 // chars, 5)),
        )
        return ordinary


async def run(bench: Bench) -> None:
    costs = {}
    for harness in HARNESSES:
        server = harness()
        with bench.noting_failure(OneProcess):
            async with server.serve():
                costs[server.platform] = (await measure_platform(bench, server)).medians[1]
    telegram = costs.pop("telegram", None)
    for platform, cost in costs.items():
        title = f"{platform.capitalize()}, {10 * CHATS} chats at once: CPU a turn"
        times = ratio(cost, telegram)
        bench.target(title, OneProcess.name, times, "× Telegram", "at most", must=1.5)
