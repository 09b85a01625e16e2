import pytest

from chatlane.documents.document import UnreadableError
from chatlane.errors import SetupError
from tests.reading.samples import FILES, OGG
from tests.reading.transcription_server import FakeTranscription

URL, KEY, MODEL = (f"CHATLANE_TRANSCRIPTION_{name}" for name in ("URL", "KEY", "MODEL"))
MP4 = b"\0\0\0\x18ftypisom\0\0\0\0isomiso2" + bytes(64)
M4A = (FILES / "tone.m4a").read_bytes()
WEBM = b"\x1a\x45\xdf\xa3\x9f\x42\x82\x84webm" + bytes(64)
BARE_MP3 = (b"\xff\xfb\x90\x64" + bytes(413)) * 4
RECORDINGS = {
    "ogg": OGG,
    "mp3": b"ID3\4" + bytes(6) + BARE_MP3,
    "m4a": M4A,
    "aac": (FILES / "tone.aac").read_bytes(),
    "wav": b"RIFF\x64\0\0\0WAVEfmt " + bytes(96),
    "flac": b"fLaC\0\0\0\x22" + bytes(64),
    "mp4": MP4,
    "webm": WEBM,
}


@pytest.fixture
async def whisper():
    async with FakeTranscription() as server:
        yield server


@pytest.fixture
async def chat_server():
    async with FakeTranscription() as server:
        yield server


@pytest.fixture
def chat_env(chat_server):
    return {"OPENAI_BASE_URL": chat_server.url, "OPENAI_API_KEY": "chat-secret-1"}


@pytest.mark.parametrize(
    ("data", "labels", "name"),
    [
        (OGG, {"kind": "audio", "name": "voice.oga", "mime": "audio/mpeg"}, "recording.ogg"),
        (OGG, {"kind": "document", "name": "memo"}, "recording.ogg"),
        (MP4, {"kind": "audio", "mime": "video/mp4"}, "recording.mp4"),
        (BARE_MP3, {"kind": "audio", "mime": "audio/mpeg"}, "recording.mp3"),
        (M4A, {"kind": "audio", "mime": "audio/aac"}, "recording.m4a"),
        (WEBM, {"kind": "audio", "mime": "audio/webm"}, "recording.webm"),
    ],
    ids=["voice note", "as a file", "video note", "mp3 without tags", "iPhone", "Slack"],
)
async def test_a_recording_is_transcribed(read, whisper, data, labels, name):
    env = {URL: f"{whisper.url}/audio/transcriptions", KEY: "voice-secret-1", MODEL: "tiny"}
    assert await read(data, env, **labels) == "Buy milk."
    (request,) = whisper.requests
    assert (request.name, request.data, request.model) == (name, data, "tiny")
    assert request.headers["Authorization"] == "Bearer voice-secret-1"


@pytest.mark.parametrize(
    ("before", "after"),
    [(b"", b""), (b"ID3\4\0\0\0\0\1\0" + bytes(128), b""), (b"", b"\xff\xf1\x50\x40\x20")],
    ids=["plain", "with a tag", "cut short"],
)
async def test_signals_raw_aac_is_sent_as_m4a(read, whisper, before, after):
    """FFmpeg decodes tone.m4a and tone.aac to the same samples."""
    data = before + RECORDINGS["aac"] + after
    assert await read(data, {URL: whisper.url}, kind="audio", mime="audio/aac") == "Buy milk."
    (request,) = whisper.requests
    assert (request.name, request.data) == ("recording.m4a", M4A)


@pytest.mark.parametrize("extension", RECORDINGS)
async def test_each_format_is_heard(read, whisper, extension):
    assert await read(RECORDINGS[extension], {URL: whisper.url}, kind="audio") == "Buy milk."


async def test_the_chat_models_server_is_the_default(read, chat_server, chat_env):
    await read(OGG, {**chat_env, "CHATLANE_MODEL": "echo, openai:small"})
    (request,) = chat_server.requests
    assert request.headers["Authorization"] == "Bearer chat-secret-1"


async def test_audio_never_goes_to_a_provider_that_is_not_in_use(read, chat_server, chat_env):
    with pytest.raises(UnreadableError, match=f"not set up for voice.*{URL}"):
        await read(OGG, {**chat_env, "CHATLANE_MODEL": "anthropic:small"})
    assert not chat_server.requests


async def test_nothing_of_one_server_is_sent_to_another(read, whisper, chat_env, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "chat-secret-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: chat-secret-1")
    await read(OGG, {**chat_env, "CHATLANE_MODEL": "openai:small", URL: whisper.url})
    assert "chat-secret-1" not in str(whisper.requests[0].headers)


@pytest.mark.parametrize(
    "env",
    [{KEY: "voice-secret-1", "CHATLANE_MODEL": "openai:small"}, {MODEL: "tiny"}, {URL: "whisper"}],
)
async def test_unclear_settings_stop_the_start(read, chat_env, env):
    with pytest.raises(SetupError, match=URL):
        await read(b"Tea", chat_env | env)


async def test_a_transcript_with_half_an_emoji_is_read(read, whisper):
    whisper.words = "Buy milk \ud83e"
    assert await read(OGG, {URL: whisper.url}) == "Buy milk ?"


async def test_a_passing_failure_is_retried(read, whisper):
    whisper.failures = [503, 429]
    assert await read(OGG, {URL: whisper.url}) == "Buy milk."


@pytest.mark.parametrize(
    ("failures", "reason"),
    [
        ([503] * 3, "busy or failing"),
        ([401], KEY),
        ([404], URL),
        ([307], URL),
        ([200], URL),
        ([413], "too large"),
        ([400], "rejected it"),
    ],
)
async def test_a_lasting_failure_gets_its_reason(read, whisper, failures, reason):
    whisper.failures = list(failures)
    with pytest.raises(UnreadableError, match=reason) as caught:
        await read(OGG, {URL: whisper.url})
    assert len(whisper.requests) == len(failures)
    assert "Internal detail" not in str(caught.value)


async def test_a_server_that_is_down_gets_its_reason(read):
    async with FakeTranscription() as gone:
        pass
    with pytest.raises(UnreadableError, match="cannot be reached"):
        await read(OGG, {URL: gone.url})


@pytest.mark.parametrize("words", ["", " ... ", " [BLANK_AUDIO]\n"])
async def test_silence_gets_its_reason(read, whisper, words):
    whisper.words = words
    with pytest.raises(UnreadableError, match="no speech"):
        await read(OGG, {URL: whisper.url})


async def test_a_format_that_the_api_refuses_is_not_sent(read, whisper):
    with pytest.raises(UnreadableError, match="Send it as MP3"):
        await read(b"#!AMR\n" + bytes(500), {URL: whisper.url}, kind="audio", mime="audio/amr")
    assert not whisper.requests


async def test_an_empty_recording_is_not_sent(read, whisper):
    with pytest.raises(UnreadableError, match="it is empty"):
        await read(b"", {URL: whisper.url}, kind="audio", mime="audio/ogg")
    assert not whisper.requests
