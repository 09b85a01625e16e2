"""OpenAI's Chat Completions, which Ollama, vLLM, OpenRouter and many others also speak."""

from base64 import b64encode
from collections import defaultdict
from io import StringIO
from typing import Any

import msgspec
import openai
from msgspec import Struct

from chatlane.worker.models.base import (
    AssistantMessage,
    Message,
    ModelGlitchError,
    Request,
    ToolResult,
    Usage,
    UserMessage,
)
from chatlane.worker.models.connection import Transport
from chatlane.worker.models.conversation import arguments_of
from chatlane.worker.models.endpoint import Endpoint
from chatlane.worker.models.failures import RefusalError
from chatlane.worker.models.quirks import Quirks
from chatlane.worker.models.remote import RemoteModel, StreamReader
from chatlane.worker.models.transcript import (
    CHARS_PER_PART,
    THINK_CLOSE,
    THINK_OPEN,
    Finish,
    PendingCall,
    Transcript,
)

OLLAMA_PORT = 11434
FINISHES: dict[str, Finish] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "refused",
}
ABORTED = {"error", "abort", "network_error", "insufficient_system_resource"}


class Function(Struct, gc=False):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallDelta(Struct, gc=False):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: dict[str, Any] | None = None
    """Gemini's thought signature."""


class Part(Struct, gc=False):
    """Mistral's reasoning models send content in parts, of which only text has this field."""

    text: str = ""


class Delta(Struct, gc=False):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[CallDelta] | None = None


class Choice(Struct, gc=False):
    delta: Delta | None = None
    finish_reason: str | None = None


class PromptDetails(Struct, gc=False):
    cached_tokens: int | None = None


class Counts(Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: PromptDetails | None = None


class Chunk(Struct, gc=False):
    choices: list[Choice] | None = None
    usage: Counts | None = None
    error: Any = None


class ChunkReader(StreamReader[Chunk]):
    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)
        self._has_refused = False
        self._thoughts: defaultdict[str, StringIO] = defaultdict(StringIO)
        self._details: list[dict[str, Any]] = []
        self._calls: dict[int | None, PendingCall] = {}
        self._call_extras: dict[str, dict[str, Any]] = {}

    def take(self, events: list[Chunk]) -> None:
        for chunk in events:
            if chunk.error:
                raise RefusalError(None, chunk.error)
            if chunk.choices:
                choice = chunk.choices[0]
                if delta := choice.delta:
                    self._take_delta(delta)
                if choice.finish_reason:
                    self._finish(choice.finish_reason)
            if (counts := chunk.usage) and (counts.prompt_tokens or counts.completion_tokens):
                details = counts.prompt_tokens_details or PromptDetails()
                self.transcript.usage = Usage(
                    counts.prompt_tokens or 0,
                    counts.completion_tokens or 0,
                    details.cached_tokens or 0,
                )

    def reasoning(self) -> dict[str, Any]:
        fields: dict[str, Any] = {name: text.getvalue() for name, text in self._thoughts.items()}
        if self._details:
            fields["reasoning_details"] = _join_details(self._details)
        inline = self.transcript.inline_thoughts.getvalue()
        return {"fields": fields, "inline": inline, "calls": self._call_extras}

    def _take_delta(self, delta: Delta) -> None:
        if content := delta.content:
            self.transcript.say(
                content if isinstance(content, str) else "".join(p.text for p in content)
            )
        if delta.refusal:
            self._has_refused = True
            self.transcript.say(delta.refusal)
        if delta.reasoning_content:
            self.transcript.hide(delta.reasoning_content, self._thoughts["reasoning_content"])
        elif delta.reasoning:
            self.transcript.hide(delta.reasoning, self._thoughts["reasoning"])
        if delta.reasoning_details:
            self._take_details(delta.reasoning_details)
        if delta.tool_calls:
            for part in delta.tool_calls:
                self._take_call(part)

    def _take_call(self, part: CallDelta) -> None:
        call = self._calls.get(part.index)
        function = part.function or Function()
        # Some servers give every call the same index, or none.
        if call is None or (
            function.name
            and call.name
            and (function.name != call.name or (part.id and part.id != call.given_id))
        ):
            call = self._calls[part.index] = self.transcript.start_call(part.id)
        if function.name and not call.name:
            self.transcript.charge(len(function.name))
            call.name = function.name
        if isinstance(function.arguments, dict):
            function.arguments = msgspec.json.encode(function.arguments).decode()
        self.transcript.hide(function.arguments or "", call.arguments)
        if part.extra_content:
            self.transcript.charge(len(str(part.extra_content)))
            self._call_extras[call.id] = {"extra_content": part.extra_content}

    def _take_details(self, details: list[dict[str, Any]]) -> None:
        """OpenRouter streams each reasoning block in pieces, and wants it back whole."""
        for piece in details:
            block = self._details[-1] if self._details else {}
            field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(
                str(piece.get("type"))
            )
            text = str(piece.pop(field, None) or "") if field else ""
            if not field or any(block.get(key) != piece.get(key) for key in ("type", "index")):
                self.transcript.charge(CHARS_PER_PART)
                self._details.append(block := {field: StringIO()} if field else {})
            if news := {k: v for k, v in piece.items() if v is not None and not block.get(k)}:
                self.transcript.charge(sum(len(k) + len(str(v)) for k, v in news.items() if v))
                block.update(news)
            if field:
                self.transcript.hide(text, block[field])

    def _finish(self, reason: str) -> None:
        if reason in ABORTED:
            raise ModelGlitchError(f"The model's server gave up on its answer ({reason}).")
        self.transcript.finish = (
            "refused" if self._has_refused else FINISHES.get(reason, "complete")
        )


