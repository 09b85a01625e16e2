"""The official SDKs, on their defaults, take the fakes for the real thing."""

import anthropic
import openai
import pytest

from tests.fakes.models import FakeAnthropic, FakeOpenAI

HI = {"role": "user", "content": "hi"}


async def test_the_openai_sdk_chats_lists_and_transcribes():
    async with FakeOpenAI() as fake, openai.AsyncOpenAI(base_url=fake.url, api_key=fake.key) as sdk:
        fake.will_call("clock", {"city": "Oslo"}, say="Wait.")
        async with sdk.chat.completions.stream(model=fake.model, messages=[HI]) as stream:
            message = (await stream.get_final_completion()).choices[0].message
        whole = await sdk.chat.completions.create(model=fake.model, messages=[HI])
        heard = await sdk.audio.transcriptions.create(model="whisper-1", file=("a.ogg", b"OggS"))

        assert message.content == "Wait."
        assert message.tool_calls[0].function.arguments == '{"city": "Oslo"}'
        assert whole.choices[0].message.content == "You said: hi"
        assert heard.text == fake.transcript
        assert [model.id async for model in sdk.models.list()] == [fake.model]


async def test_the_anthropic_sdk_chats_and_lists():
    async with (
        FakeAnthropic() as fake,
        anthropic.AsyncAnthropic(base_url=fake.url, api_key=fake.key) as sdk,
    ):
        fake.will_call("clock", {"city": "Oslo"}, say="Wait.", reasoning=["plan"])
        async with sdk.messages.stream(model=fake.model, messages=[HI], max_tokens=9) as stream:
            thought, text, call = (await stream.get_final_message()).content

        assert (thought.thinking, text.text, call.input) == ("plan", "Wait.", {"city": "Oslo"})
        assert [model.id async for model in sdk.models.list()] == [fake.model]


@pytest.mark.parametrize(
    "change",
    [
        {"colour": "red"},
        {"messages": []},
        {"messages": [{"role": "user", "content": ""}]},
        {"messages": [{"role": "assistant", "content": "hi"}, HI]},
        {"messages": [HI, {"role": "tool", "tool_call_id": "x", "content": "noon"}]},
        {"max_tokens": 10**6},
    ],
)
async def test_a_faulty_request_is_refused(server, change):
    sdk, client = {
        FakeOpenAI: (openai, openai.AsyncOpenAI),
        FakeAnthropic: (anthropic, anthropic.AsyncAnthropic),
    }[type(server)]
    path = "/chat/completions" if sdk is openai else "/v1/messages"
    body = {"model": server.model, "messages": [HI], "max_tokens": 9}

    async with client(base_url=server.url, api_key=server.key) as api:
        await api.post(path, body=body, cast_to=object)
        with pytest.raises(sdk.BadRequestError):
            await api.post(path, body=body | change, cast_to=object)
