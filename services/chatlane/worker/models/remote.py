"""Asking a model over HTTP: everything that the two protocols have in common."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Generic, cast

import aiohttp
import httpx2
import msgspec

from chatlane.worker.models.base import (
    Answer,
    AssistantMessage,
    Draft,
    ModelGlitchError,
    ModelOutageError,
    ModelServerError,
    Request,
)
from chatlane.worker.models.connection import (
    BROKEN_STREAM,
    NEVER_CONNECTED,
    Transport,
    describe,
    root_cause,
)
from chatlane.worker.models.endpoint import Endpoint
from chatlane.worker.models.failures import RefusalError, judge
from chatlane.worker.models.quirks import Quirks, adapt
from chatlane.worker.models.sse import Event, EventParser
from chatlane.worker.models.transcript import Transcript, TranscriptFullError

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

MAX_ATTEMPTS = 8


class StreamReader(ABC, Generic[Event]):
    """Enters one protocol's events in a transcript."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript

    @abstractmethod
    def take(self, events: list[Event]) -> None: ...

    @abstractmethod
    def reasoning(self) -> Any:
        """What the model will want back together with its tool calls."""


class RemoteModel(ABC, Generic[Event]):
    context_tokens: int
    decoder: msgspec.json.Decoder[Event]
    reader: type[StreamReader[Event]]
    connection_error: type[Exception]

    def __init__(self, name: str, model_id: str, endpoint: Endpoint, quirks: Quirks) -> None:
        self.name = name
        self._model_id = model_id
        self._endpoint = endpoint
        self._quirks = quirks
        self._transport = Transport(endpoint.base_url)
        self._client = self._create_client(self._transport)

    @abstractmethod
    def _create_client(self, transport: Transport) -> "AsyncOpenAI | AsyncAnthropic": ...

    @abstractmethod
    def _body(self, request: Request, quirks: Quirks) -> dict[str, Any]: ...

    async def close(self) -> None:
        await self._client.close()

    async def ask(self, request: Request, draft: Draft) -> Answer:
        try:
            async with await self._open(request, await self._endpoint.fresh_key()) as response:
                return await self._read(response, Transcript(draft))
        except RefusalError as refusal:
            raise judge(refusal, self.name, self._endpoint) from None

    def _own_reasoning(self, message: AssistantMessage) -> Any:
        """After a failover, another model's reasoning would be refused."""
        return message.reasoning.get(self.name) if message.reasoning else None

    async def _open(self, request: Request, key: str) -> aiohttp.ClientResponse:
        """Ask until the server accepts the request's form, then remember that form."""
        known = quirks = self._quirks
        attempts_left = MAX_ATTEMPTS
        while True:
            request = quirks.fit(request)
            try:
                response = await self._send(self._body(request, quirks), key)
            except RefusalError as refusal:
                attempts_left -= 1
                if not attempts_left or not (adapted := adapt(quirks, request, refusal)):
                    raise
                quirks, request = adapted
            else:
                if quirks is not known:
                    self._quirks = quirks
                return response

    async def _send(self, body: dict[str, Any], key: str) -> aiohttp.ClientResponse:
        url = self._endpoint.provider.url_setting
        # Twice, because the server may just have closed the idle connection that we reuse.
        for _ in range(2):
            try:
                posted = await self._client.post(
                    self._endpoint.provider.path,
                    content=msgspec.json.encode(body),
                    options={"headers": {"Authorization": f"Bearer {key}"}},
                    cast_to=httpx2.Response,
                    stream=True,
                )
                return cast(aiohttp.ClientResponse, posted.extensions["aiohttp"])
            except (self.connection_error, *BROKEN_STREAM) as error:
                cause = root_cause(error)
            if isinstance(cause, RefusalError):
                raise cause
            if isinstance(cause, NEVER_CONNECTED):
                raise ModelOutageError(
                    f"{self.name} cannot be reached ({describe(cause)}). "
                    f"Check {url} and that the server is running."
                )
        raise ModelServerError(f"{self.name} hung up without answering. Check {url}.")

    async def _read(self, response: aiohttp.ClientResponse, transcript: Transcript) -> Answer:
        parser, reader = EventParser(self.decoder), self.reader(transcript)

        def take(chunk: bytes) -> bool:
            reader.take(parser.feed(chunk))
            return transcript.finish is not None

        try:
            await self._transport.read_body(response, take)
        except TranscriptFullError:
            transcript.finish = "length"
        except BROKEN_STREAM:
            pass  # Harmless after the finish reason, and caught below before it.
        if transcript.finish:
            return transcript.answer(transcript.finish, lambda: {self.name: reader.reasoning()})
        if response.content_type != "text/event-stream":
            raise RefusalError(response.status, None)
        raise ModelGlitchError(f"{self.name} stopped before its answer was finished.")
