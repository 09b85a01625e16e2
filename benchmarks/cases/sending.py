"""Sending as the bot, through the API and the CLI, and opening a page of long replies."""

from functools import partial

import aiohttp

from benchmarks import corpus
from benchmarks.bench import Bench
from benchmarks.cases.web import api_session, as_guest, web_settings
from benchmarks.results import Cost
from benchmarks.stage import PATIENCE_S
from benchmarks.wide.desk import Desk, Ticket, open_desk
from benchmarks.wide.meter import CPU_EACH, at_both_sizes, cpu_ms_each
from benchmarks.wide.operator import command_cost
from tests.waiting import eventually
from tests.web.support import listens, visitors

IS_WIDE = True
MESSAGES, TURNS_ON_A_PAGE, OPENINGS = 20, 25, 3


def markdown(chars: int) -> str:
    return "".join(corpus.answer(1, chars // corpus.CHARS_PER_DELTA))


async def by_api(desk: Desk, session: aiohttp.ClientSession, chars: int) -> Cost:
    async def work() -> int:
        for person in desk.people(MESSAGES):
            body = {"channel": f"telegram:{person.id}", "text": markdown(chars)}
            async with session.post("/v1/send", json=body, raise_for_status=True):
                await person.sees(corpus.last_line(1), PATIENCE_S)
        return MESSAGES

    return await cpu_ms_each(desk.contender, work)


async def by_command(desk: Desk, chars: int) -> Cost:
    [person] = desk.people(1)
    cost = await command_cost(desk, "send", "--", f"telegram:{person.id}", markdown(chars))
    await person.sees(corpus.last_line(1), PATIENCE_S)
    return cost


async def opening(desk: Desk, url: str, chars: int) -> Cost:
    async with visitors(url) as visit:
        visitor = as_guest(visit())
        for _ in range(TURNS_ON_A_PAGE):
            question, ending = desk.open(Ticket(reply_chars=chars))
            await visitor.says(question)
            await visitor.sees(ending)

        async def work() -> int:
            for _ in range(OPENINGS):
                tab = visit()
                tab.headers = visitor.headers
                await eventually(lambda tab=tab: len(tab.lines) == 2 * TURNS_ON_A_PAGE)
            return OPENINGS

        return await cpu_ms_each(desk.contender, work)


async def run(bench: Bench) -> None:
    url, settings = web_settings()
    async with open_desk(bench, **settings, WEB_RATE_LIMIT="0") as desk, api_session(url) as api:
        await listens(url)
        await desk.talk(desk.people(1), 1, Ticket())  # Starting up is over by the end of this.
        for title, measure in (
            ("`POST /v1/send`, with {} characters", partial(by_api, desk, api)),
            ("`chatlane send`, with {} characters", partial(by_command, desk)),
            ("Opening the page on 25 replies of {} characters", partial(opening, desk, url)),
        ):
            await at_both_sizes(bench, title, 3000, measure, CPU_EACH)
