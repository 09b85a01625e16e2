"""Secrets: where their values come from, and keeping those out of logs, Redis and chats."""

import asyncio
import re
import subprocess
from pathlib import Path

from cachetools import LRUCache

from chatlane.errors import SetupError

COMMAND_TIMEOUT_S = 20
# Anything shorter would blank out ordinary words.
SHORTEST_REDACTED = 8
# Answers may mention a local server's placeholder key, such as "lm-studio", or an address. An
# address's password is concealed by whoever parses it.
NOT_SECRET = re.compile(r"[a-z_-]{1,12}|[\w+]+://[^?]*", re.IGNORECASE)

# Bounded, because a key command may print a new key for every turn.
_known: LRUCache[str, None] = LRUCache(maxsize=256)
_permanent: set[str] = set()


def conceal(value: str, *, rotates: bool = False) -> None:
    """Have `redact` remove this value from now on."""
    if len(value) < SHORTEST_REDACTED:
        return
    if rotates:
        _known[value] = None
    else:
        _permanent.add(value)


def redact(text: str) -> str:
    for value in (*_permanent, *_known):
        text = text.replace(value, "[secret]")
    return text


class Secret:
    """A value, a file that holds it or a command that prints it, by the setting's suffix."""

    def __init__(self, setting: str, source: str) -> None:
        self.setting = setting
        self._source = source
        self._has_been_read = False

    def read(self) -> str:
        """The current value. Raises `SetupError` if there is none."""
        return self._checked(self._fetch())

    async def refresh(self) -> str:
        """`read`, without blocking the event loop on a command."""
        if self.setting.endswith("_COMMAND"):
            return self._checked(await asyncio.to_thread(self._fetch))
        return self.read()

    def _checked(self, text: str) -> str:
        value = text.strip()
        if not value or not value.isascii() or not value.isprintable():
            raise SetupError(
                f"{self.setting} is empty or has stray characters. "
                "It must give the secret alone, on one line."
            )
        if value not in _permanent and not NOT_SECRET.fullmatch(value):
            conceal(value, rotates=self._has_been_read)
        self._has_been_read = True
        return value

    def _fetch(self) -> str:
        if self.setting.endswith("_FILE"):
            try:
                return Path(self._source).expanduser().read_text(encoding="utf-8-sig")
            except (OSError, UnicodeError) as error:
                # The path is left out: people put the secret itself here by mistake.
                cause = error.strerror if isinstance(error, OSError) else "not UTF-8"
                raise SetupError(
                    f"{self.setting} cannot be read ({cause}). Point it at a text file."
                ) from None
        if self.setting.endswith("_COMMAND"):
            try:
                return subprocess.check_output(
                    self._source,
                    shell=True,
                    stdin=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=COMMAND_TIMEOUT_S,
                    encoding="utf-8",
                    errors="replace",
                )
            except subprocess.SubprocessError:
                raise SetupError(
                    f"{self.setting} failed or took over {COMMAND_TIMEOUT_S} s. "
                    "Run it in a shell to see why."
                ) from None
        return self._source
