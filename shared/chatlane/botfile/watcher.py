"""Keeps a running service on the newest bot file that works."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from chatlane.botfile.reader import load_bot, read_text
from chatlane.errors import SetupError
from chatlane.planner import Bot, BotComponent, PlanError

Stamp = tuple[int, ...] | None


class BotFile:
    """Raises `SetupError` if the file is broken at the start; later it keeps the old bot."""

    def __init__(
        self, path: Path | None, check_seconds: float = 1.0, *, extra: Sequence[BotComponent] = ()
    ) -> None:
        """`extra` are components that will be added to the bot, and so must fit it."""
        # `chatlane plan` imports this package, and has to start quickly.
        import structlog

        from chatlane import secrets

        self._secrets = secrets
        self._log = structlog.get_logger()
        self._path = path
        self._error = ""
        self._extra = extra
        self._check_seconds = check_seconds
        self._stamps: dict[Path, Stamp] = {}
        self._masked = secrets.masked_texts()
        self._bot = self._load()
        self._next_check = monotonic() + check_seconds

    def current(self) -> Bot:
        """The same object until an edit is picked up. Most calls read no file."""
        has_secret = self._has_new_secret()
        if self._path and (has_secret or monotonic() >= self._next_check):
            if has_secret or any(_stamp(path) != stamp for path, stamp in self._stamps.items()):
                try:
                    self._bot, self._error = self._load(), ""
                    self._log.info("Reloaded the bot file", path=str(self._path))
                except SetupError as error:
                    self._error = str(error)
                    self._log.error(f"Keeping the previous bot. {error}")
            self._next_check = monotonic() + self._check_seconds
        return self._bot

    def error(self) -> str:
        """Why `current` last gave an older bot than the file holds, unless that has been fixed."""
        if self._error:
            self.current()
        return self._error

    def _has_new_secret(self) -> bool:
        """Some are learnt after the bot is loaded, such as the key that a command prints."""
        earlier, self._masked = self._masked, self._secrets.masked_texts()
        if earlier is self._masked:
            return False
        new = set(self._masked).difference(earlier)
        texts = (f"{each.section}\n{each.summary}" for each in self._bot.components.values())
        return any(secret in text for text in texts for secret in new)

    def _load(self) -> Bot:
        self._stamps = {}
        bot = load_bot(self._path, self._read, self._watch, self._secrets.redact)
        try:
            warnings = (bot.extended(self._extra) if self._extra else bot).warnings
        except PlanError as error:
            raise SetupError(f"{self._path}: {error}") from None
        for warning in warnings:
            self._log.warning(warning, path=str(self._path))
        return bot

    def _read(self, path: Path) -> str:
        # Stamped first, so that an edit during the read, or a missing file's arrival, is seen.
        self._watch(path)
        return read_text(path)

    def _watch(self, path: Path) -> None:
        self._stamps.setdefault(path, _stamp(path))


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
