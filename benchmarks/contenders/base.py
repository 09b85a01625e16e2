"""A bot as real processes, and what they use."""

import asyncio
import os
import re
from collections.abc import Awaitable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import ClassVar, TypeVar

import psutil

from benchmarks.script import ContenderError
from benchmarks.stage import Stage
from tests.processes.deployment import Running

T = TypeVar("T")

PROBLEM = re.compile(r"^.*(?:error|warning).*$", re.IGNORECASE | re.MULTILINE)


class Contender:
    name: ClassVar[str]
    is_optional: ClassVar[bool] = False
    """Its failure is reported, but does not fail the run."""

    def __init__(self, stage: Stage, folder: Path, cleanup: AsyncExitStack, **env: str) -> None:
        self.stage, self.folder, self.cleanup = stage, folder, cleanup
        self.env = stage.env | env
        self.running: dict[str, Running] = {}
        self.processes: dict[str, psutil.Process] = {}
        self.idle_bytes: dict[str, int] = {}
        """Resident memory by process, just after warming up."""

    async def start(self) -> None:
        """Start the processes, and leave their ending to `cleanup`."""
        raise NotImplementedError

    def count(self, name: str, running: Running) -> None:
        self.running[name] = running
        self.processes[name] = psutil.Process(running.process.pid)

    async def spawn(self, *command: str | Path, **env: str) -> None:
        """Start a peer's one process. Of our own environment it sees only PATH."""
        log = self.folder / "bot.log"
        env |= {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"}
        with log.open("wb") as output:
            streams = {"stdin": asyncio.subprocess.DEVNULL, "stdout": output, "stderr": output}
            process = await asyncio.create_subprocess_exec(
                *command, cwd=self.folder, env=self.env | env, **streams
            )
        running = Running(process, log)
        self.cleanup.push_async_callback(running.kill)
        self.count("bot", running)

    def cpu_s(self) -> dict[str, float]:
        """User and system time so far, with that of finished children, such as Redis's forks."""
        self._check_alive()
        return {name: sum(process.cpu_times()[:4]) for name, process in self.processes.items()}

    def resident_bytes(self) -> dict[str, int]:
        self._check_alive()
        return {name: process.memory_info().rss for name, process in self.processes.items()}

    async def unless_it_dies(self, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        try:
            while not task.done():
                await asyncio.wait([task], timeout=1)
                self._check_alive()
            return task.result()
        except ContenderError as error:
            logs = "".join(running.output for running in self.running.values())
            if problems := PROBLEM.findall(logs):
                raise ContenderError(f"{error}. Its log has: {problems[-1][:300]}") from None
            raise
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    def _check_alive(self) -> None:
        for name, running in self.running.items():
            if (status := running.process.returncode) is not None:
                raise ContenderError(f"{name} exited with {status}: {running.output[-300:]}")
