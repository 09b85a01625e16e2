import os
import re
import tempfile
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from unittest.mock import patch

from chatlane.platforms.terminal import TerminalAdapter, adapter, screen
from chatlane.testing import Conformance, Harness, Shown

STYLED = {
    "bold": r"\x1b\[1m(.*?)\x1b\[22m",
    "italic": r"\x1b\[3m(.*?)\x1b\[23m",
    "code": r"\x1b\[36m(.*?)\x1b\[39m",
}


class TerminalHarness(Harness):
    """Input is a pipe, and output a terminal."""

    platform = "terminal"
    features = ("formatting", "files")

    @asynccontextmanager
    async def serve(self):
        self.written = []
        with (
            tempfile.TemporaryDirectory() as self.folder,
            patch.object(
                adapter, "print", lambda text, **_: self.written.append(text), create=True
            ),
            patch.object(screen, "sys"),  # Its stdout then claims to be a terminal.
            patch("sys.stdin") as self.stdin,
            ExitStack() as self.pipes,
        ):
            self.stdin.isatty.return_value = False
            yield

    def create(self, env, state):
        async def all_answered():
            pass

        reading, writing = os.pipe()
        self.stdin.fileno.return_value = reading  # Left open: a thread may still be reading it.
        self.keyboard = self.pipes.enter_context(os.fdopen(writing, "w", encoding="utf-8"))
        return TerminalAdapter(all_answered, Path(self.folder))

    def private_chat(self, user):
        return "the terminal"

    async def say(self, chat, post):
        print(post.text, file=self.keyboard, flush=True)
        return ""

    def shown(self, chat):
        return [_shown(text) for text in self.written]


def _shown(output):
    text = re.sub(r"\x1b\[\d+m", "", output).strip()
    saved = re.fullmatch(r"Saved (.+)", text)
    return Shown(
        text,
        styled=[(s, found) for s, marks in STYLED.items() for found in re.findall(marks, output)],
        files=[Path(saved[1]).read_bytes()] if saved else [],
    )


class TestTerminal(Conformance):
    harness = TerminalHarness
