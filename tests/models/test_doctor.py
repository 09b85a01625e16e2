"""`chatlane doctor models`."""

import pytest

from chatlane.cli.doctor.models import check_models
from chatlane.environment import Environment
from chatlane.settings import Settings
from tests.fakes.models import FakeOpenAI, FakeResponses
from tests.fakes.models.providers import FakeLlamaCpp
from tests.models.asking import on, only_chat
from tests.reading.transcription_server import FakeTranscription


@pytest.fixture
def doctor(server, tmp_path):
    async def findings(bot="", **settings):
        if bot:
            (tmp_path / "bot.toml").write_text(bot)
            settings["CHATLANE_BOT"] = str(tmp_path / "bot.toml")
        env = Environment(server.env | settings)
        found = [finding async for finding in check_models(env, Settings.read(env))]
        return "\n".join(f"{finding.level}: {finding.text}" for finding in found)

    return findings


async def test_it_plays_a_turn_with_the_bots_prompt_tools_and_reply_limit(server, doctor):
    server.will_call("get_weather", reasoning=["plan"])

    report = await doctor(CHATLANE_REPLY_TOKENS="5000")

    assert "fake-model answers" in report
    assert "warning" not in report
    first, second = server.requests
    assert "helpful assistant" in first.system
    assert "remember" in first.tools
    assert (first.max_tokens, second.tool_results) == (5000, ["Sunny"])


async def test_a_failure_that_only_tools_provoke_is_shown_in_the_providers_words(server, doctor):
    server.will_call("get_weather")
    server.will_fail(400, "No such role")

    report = await doctor()

    assert "failure" in report
    assert "No such role" in report


@on(FakeLlamaCpp)
async def test_a_server_that_drops_tools_is_named(server, doctor):
    server.context_tokens = 8192

    report = await doctor()

    assert "8,192 tokens" in report
    assert "warning: llama:fake-model is on a server that drops tools" in report


@only_chat
async def test_refusing_tools_is_told_from_ignoring_them(server, doctor):
    assert "did not call a tool" in await doctor()
    server.takes_tools = False
    assert "refuses tools" in await doctor()


@on(FakeResponses)
async def test_a_refused_parameter_and_a_table_for_no_model_are_warnings(doctor):
    report = await doctor('[model]\ntemperature = 0.2\n[model."azure:typo"]\nwindow = 9000')

    assert "warning: azure:fake-model refuses temperature = 0.2" in report
    assert 'warning: [model."azure:typo"] is for no model' in report
    assert "failure" not in report


@on(FakeOpenAI)
async def test_it_tries_transcription(doctor):
    async with FakeTranscription() as whisper:
        whisper.words = ""
        assert "ok: Voice is transcribed" in await doctor(CHATLANE_TRANSCRIPTION_URL=whisper.url)
        whisper.failures = [404]
        report = await doctor(CHATLANE_TRANSCRIPTION_URL=whisper.url)

    assert "failure: Voice does not work" in report
    assert "Internal detail" in report
