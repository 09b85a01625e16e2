"""Starts and stops the one Redis process of a folder."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import redis

from chatlane.embedded_redis.address import reachable
from chatlane.embedded_redis.locks import could_lock, locked
from chatlane.errors import SetupError

SERVER_OPTIONS = (
    *("--appendonly", "yes"),
    *("--appendfsync", "always"),
    *("--maxmemory-policy", "noeviction"),
    # A snapshot would keep erased messages, and the append-only file has everything.
    *("--save", ""),
    # Most lanes hold one entry, and by default each would take 4 kB.
    *("--stream-node-max-bytes", "1024"),
)
PATIENCE_S = 30
POLL_S = 0.01


class Server:
    """Callers of `start` and `stop` must take turns. Failures are `SetupError` or `OSError`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._socket = folder / "redis.sock"
        self._log = folder / "redis.log"
        # Redis inherits this lock, so it is held for exactly as long as Redis lives.
        self._life = folder / "server.lock"

    def url(self) -> str:
        return f"unix://{quote(str(reachable(self._socket)))}"

    def is_alive(self) -> bool:
        return self._life.exists() and not could_lock(self._life, shared=True)

    def start(self, binary: Path) -> None:
        """Return once a server answers: the one that is already there, or a new one."""
        spawned = False
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            if not self.is_alive():
                if spawned:
                    raise SetupError(
                        f"The embedded Redis stopped while starting ({self._last_words()}). "
                        f"Fix what {self._log} reports, or set REDIS_URL to a running Redis."
                    )
                self._spawn(binary)
                spawned = True
            try:
                with self._client() as client:
                    client.ping()
                return
            except redis.BusyLoadingError:
                deadline = time.monotonic() + PATIENCE_S
            except redis.RedisError:
                pass
            time.sleep(POLL_S)
        raise self._stuck("answer")

    def stop(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while self.is_alive():
            if time.monotonic() > deadline:
                raise self._stuck("stop")
            with suppress(redis.RedisError), self._client() as client:
                client.shutdown()
            time.sleep(POLL_S)
        reachable(self._socket).unlink(missing_ok=True)

    def _spawn(self, binary: Path) -> None:
        # Rewriting the append-only file can double the memory in use.
        max_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        command = [
            str(binary),
            *SERVER_OPTIONS,
            *("--maxmemory", str(max_memory)),
            *("--port", "0"),
            *("--unixsocket", self._socket.name),
            *("--unixsocketperm", "600"),
            *("--loglevel", "warning"),
        ]
        with suppress(FileNotFoundError):
            self._log.replace(self._log.with_suffix(".previous.log"))
        with locked(self._life) as life, self._log.open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[life],
                umask=0o077,
                # Redis needs no token or key, and refuses to start in a locale that is missing.
                env={"LC_ALL": "C"}
                | {k: v for k, v in os.environ.items() if k in ("PATH", "LD_LIBRARY_PATH")},
                # Out of reach of the terminal's Ctrl-C: the services still have to drain.
                start_new_session=True,
            )
        threading.Thread(target=process.wait, name="redis-reaper", daemon=True).start()

    def _client(self) -> redis.Redis:
        return redis.Redis(unix_socket_path=str(reachable(self._socket)), socket_timeout=5)

    def _last_words(self) -> str:
        lines = self._log.read_text(errors="replace").strip().splitlines()
        return lines[-1].rpartition(" # ")[2] if lines else "it gave no reason"

    def _stuck(self, verb: str) -> SetupError:
        return SetupError(
            f"The embedded Redis did not {verb} within {PATIENCE_S} s. "
            f"End the process that `lsof '{self._life}'` shows, then start again."
        )
