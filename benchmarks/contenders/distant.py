"""chatlane as on ordinary cloud machines: Redis is across a network, and its disk is slow."""

import subprocess
import sys
from pathlib import Path

from benchmarks.contenders.chatlane import Services
from tests.redis_server import RedisServer

ROUND_TRIP_MS, FSYNC_MS = 2, 5
DELAYS = Path(__file__).parents[1] / "delays"


class Distant(Services):
    name = f"services, {ROUND_TRIP_MS} ms from Redis, {FSYNC_MS} ms fsync"

    async def start(self) -> None:
        library = self.folder / "slow_fsync.so"
        build = ["cc", "-shared", "-fPIC", f"-DFSYNC_MS={FSYNC_MS}", "-o", library]
        subprocess.run([*build, DELAYS / "slow_fsync.c"], check=True)
        server = RedisServer(self.folder / "redis", env={"LD_PRELOAD": str(library)})
        self.cleanup.enter_context(server)
        command = [sys.executable, DELAYS / "proxy.py", str(server.port), str(ROUND_TRIP_MS)]
        proxy = self.cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.cleanup.callback(proxy.kill)
        url = f"redis://127.0.0.1:{int(proxy.stdout.readline())}/0"
        await self._deploy("ingest", "worker", "sender", REDIS_URL=url)
        self._count_redis(server.url)
