"""The loads that several cases put on a contender."""

import asyncio
import time
from dataclasses import dataclass
from statistics import median

from benchmarks.contenders.base import Contender
from benchmarks.stage import Chat

SETTLE_S = 0.2
"""Work that follows the last reply, such as recording its delivery, counts too."""


@dataclass(frozen=True)
class Load:
    chats: int
    turns: int
    deltas: int
    delay: float = 0
    """Seconds between deltas."""
    pause: float = 0
    """Seconds between an answer and the chat's next question."""


BURST = Load(chats=50, turns=6, deltas=200)
PACED = Load(chats=100, turns=1, deltas=200, delay=0.02)
WARM_UP = Load(chats=10, turns=2, deltas=200), Load(chats=10, turns=1, deltas=40, delay=0.02)


@dataclass
class Run:
    chats: list[Chat]
    seconds: float
    cpu_s: dict[str, float]
    """By process."""
    most_streams: int

    @property
    def turns(self) -> int:
        return sum(len(chat.turns) for chat in self.chats)

    @property
    def turns_per_cpu_second(self) -> float:
        return self.turns / sum(self.cpu_s.values())

    @property
    def added_ms(self) -> float:
        return 1000 * median(turn.added_s for chat in self.chats for turn in chat.turns)


async def play(contender: Contender, load: Load) -> Run:
    """Raises ContenderError unless every reply is right."""
    stage = contender.stage
    stage.clear()
    chats = stage.chats(load.chats, load.turns, load.deltas, load.delay)
    run = await play_chats(contender, chats, load.pause)
    for chat in chats:
        chat.check()
    return run


async def play_chats(
    contender: Contender,
    chats: list[Chat],
    pause_s: float = 0,
    *,
    turns: slice = slice(None),
    settle_s: float = SETTLE_S,
) -> Run:
    before, started = contender.cpu_s(), time.monotonic()
    await contender.unless_it_dies(asyncio.gather(*(chat.play(pause_s, turns) for chat in chats)))
    seconds = time.monotonic() - started
    await asyncio.sleep(settle_s)
    cpu_s = {name: used - before[name] for name, used in contender.cpu_s().items()}
    return Run(chats, seconds, cpu_s, contender.stage.model.most_active)


async def idle_latency_ms(contender: Contender, deltas: int = 1) -> float:
    """The median that one chat's turn takes, when the model takes no time."""
    return (await play(contender, Load(chats=1, turns=25, deltas=deltas, pause=0.02))).added_ms


async def warm_up(contender: Contender) -> None:
    for load in WARM_UP:
        await play(contender, load)
    contender.idle_bytes = contender.resident_bytes()
