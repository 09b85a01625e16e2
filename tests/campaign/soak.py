"""Memory over a long run, and CPU once it is over. `python -m tests.campaign.soak` runs it."""

import asyncio
import tempfile
from collections import Counter
from pathlib import Path

import click
import psutil
import uvloop

from tests.campaign.stage import staged
from tests.waiting import eventually

ROUNDS = 5
IN_FLIGHT = 500
IDLE_S = 20
MEGABYTE = 2**20


async def soak(messages, chats, model, folder):
    async with staged(folder) as stage:
        stage.model.record = False
        stage.fleet.env |= {"CHATLANE_USER_RATE_LIMIT": "0", "CHATLANE_LOG_LEVEL": "warning"}
        if model == "echo":
            stage.fleet.env["CHATLANE_MODEL"] = "echo"
        processes = {m.service: psutil.Process(m.pid) for m in await stage.fleet.start()}
        processes["redis"] = psutil.Process(stage.server.pid)

        await _show_idle_cpu(processes, chats=0)
        per_round = messages // ROUNDS
        for sent in range(per_round, messages + 1, per_round):
            for first in range(sent - per_round, sent, IN_FLIGHT):
                await _talk(stage, range(first, min(first + IN_FLIGHT, sent)), chats)
            sizes = {name: process.memory_info().rss for name, process in processes.items()}
            click.echo(f"{sent} messages. Resident MB: {_in_megabytes(sizes.items())}")
            click.echo(f"  Redis's data, MB: {await _data_by_kind(stage.redis)}")
        await _show_idle_cpu(processes, min(chats, messages))


async def _talk(stage, numbers, chats):
    people = [stage.telegram.user(id=1 + number % chats) for number in numbers]
    for number, person in zip(numbers, people, strict=True):
        person.says(f"What comes after {number}?")
    await eventually(stage.is_idle, 300)
    active = {person.chat for person in people}
    answers = sum(len(chat.messages) for chat in active)
    assert answers == len(numbers), f"{answers} answers to {len(numbers)} messages"
    stage.telegram.calls.clear()
    for chat in active:
        chat.seen, chat.messages, chat.history = [], [], {}


async def _show_idle_cpu(processes, chats):
    await asyncio.sleep(5)  # Lets timed jobs that run at start-up pass.
    for process in processes.values():
        process.cpu_percent()
    await asyncio.sleep(IDLE_S)
    shares = ", ".join(f"{name} {process.cpu_percent()}" for name, process in processes.items())
    click.echo(f"{chats} idle chats. % of a core: {shares}")


async def _data_by_kind(redis):
    sizes, cursor = Counter(), None
    while cursor != 0:
        cursor, keys = await redis.scan(cursor or 0, count=5000)
        async with redis.pipeline(transaction=False) as asking:
            for key in keys:
                asking.memory_usage(key)
            for key, size in zip(keys, await asking.execute(), strict=True):
                sizes[key.decode().split(":")[1]] += size or 0
    largest = sizes.most_common(5)
    return _in_megabytes([*largest, ("other", sizes.total() - sum(size for _, size in largest))])


def _in_megabytes(sizes):
    return ", ".join(f"{name} {size / MEGABYTE:.1f}" for name, size in sizes)


@click.command(context_settings={"show_default": True})
@click.option("--messages", default=30_000)
@click.option("--chats", default=50, help="They take turns to write.")
@click.option("--model", type=click.Choice(["http", "echo"]), default="http")
def main(**options):
    """Send messages through real services, and measure them after each fifth."""
    with tempfile.TemporaryDirectory(prefix="chatlane-soak-") as folder:
        uvloop.run(soak(**options, folder=Path(folder)))


if __name__ == "__main__":
    main()
