"""A real Redis for tests, on a free loopback port."""

import functools
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import platformdirs
import redis

from chatlane.embedded_redis import server_binary
from chatlane.embedded_redis.server import SERVER_OPTIONS

# Outlives the test run, so a machine downloads each program once.
TOOL_CACHE = platformdirs.user_cache_path("chatlane-tests")


@functools.cache
def redis_binary():
    return server_binary(TOOL_CACHE)


def path_with_redis():
    """A value for PATH with which a chatlane process finds Redis and downloads nothing."""
    return f"{redis_binary().parent}{os.pathsep}{os.environ['PATH']}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """As durable as the shipped one, unless `extra_args` say otherwise.

    After `stop` or `kill`, `start` brings it back with the same port and data.
    """

    def __init__(self, folder, *extra_args, env=None):
        self.folder = Path(folder)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._extra_args = [str(arg) for arg in extra_args]
        self._env = env and os.environ | env
        self._process = None

    @property
    def pid(self):
        return self._process.pid

    def start(self):
        """Return once Redis has loaded its data and answers."""
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / "redis.log"
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [redis_binary(), *SERVER_OPTIONS, *address, *self._extra_args],
                cwd=self.folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + 60
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Redis did not start:\n{log.read_text()}")
            time.sleep(0.01)
        return self

    def stop(self):
        self._process.terminate()
        self._process.send_signal(signal.SIGCONT)  # The test may have frozen it.
        try:
            self._process.wait(30)
        finally:
            self.kill()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url, socket_timeout=5) as client:
                return client.ping()
        except (redis.AuthenticationError, redis.ResponseError):
            return True  # It is up, and set to refuse us.
        except (redis.ConnectionError, redis.TimeoutError):
            return False

    def __enter__(self):
        return self.start()

    def __exit__(self, *exc_info):
        self.stop()
