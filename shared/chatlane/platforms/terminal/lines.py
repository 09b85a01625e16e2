"""Where the terminal chat's messages come from: a keyboard or a pipe."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from prompt_toolkit.formatted_text import StyleAndTextTuples


class Lines(Protocol):
    def __aiter__(self) -> AsyncIterator[str]: ...

    def show_status(self, text: str) -> None: ...


class Pipe:
    def __init__(self) -> None:
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._reader: threading.Thread | None = None

    async def __aiter__(self) -> AsyncIterator[str]:
        if self._reader is None:
            loop = asyncio.get_running_loop()
            self._reader = threading.Thread(target=self._read, args=(loop,), daemon=True)
            self._reader.start()
        while (line := await self._lines.get()) is not None:
            yield line

    def show_status(self, text: str) -> None:
        pass

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        # Not sys.stdin itself: Python aborts at exit if a thread is still inside that object.
        with (
            suppress(RuntimeError),  # The loop has closed.
            open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as text,
        ):
            for line in text:
                loop.call_soon_threadsafe(self._lines.put_nowait, line.rstrip("\n"))
            loop.call_soon_threadsafe(self._lines.put_nowait, None)


class Keyboard:
    """With line editing. A paste is one message, and Ctrl-C stops an answer before it leaves."""

    def __init__(self) -> None:
        from prompt_toolkit import PromptSession

        self._session: PromptSession[str] = PromptSession(self._prompt)
        self._status = ""

    async def __aiter__(self) -> AsyncIterator[str]:
        from prompt_toolkit.patch_stdout import patch_stdout

        # Replies appear above the line that is being typed.
        with patch_stdout(raw=True):
            while True:
                try:
                    yield await self._session.prompt_async(handle_sigint=False)
                except EOFError:
                    return
                except KeyboardInterrupt:
                    if not self._status:
                        return
                    yield "/stop"

    def show_status(self, text: str) -> None:
        self._status = text
        self._session.app.invalidate()

    def _prompt(self) -> "StyleAndTextTuples":
        is_editing = self._status and not self._session.app.is_done
        return [("ansibrightblack", f"{self._status}\n" if is_editing else ""), ("bold", "> ")]
