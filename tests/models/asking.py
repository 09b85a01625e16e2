import json

import pytest

from chatlane.worker.models.base import Draft, Image, Request, ToolSpec, UserMessage
from tests.fakes.models import FakeAnthropic, FakeOpenAI

PHOTO = Image("image/png", b"\x89PNG\r\n\x1a\n and the pixels")
CLOCK = ToolSpec("clock", "Tells the time", {"type": "object", "properties": {}})

only_openai = pytest.mark.parametrize("server", [FakeOpenAI], indirect=True)
only_anthropic = pytest.mark.parametrize("server", [FakeAnthropic], indirect=True)


async def ask(model, *messages, system="Be brief.", tools=(), max_tokens=8192, draft=None):
    messages = [UserMessage(m) if isinstance(m, str) else m for m in messages or ["hi"]]
    return await model.ask(Request(system, messages, max_tokens, tools), draft or Draft(100_000))


def chunk(delta, finish=None):
    """One event of an OpenAI stream."""
    event = {"choices": [{"delta": delta, "finish_reason": finish}]}
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()
