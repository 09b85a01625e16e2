"""The terminal as a platform: each line is a message."""

import asyncio
import sys
import threading
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from chatlane.adapter import Delivery, Intake, Outcome, Rate, Refused, Sent
from chatlane.messages import Activity, File, InboundMessage, Reply
from chatlane.platforms.terminal.screen import Screen

CHANNEL = "terminal:chat"
USER = "terminal:you"


class TerminalAdapter:
    platform = "terminal"
    exclusive = False

    def __init__(self, all_answered: Callable[[], Awaitable[None]], files: Path) -> None:
        """`all_answered` returns once the chat has nothing in flight. `files` gets attachments."""
        self._all_answered = all_answered
        self._files = files
        self._screen = Screen()
        self._is_typed = sys.stdin.isatty()
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self.finished = asyncio.Event()
        self.model_unreachable = False

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._read_input, args=(loop,), daemon=True).start()

    async def close(self) -> None:
        self._screen.status("")

    async def run(self, intake: Intake) -> None:
        answered = asyncio.create_task(self._prompt_when_answered())
        try:
            while (line := await self._lines.get()) is not None:
                # A script's `/new` or `/status` means "after the line before".
                if not (self._is_typed or line.startswith("/stop")):
                    await answered
                if self.finished.is_set():
                    return
                answered.cancel()
                if line.strip():
                    event_id = f"terminal:{uuid.uuid4().hex}"
                    message = InboundMessage(
                        channel=CHANNEL, event_id=event_id, sender=USER, text=line
                    )
                    await intake.accept([message])
                answered = asyncio.create_task(self._prompt_when_answered())
            await answered
            self.finished.set()
        finally:
            answered.cancel()

    def split(self, reply: Reply) -> Sequence[Reply | File]:
        return [reply, *reply.files]

    async def send(self, part: Reply | File, delivery: Delivery) -> Outcome:
        try:
            if isinstance(part, File):
                self._screen.write(self._screen.render(Reply(f"Saved {self._save(part)}")))
                return Sent()
            self._screen.write(self._screen.render(part))
        except BrokenPipeError:
            self.finished.set()
            return Refused("the output was closed")
        if part.problem == "outage" and not self._is_typed:
            self.model_unreachable = True
            self.finished.set()
        return Sent()

    async def indicate_working(self, channel: str, activity: Activity) -> None:
        self._screen.status("" if activity.ended else activity.text or "thinking…")

    def rates(self, channel: str, *, activity: bool) -> Sequence[Rate]:
        return ()

    def status_text(self) -> str:
        return "Platform: terminal"

    async def _prompt_when_answered(self) -> None:
        await self._all_answered()
        if self._is_typed:
            self._screen.prompt()

    def _save(self, file: File) -> Path:
        self._files.mkdir(parents=True, exist_ok=True)
        path = self._files / f"{uuid.uuid4().hex[:8]}-{Path(file.name).name}"
        path.write_bytes(file.data)
        return path

    def _read_input(self, loop: asyncio.AbstractEventLoop) -> None:
        # Not sys.stdin itself: Python aborts at exit if a thread is still inside that object.
        with (
            suppress(RuntimeError),  # The loop has closed.
            open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as text,
        ):
            for line in text:
                loop.call_soon_threadsafe(self._lines.put_nowait, line.rstrip("\n"))
            loop.call_soon_threadsafe(self._lines.put_nowait, None)
