"""From starting a service until the message that was waiting for it is answered."""

import asyncio
import time

from benchmarks.bench import Bench
from benchmarks.contenders import Services

PLACE = 5.5
TITLES = {name: f"Start of the {name}, until a reply: s" for name in ("worker", "sender", "ingest")}
ARRIVAL_S = 0.3
"""For the message to get as far as the missing service."""


async def measure(contender: Services) -> dict[str, float]:
    seconds = {}
    for service, title in TITLES.items():
        await contender.running.pop(service).terminate()
        [chat] = contender.stage.chats(1, turns=1, deltas=1)
        playing = asyncio.create_task(chat.play())
        await asyncio.sleep(ARRIVAL_S)
        started = time.monotonic()
        await contender.add(service)
        await contender.unless_it_dies(playing)
        chat.check()
        seconds[title] = chat.turns[0].shown_at - started
    return seconds


async def run(bench: Bench) -> None:
    async with bench.fresh(Services) as contender:
        figures = await bench.compare([contender], measure)
    for title in (TITLES["worker"], TITLES["sender"]):
        bench.target(
            title, Services.name, figures[title].median(Services.name), " s", "at most", must=1
        )
