"""Long questions and histories, images, PDFs, tools, Anthropic's stream and the webhook."""

import json
import random
from collections.abc import Callable

from benchmarks.bench import Bench
from benchmarks.contenders import OneProcess
from benchmarks.results import Cost
from benchmarks.wide.desk import Desk, Ticket, open_desk
from benchmarks.wide.meter import at_both_sizes, cpu_ms_each
from chatlane.botfile.reader import BUILT_IN
from tests.fakes import mcp_launch
from tests.fakes.models import FakeAnthropic
from tests.fakes.telegram.people import JPEG
from tests.reading import samples
from tests.redis_server import free_port

IS_WIDE = True
LINE = "The tenant shall keep the premises in good repair, fair wear and tear excepted."


async def cost(desk: Desk, ticket: Ticket, chats: int, turns: int, waves: int = 1) -> Cost:
    """Each wave is of new chats, so that the history stays short."""

    async def work() -> int:
        return sum([await desk.talk(desk.people(chats), turns, ticket) for _ in range(waves)])

    await desk.talk(desk.people(1), 1, ticket)
    return await cpu_ms_each(desk.contender, work)


async def vary(
    bench: Bench, desk: Desk, title: str, usual: int, ticket: Callable[[int], Ticket], waves: int
) -> None:
    await at_both_sizes(bench, title, usual, lambda size: cost(desk, ticket(size), 2, 1, waves))


def long_question(chars: int) -> Ticket:
    """From 2,000 characters on, a Telegram message waits for the rest of a paste."""
    return Ticket(f"{LINE} " * (chars // (len(LINE) + 1)) + "Is that fair?")


def photo(kilobytes: int) -> Ticket:
    data = JPEG + random.Random(0).randbytes(1000 * kilobytes)
    return Ticket(
        "What is in this photo?",
        send=lambda person, text: person.sends_photo(data, text),
        is_complete=lambda asked: asked.images == [("image/jpeg", data)],
    )


def pdf(pages: int) -> Ticket:
    data = samples.pdf(*(f"{LINE}\n" * 12 + f"Clause {n + 1} ends." for n in range(pages)))
    return Ticket(
        "Sum up this lease.",
        send=lambda person, text: person.sends_document("lease.pdf", data, caption=text),
        is_complete=lambda asked: f"Clause {pages} ends." in asked.question,
    )


def tool_loop(rounds: int, tools: int = 0) -> Ticket:
    return Ticket(
        "Add these numbers up for me.",
        tool_call=("add", '{"a": 20, "b": 22}'),
        tool_rounds=rounds,
        is_complete=lambda asked: (
            len(asked.tools) >= tools and all("42" in result for result in asked.tool_results)
        ),
    )


async def with_history(desk: Desk, turns: int) -> Cost:
    people = desk.people(5)
    await desk.talk(people, turns, Ticket())
    recall = Ticket(
        "What did I ask you earlier, at the start of our conversation?",
        is_complete=lambda asked: len(asked.messages) > 2 * turns,
    )
    return await cpu_ms_each(desk.contender, lambda: desk.talk(people, 8, recall))


def bot_with_tools(bench: Bench, count: int) -> str:
    command = mcp_launch.command("--fillers", str(count - mcp_launch.TOOL_COUNT))
    server = f'[mcp.fake]\ncommand = {json.dumps(command)}\nallow = "everyone"\n'
    path = bench.folder / f"tools-{count}.toml"
    path.write_text(f'{BUILT_IN.read_text()}\n{server}defaultAction = "include"\n')
    return str(path)


async def inputs(bench: Bench) -> None:
    async with open_desk(bench, CHATLANE_CONTEXT_TOKENS="200000") as desk:
        await vary(bench, desk, "A question of {} characters", 190, long_question, 30)
        await vary(bench, desk, "An image of {} kB", 400, photo, 6)
        await vary(bench, desk, "A PDF of {} pages", 5, pdf, 2)
        await at_both_sizes(bench, "Recalling {} turns", 20, lambda n: with_history(desk, n))


async def tools(bench: Bench) -> None:
    async with (
        open_desk(bench, CHATLANE_BOT=bot_with_tools(bench, 10)) as few,
        open_desk(bench, CHATLANE_BOT=bot_with_tools(bench, 100)) as many,
    ):
        desks = {10: few, 100: many}
        await many.talk(many.people(1), 1, tool_loop(1))
        await vary(bench, few, "{} rounds of MCP calls", 1, tool_loop, 12)
        await at_both_sizes(
            bench,
            "One call, with {} MCP tools on offer",
            10,
            lambda count: cost(desks[count], tool_loop(1, count), 2, 1, 20),
        )


async def anthropic(bench: Bench) -> None:
    async with open_desk(bench, FakeAnthropic) as desk:
        title = "Anthropic: replies of {} characters"
        await vary(bench, desk, title, 3000, lambda chars: Ticket(reply_chars=chars), 12)


async def webhook(bench: Bench) -> None:
    port = str(free_port())
    env = {"TELEGRAM_WEBHOOK_URL": f"http://127.0.0.1:{port}/hook", "TELEGRAM_WEBHOOK_PORT": port}
    async with open_desk(bench, **env) as desk:
        await at_both_sizes(
            bench,
            "Telegram's webhook: {} chats at once",
            5,
            lambda chats: cost(desk, Ticket(), chats, 6, waves=max(20 // chats, 1)),
        )


async def run(bench: Bench) -> None:
    for group in (inputs, tools, anthropic, webhook):
        with bench.noting_failure(OneProcess):
            await group(bench)
