"""`scripts/run` with no platform set up, as typed at a terminal."""

import asyncio
import os
import pty
import re

from tests.processes.deployment import CHATLANE, Running
from tests.redis_server import path_with_redis
from tests.web.support import listens, visitors


async def test_the_page_is_offered_beside_the_terminal_chat(deployment, tmp_path):
    env = {**deployment.env, "PATH": path_with_redis(), "HOME": str(tmp_path)}
    env |= {"TELEGRAM_BOT_TOKEN": "", "CHATLANE_ACCESS": ""}
    (keyboard, terminal), log = pty.openpty(), tmp_path / "run.log"
    with log.open("wb") as output:
        streams = {"stdin": terminal, "stdout": output, "stderr": output}
        process = await asyncio.create_subprocess_exec(
            CHATLANE, "run", "--or-chat", cwd=tmp_path, env=env, **streams
        )
    deployment.started.append(running := Running(process, log))
    try:
        _, url, code = re.split(r"(.*)/#", (await running.prints(r"http://127\.0\.0\.1:\S+"))[0])
        await listens(url)
        async with visitors(url) as visit:
            ada = visit(url)
            assert await ada.says("Hello") == 403
            await ada.call("pair", {"code": code})
            await ada.says("from the page")
            await ada.sees("You said: from the page")
        os.write(keyboard, b"from the terminal\r")
        await running.prints("You said: from the terminal")
    finally:
        os.close(keyboard)
        os.close(terminal)
