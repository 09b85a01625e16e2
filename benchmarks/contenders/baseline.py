"""The in-memory bots in benchmarks/peers/."""

import sys
from pathlib import Path

from benchmarks.contenders.base import Contender


class Baseline(Contender):
    name = "baseline"
    module = "benchmarks.peers.baseline"

    async def start(self) -> None:
        root = Path(__file__).parents[2]
        await self.spawn(sys.executable, "-m", self.module, PYTHONPATH=str(root))


class Tuned(Baseline):
    name = "tuned bot"
    module = "benchmarks.peers.tuned"
