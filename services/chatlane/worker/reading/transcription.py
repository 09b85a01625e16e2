"""Calls an OpenAI-compatible transcription endpoint."""

import asyncio

import msgspec
import openai
import structlog

from chatlane.secrets import redact
from chatlane.worker.models.base import ModelOutageError
from chatlane.worker.models.endpoint import NO_KEY, OPENAI, Endpoint
from chatlane.worker.reading.errors import UnreadableError
from chatlane.worker.reading.voice import MODEL, URL

log = structlog.get_logger()

AT_ONCE = 8
MAX_SECONDS = 120
RETRIES = 2
QUOTED_CHARS = 300
TIMEOUT = openai.Timeout(None, connect=10)
ASK_OPERATOR = "Type your message, or ask the bot's operator to check"


class Transcript(msgspec.Struct):
    text: str


class Transcriber:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint = endpoint
        self._model = model
        self._places = asyncio.Semaphore(AT_ONCE)
        self._client = openai.AsyncOpenAI(
            api_key=NO_KEY,  # Each request brings its own.
            base_url=endpoint.base_url,
            max_retries=RETRIES,
            timeout=TIMEOUT,
            # Following a redirect could hand the recording to another host.
            http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
        )
        if endpoint.provider is not OPENAI:
            # The SDK has read these from OPENAI_ variables, which are meant for another server.
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}
        self._transcriptions = self._client.audio.transcriptions.with_raw_response

    async def transcribe(self, name: str, data: bytes, mime: str) -> str:
        try:
            async with self._places, asyncio.timeout(MAX_SECONDS):
                response = await self._transcriptions.create(
                    file=(name, data, mime),
                    model=self._model,
                    response_format="json",
                    extra_headers={"Authorization": f"Bearer {await self._endpoint.fresh_key()}"},
                )
            return msgspec.json.decode(response.content, type=Transcript).text
        except (openai.APIError, ModelOutageError, TimeoutError, ValueError) as error:
            reason = self._explain(error)
            # The server's words are for the operator alone, and a 401's repeat part of the key.
            said = "" if isinstance(error, openai.AuthenticationError) else redact(str(error))
            log.warning("Transcription failed", reason=reason, said=said[:QUOTED_CHARS])
            raise UnreadableError(reason) from None

    async def close(self) -> None:
        await self._client.close()

    def _explain(self, error: Exception) -> str:
        service = "the transcription service"
        match error:
            case TimeoutError():
                return f"transcribing it took over {MAX_SECONDS} seconds. Send a shorter one."
            case openai.APIConnectionError():
                return f"{service} cannot be reached. Try again later, or type your message."
            case ModelOutageError() | openai.APIStatusError(status_code=401 | 402 | 403):
                key = self._endpoint.key_setting
                return f"{service} denied access. {ASK_OPERATOR} {key}."
            case openai.APIStatusError(status_code=413):
                return f"it is too large for {service}. Send a shorter one."
            case openai.APIStatusError(status_code=400 | 415 | 422):
                return (
                    f"{service} rejected it. Record it again, "
                    f"or ask the bot's operator to check {MODEL}."
                )
            case openai.APIStatusError(status_code=status) if status in (408, 429) or status >= 500:
                return f"{service} is busy or failing. Try again later, or type your message."
        return f"no transcription service answered. {ASK_OPERATOR} {URL} and {MODEL}."
