"""An expert's bot: the baseline, with the stream read raw, and no typing or drafts."""

import os
from functools import cache

import aiohttp
import msgspec

from benchmarks.peers.baseline import SYSTEM, serve


class Delta(msgspec.Struct):
    content: str | None = None


class Choice(msgspec.Struct):
    delta: Delta


class Chunk(msgspec.Struct):
    choices: list[Choice]


decode = msgspec.json.Decoder(Chunk).decode


@cache
def session() -> aiohttp.ClientSession:
    key = os.environ["OPENAI_API_KEY"]
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    return aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0))


async def ask(messages: list[dict[str, str]], written: bytearray) -> None:
    body = {
        "model": os.environ["CHATLANE_MODEL"].removeprefix("openai:"),
        "messages": [{"role": "system", "content": SYSTEM}, *messages],
        "stream": True,
    }
    url, rest = f"{os.environ['OPENAI_BASE_URL']}/chat/completions", b""
    async with session().post(url, data=msgspec.json.encode(body)) as response:
        response.raise_for_status()
        async for data in response.content.iter_any():
            *lines, rest = (rest + data).split(b"\n")
            for line in lines:
                if line.startswith(b"data: {"):
                    for choice in decode(line[6:]).choices:
                        written += (choice.delta.content or "").encode()


if __name__ == "__main__":
    serve(ask, shows_progress=False)
