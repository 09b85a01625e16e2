"""What a run's figures depend on: versions, hardware and the disk."""

import os
import platform
import re
import subprocess
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median

import psutil

from benchmarks.contenders import nanobot
from tests.redis_server import redis_binary

LIBRARIES = ("chatlane", "aiogram", "openai", "aiohttp", "uvloop", "telegramify-markdown")


def fsync_ms(folder: Path) -> float:
    """The median time to append a kilobyte and make it durable."""
    times = []
    with (folder / "fsync").open("ab", buffering=0) as file:
        for _ in range(200):
            started = time.perf_counter()
            file.write(bytes(1000))
            os.fsync(file.fileno())
            times.append(time.perf_counter() - started)
    return 1000 * median(times)


def processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()


def describe(folder: Path) -> dict[str, str]:
    redis = subprocess.check_output([redis_binary(), "--version"], text=True)
    versions = [
        f"Python {platform.python_version()}",
        redis.partition(" sha=")[0].replace("server v=", ""),
        *(f"{library} {version(library)}" for library in LIBRARIES),
        f"nanobot-ai {nanobot.VERSION}",
    ]
    memory_gb = psutil.virtual_memory().total / 1e9
    return {
        "Versions": ", ".join(versions),
        "Hardware": f"{processor()}, {psutil.cpu_count()} cores, {memory_gb:.0f} GB, "
        f"{platform.system()} {platform.machine()}",
        "Disk": f"an append with fsync takes {fsync_ms(folder):.2f} ms (median)",
        "Other work at the start": f"{psutil.cpu_percent(interval=1):.0f}% of the CPU",
    }