def _join_details(details: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {key: v.getvalue() if isinstance(v, StringIO) else v for key, v in block.items()}
        for block in details
    ]


class OpenAIModel(RemoteModel[Chunk]):
    decoder = msgspec.json.Decoder(Chunk)
    reader = ChunkReader
    connection_error = openai.APIConnectionError

    def __init__(self, name: str, model_id: str, endpoint: Endpoint) -> None:
        # Compatible servers that lack the newer field ignore it, which leaves replies unbounded.
        cap_field = "max_completion_tokens" if endpoint.is_official else "max_tokens"
        super().__init__(name, model_id, endpoint, Quirks(cap_field))
        if endpoint.is_official:
            self.context_tokens = 128_000
        else:
            self.context_tokens = 4096 if endpoint.port == OLLAMA_PORT else 32_768

    def _create_client(self, transport: Transport) -> openai.AsyncOpenAI:
        return openai.AsyncOpenAI(**transport.sdk_options(openai.omit))

    def _body(self, request: Request, quirks: Quirks) -> dict[str, Any]:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: dict[str, Any] = {
            "model": self._model_id,
            "messages": system + [self._message(message) for message in request.messages],
            "stream": True,
            quirks.cap_field: request.max_tokens,
        }
        if quirks.takes_stream_options:
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        return body

    def _message(self, message: Message) -> dict[str, Any]:
        if isinstance(message, UserMessage):
            return {"role": "user", "content": _parts(message) if message.images else message.text}
        if isinstance(message, ToolResult):
            text = f"Error: {message.text}" if message.is_error else message.text
            return {"role": "tool", "tool_call_id": message.call_id, "content": text}
        if message.tool_calls:
            return self._tool_step(message)
        return {"role": "assistant", "content": message.text}

    def _tool_step(self, message: AssistantMessage) -> dict[str, Any]:
        kept = self._own_reasoning(message) or {"fields": {}, "inline": "", "calls": {}}
        thought = f"{THINK_OPEN}{kept['inline']}{THINK_CLOSE}" if kept["inline"] else ""
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_of(call)},
                **kept["calls"].get(call.id, {}),
            }
            for call in message.tool_calls
        ]
        content = thought + message.text
        return {"role": "assistant", "content": content, "tool_calls": calls, **kept["fields"]}


def _parts(message: UserMessage) -> list[dict[str, Any]]:
    urls = [
        f"data:{image.mime};base64,{b64encode(image.data).decode()}" for image in message.images
    ]
    parts: list[dict[str, Any]] = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return [*parts, {"type": "text", "text": message.text}] if message.text else parts
