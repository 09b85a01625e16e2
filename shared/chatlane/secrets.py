"""Secrets: where their values come from, and keeping those out of logs, Redis and chats."""

import asyncio
import json
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from stat import S_ISREG
from time import monotonic
from typing import Any

from cachetools import LRUCache

from chatlane.errors import SetupError
from chatlane.secret_search import is_ordinary, password_forms

MASK = "[secret]"
COMMAND_TIMEOUT_S = 20
# Anything shorter would blank out ordinary words.
SHORTEST_REDACTED = 8
LARGEST_WATCHED_BYTES = 2**20
WATCH_INTERVAL_S = 1
# Answers may mention an address. Its password is concealed by whoever parses it.
PLAIN_ADDRESS = re.compile(r"[\w+]+://[^?]*")

Finder = Callable[[str], Iterable[str]]
"""Picks the secrets out of a file's text."""


@dataclass
class _WatchedFile:
    path: Path
    find: Finder
    stamp: tuple[int, ...] = ()
    secrets: frozenset[str] = frozenset()

    def search_if_changed(self) -> bool:
        # What this process cannot read, the tools that it starts cannot read either.
        with suppress(OSError, ValueError):
            status = self.path.stat()
            is_small_file = S_ISREG(status.st_mode) and status.st_size <= LARGEST_WATCHED_BYTES
            stamp = status.st_ino, status.st_size, status.st_ctime_ns
            if is_small_file and self.stamp != stamp:
                self.stamp = stamp
                self.secrets = frozenset(self.find(self.path.read_text("utf-8-sig", "replace")))
                return True
        return False


class _Masked:
    """Every text that this process masks, and the files in which new ones can appear."""

    def __init__(self) -> None:
        self._permanent: set[str] = set()
        # Bounded, because a key command may print a new key for every turn.
        self._rotating: LRUCache[str, None] = LRUCache(maxsize=256)
        self._files: dict[Path, _WatchedFile] = {}
        self._next_look = 0.0
        self._texts: list[str] | None = None

    def add(self, value: str, rotates: bool = False) -> None:
        if value in self._permanent:
            return
        if value not in self._rotating:
            self._texts = None
        if rotates:
            self._rotating[value] = None
        else:
            self._permanent.add(value)

    def watch(self, path: Path, find: Finder) -> None:
        self._search(self._files.setdefault(path, _WatchedFile(path, find)))

    def texts(self) -> list[str]:
        """Longest first, so that a secret that contains another is masked whole."""
        if self._files and monotonic() >= self._next_look:
            self._next_look = monotonic() + WATCH_INTERVAL_S
            for file in list(self._files.values()):
                self._search(file)
        if (texts := self._texts) is None:
            values = self._permanent.union(
                self._rotating, *(file.secrets for file in self._files.values())
            )
            forms = {form for value in values for form in _written_forms(value)}
            texts = self._texts = sorted(forms, key=len, reverse=True)
        return texts

    def _search(self, file: _WatchedFile) -> None:
        earlier = file.secrets
        if file.search_if_changed():
            self._texts = None
            for replaced in earlier - file.secrets:
                self.add(replaced, rotates=True)


def _written_forms(value: str) -> tuple[str, ...]:
    """Tools and logs often carry text inside JSON, which escapes some characters."""
    return value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]


_masked = _Masked()


def conceal(value: str, *, rotates: bool = False) -> None:
    """Have `redact` remove this value from now on."""
    if len(value) >= SHORTEST_REDACTED:
        _masked.add(value, rotates)


def conceal_password(password: str | None) -> None:
    """For the password in an address, which may be an ordinary word such as "password"."""
    conceal_found(password_forms(password) if password else ())


def conceal_found(values: Iterable[str]) -> None:
    """`conceal` for what `secret_search` has picked, which is safe to mask at any length."""
    for value in values:
        _masked.add(value)


def conceal_in_file(path: Path, find: Finder) -> None:
    """Conceal the secrets in a file, and within a second those that an edit adds to it."""
    _masked.watch(path.absolute(), find)


def redact(text: str) -> str:
    for value in _masked.texts():
        if value in text:
            text = text.replace(value, MASK)
    return text


def redact_data(data: Any) -> Any:
    """`redact` for every text in data such as JSON's."""
    if isinstance(data, dict):
        return {redact_data(name): redact_data(value) for name, value in data.items()}
    if isinstance(data, list):
        return [redact_data(item) for item in data]
    return redact(data) if isinstance(data, str) else data


def masked_texts() -> Sequence[str]:
    """The same object until a secret is added."""
    return _masked.texts()


def redact_bytes(data: bytes) -> bytes:
    for value in _masked.texts():
        data = data.replace(value.encode(errors="replace"), MASK.encode())
    return data


class Secret:
    """A value, a file that holds it or a command that prints it, by the setting's suffix."""

    def __init__(self, setting: str, source: str) -> None:
        self.setting = setting
        self._source = source
        self._first_value: str | None = None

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
        if value == self._first_value:  # It is checked, and concealed for good.
            return value
        if not value or not value.isascii() or not value.isprintable():
            raise SetupError(
                f"{self.setting} is empty or has stray characters. "
                "It must give the secret alone, on one line."
            )
        if not (is_ordinary(value) or PLAIN_ADDRESS.fullmatch(value)):
            conceal(value, rotates=self._first_value is not None)
        self._first_value = self._first_value or value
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
