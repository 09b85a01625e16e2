"""Lets any number of chatlane processes share a folder's Redis, with none in charge.

Each user holds `users.lock` shared and restarts Redis if it dies. Joining, leaving and
restarting happen one at a time, under `turn.lock`.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chatlane.embedded_redis.binary import server_binary
from chatlane.embedded_redis.locks import could_lock, locked
from chatlane.embedded_redis.server import Server
from chatlane.errors import SetupError

WATCH_INTERVAL_S = 0.5
RETRY_INTERVAL_S = 5

log = logging.getLogger(__name__)


@contextmanager
def running(data_dir: Path) -> Iterator[str]:
    """Yield the URL of the folder's Redis and keep it up. The last user to leave stops it."""
    folder = _redis_folder(data_dir)
    server, turn, users = Server(folder), folder / "turn.lock", folder / "users.lock"
    with ExitStack() as stack:
        with _explaining_os_errors(data_dir):
            data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            folder.chmod(0o700)
            url, binary = server.url(), server_binary(data_dir)
            stack.callback(_stop_if_unused, server, turn, users)
            with locked(turn):
                stack.enter_context(locked(users, shared=True))
                server.start(binary)

        leaving = threading.Event()
        watcher = threading.Thread(
            target=_watch, args=(server, binary, turn, leaving), name="redis-watcher", daemon=True
        )
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(leaving.set)
        yield url


def find(data_dir: Path) -> str | None:
    """The URL of the folder's Redis if it is up. Unlike `running`, this does not keep it up."""
    server = Server(_redis_folder(data_dir))
    with _explaining_os_errors(data_dir):
        return server.url() if server.is_alive() else None


def _redis_folder(data_dir: Path) -> Path:
    return data_dir.resolve() / "redis"


def _watch(server: Server, binary: Path, turn: Path, leaving: threading.Event) -> None:
    while not leaving.wait(WATCH_INTERVAL_S):
        try:
            server.url()  # Restores the socket's link if a cleaner of /tmp took it.
            if not server.is_alive():
                log.warning("The embedded Redis is down. Starting it again.")
                with locked(turn):
                    server.start(binary)
        except (SetupError, OSError) as error:
            log.error("%s Trying again in %d s.", error, RETRY_INTERVAL_S)
            leaving.wait(RETRY_INTERVAL_S)


def _stop_if_unused(server: Server, turn: Path, users: Path) -> None:
    # Never raises: that would hide why the caller is leaving, and the data is on disk already.
    try:
        if turn.exists():
            with locked(turn):
                if could_lock(users):
                    server.stop()
    except (SetupError, OSError) as error:
        log.warning("Could not stop the embedded Redis: %s", error)


@contextmanager
def _explaining_os_errors(data_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot keep data in {data_dir} ({error.strerror}: {error.filename}). "
            "Set CHATLANE_DATA_DIR to a folder that you can write to."
        ) from None
