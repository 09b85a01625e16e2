"""What the start-up tests share."""

import os
import time
from pathlib import Path

import psutil

from tests.redis_server import path_with_redis

CHECKOUT = Path(__file__).parents[2]
OUR_PREFIXES = ("CHATLANE_", "REDIS_", "TELEGRAM_", "OPENAI_", "ANTHROPIC_", "COMPOSE_", "PYTHON")


def environment(**settings):
    """The machine's environment with Redis on PATH, and none of the developer's own settings."""
    machine = {k: v for k, v in os.environ.items() if not k.startswith(OUR_PREFIXES)}
    return machine | {"PATH": path_with_redis()} | {k: str(v) for k, v in settings.items()}


def eventually(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def servers_in(folder):
    return [
        process
        for process in psutil.process_iter(["name", "cwd"])
        if process.info["name"] in ("redis-server", "valkey-server")
        and Path(process.info["cwd"] or "/").is_relative_to(folder)
    ]
