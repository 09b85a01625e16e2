"""This package's Lua, each script with `lua/lib/reminders.lua` in front of it."""

import hashlib
from pathlib import Path
from typing import Any

from chatlane.broker.scripts import Script


def load(name: str, result: Any) -> Script[Any]:
    script: Script[Any] = Script(__file__, "lib/reminders", result)
    script.source += (Path(__file__).parent / "lua" / f"{name}.lua").read_text(encoding="utf-8")
    script.sha = hashlib.sha1(script.source.encode(), usedforsecurity=False).hexdigest()
    return script
