"""One contender's fake Telegram and fake model, and the people who talk to it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from benchmarks.script import ContenderError, Script, Turn
from tests.fakes.models import FakeModel, FakeOpenAI
from tests.fakes.telegram import FakeTelegram, Person

PATIENCE_S = 120
STREAMING_BEFORE_STOP_S = 0.05


@dataclass
class Chat:
    person: Person
    turns: list[Turn]

    async def play(self, pause_s: float = 0, turns: slice = slice(None)) -> None:
        """Ask each question once the last is answered in full."""
        for turn in self.turns[turns]:
            turn.sent_at = time.monotonic()
            self.person.says(turn.question)
            try:
                await self.person.sees(turn.last_line, PATIENCE_S)
            except TimeoutError:
                last = self.person.chat.texts[-1:]
                raise ContenderError(f"no answer in {PATIENCE_S} s, after {last}") from None
            turn.shown_at = self.person.chat.seen[-1].at
            await asyncio.sleep(pause_s)

    def check(self) -> None:
        """The chat holds every answer, whole, once and in order, and nothing else."""
        rest = "\n".join(self.person.chat.texts)
        for turn in self.turns:
            start, end, rest = rest.partition(turn.last_line)
            turn.check(start + end)
        if rest.strip():
            raise ContenderError(f"a message too many: {rest!r}")

    @property
    def previews(self) -> int:
        """Typing, drafts and edits."""
        return len(self.person.chat.seen) - len(self.person.chat.messages)


@dataclass
class Stage:
    telegram: FakeTelegram
    model: FakeModel
    script: Script

    @property
    def env(self) -> dict[str, str]:
        return self.telegram.env | self.model.env

    def chats(self, count: int, turns: int, deltas: int, delay: float = 0) -> list[Chat]:
        """New users, with all that they will ask and be told."""
        return [
            Chat(self.telegram.user(), self.script.conversation(turns, deltas, delay))
            for _ in range(count)
        ]

    async def time_stop(self) -> float:
        """Seconds from /stop, in mid-answer, until the model's connection closes."""
        [chat] = self.chats(1, turns=1, deltas=200, delay=0.02)
        [turn] = chat.turns
        turn.reply.ending = "hang"
        try:
            async with asyncio.timeout(PATIENCE_S):
                chat.person.says(turn.question)
                await turn.reply.started
                await asyncio.sleep(STREAMING_BEFORE_STOP_S)
                sent_at = time.monotonic()
                chat.person.says("/stop")
                await turn.reply.closed
                await chat.person.sees("Stopped", PATIENCE_S)
        except TimeoutError:
            raise ContenderError("/stop did not end the answer") from None
        return turn.requests[0].ended_at - sent_at

    def clear(self) -> None:
        """Drop the records of finished work, so that the fakes stay as fast as they began."""
        self.telegram.calls.clear()
        self.telegram.chats.clear()
        self.script.turns.clear()
        self.model.most_active = 0


@asynccontextmanager
async def open_stage(provider: type[FakeModel] = FakeOpenAI) -> AsyncIterator[Stage]:
    script = Script()
    async with FakeTelegram() as telegram, provider(script.respond, record=False) as model:
        yield Stage(telegram, model, script)
