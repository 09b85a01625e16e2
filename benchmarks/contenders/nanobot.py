"""nanobot's gateway, from PyPI, in a virtual environment of its own."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import platformdirs

from benchmarks.contenders.base import Contender
from benchmarks.script import ContenderError
from tests.redis_server import free_port

VERSION = "0.5.0"
# Without its Telegram channel's requirements, nanobot would install them as it starts.
PACKAGES = [
    f"nanobot-ai=={VERSION}",
    "python-telegram-bot[socks,webhooks]>=22.6,<23",
    "python-socks[asyncio]>=2.8,<3",
]
# tiktoken downloads its vocabulary on first use. This wheel holds a copy, and is never imported.
VOCABULARY_PACKAGE = "llama-index-core==0.14.26"
CACHE = platformdirs.user_cache_path("chatlane-benchmarks") / f"nanobot-{VERSION}"
PYTHON = CACHE / "venv/bin/python"
VOCABULARY = CACHE / "vocabulary/llama_index/core/_static/tiktoken_cache"
START_S = 120
LAUNCHER = Path(__file__).parents[1] / "peers/nanobot_launcher.py"


def install() -> None:
    if VOCABULARY.is_dir() and PYTHON.exists():
        return
    pip = ["pip", "install", "--python", PYTHON]
    for step in (
        ["venv", "--clear", "--python", sys.executable, CACHE / "venv"],
        [*pip, "--compile-bytecode", *PACKAGES],
        [*pip, "--no-deps", "--target", CACHE / "vocabulary", VOCABULARY_PACKAGE],
    ):
        done = subprocess.run([sys.executable, "-m", "uv", *step], capture_output=True, text=True)
        if done.returncode:
            raise ContenderError(f"it could not be installed: {done.stderr[-300:]}")


class Nanobot(Contender):
    name = "nanobot"
    is_optional = True

    async def start(self) -> None:
        await asyncio.to_thread(install)
        config = self.folder / "config.json"
        config.write_text(json.dumps(self._config()))
        command = [PYTHON, "-I", LAUNCHER, "gateway", "--foreground", "--config", config]
        await self.spawn(*command, TIKTOKEN_CACHE_DIR=str(VOCABULARY))
        # It may discard what was sent before it began to poll.
        await self.unless_it_dies(self.stage.telegram.called("getUpdates", timeout=START_S))

    def _config(self) -> dict[str, object]:
        """Its defaults, less all that could use the network or run a program."""
        model, off = self.stage.model, {"enabled": False}
        agent = {
            "workspace": str(self.folder / "workspace"),
            "provider": "custom",
            "model": model.model,
            "langfuseEnabled": False,
            "dream": off,
        }
        telegram = {
            "enabled": True,
            "token": self.stage.telegram.token,
            "allowFrom": ["*"],
            "reactEmoji": "",  # The fake has no reactions.
        }
        return {
            "agents": {"defaults": agent},
            "providers": {"custom": {"apiKey": model.key, "apiBase": model.url}},
            "channels": {"telegram": telegram, "websocket": off},
            "gateway": {"host": "127.0.0.1", "port": free_port(), "heartbeat": off},
            "tools": {tool: {"enable": False} for tool in ("web", "exec", "cliApps")},
            "transcription": off,
        }
