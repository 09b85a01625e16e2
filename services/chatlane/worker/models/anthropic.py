"""Anthropic's Messages API."""

import re
from io import StringIO
from itertools import groupby
from typing import Any

import anthropic
import msgspec
from msgspec import Struct, field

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
from chatlane.worker.models.transcript import CHARS_PER_PART, Finish, Transcript

FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "refused",
}
CACHED = {"cache_control": {"type": "ephemeral"}}
# Ids that another provider made, before a failover, may hold such characters.
NOT_IN_IDS = re.compile(r"[^A-Za-z0-9_-]")


class Block(Struct, gc=False):
    """A block's start, or a delta of a block or of the message."""

    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str = ""
    partial_json: str = ""
    thinking: str = ""
    signature: str = ""
    data: str = ""
    stop_reason: str | None = None


class Opening(Struct, gc=False):
    usage: dict[str, Any] = field(default_factory=dict)


class Event(Struct, gc=False):
    type: str = ""
    index: int = 0
    delta: Block | None = None
    content_block: Block | None = None
    message: Opening | None = None
    usage: dict[str, Any] | None = None
    error: Any = None


class EventReader(StreamReader[Event]):
    def __init__(self, transcript: Transcript) -> None:
        super().__init__(transcript)
        self._arguments: dict[int, StringIO] = {}
        self._thoughts: dict[int, tuple[str, dict[str, StringIO]]] = {}
        self._counts = dict.fromkeys(
            ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"), 0
        ) | {"output_tokens": 0}

    def take(self, events: list[Event]) -> None:
        for event in events:
            if block := event.delta or event.content_block:
                if block.text:
                    self.transcript.say(block.text)
                else:
                    self._take_hidden(event.index, block)
            elif event.message:
                self._count(event.message.usage)
            elif event.error:
                raise RefusalError(None, event.error)
            if event.usage:
                self._count(event.usage)

    def reasoning(self) -> list[dict[str, str]]:
        return [
            {"type": kind, **{name: text.getvalue() for name, text in fields.items()}}
            for kind, fields in self._thoughts.values()
        ]

    def _take_hidden(self, index: int, block: Block) -> None:
        if block.type == "tool_use":
            call = self.transcript.start_call(block.id)
            self.transcript.charge(len(block.name))
            call.name = block.name
            self._arguments[index] = call.arguments
        elif block.type in ("thinking", "redacted_thinking"):
            self.transcript.charge(CHARS_PER_PART)
            names = ["thinking", "signature"] if block.type == "thinking" else ["data"]
            self._thoughts[index] = block.type, {name: StringIO() for name in names}

        if block.stop_reason == "schema_enforcement_failed":
            raise ModelGlitchError("The model's answer did not fit its schema.")
        if block.stop_reason:
            self.transcript.finish = FINISHES.get(block.stop_reason, "complete")
        elif index in self._arguments:
            self.transcript.hide(block.partial_json, self._arguments[index])
        elif index in self._thoughts:
            for name, text in self._thoughts[index][1].items():
                self.transcript.hide(getattr(block, name), text)

    def _count(self, usage: dict[str, Any]) -> None:
        """Counts are cumulative, and a later report may leave some out."""
        for name in self._counts:
            if isinstance(usage.get(name), int):
                self._counts[name] = usage[name]
        fresh, written, read, output = self._counts.values()
        if any(self._counts.values()):
            self.transcript.usage = Usage(fresh + written + read, output, read)


class AnthropicModel(RemoteModel[Event]):
    context_tokens = 200_000
    decoder = msgspec.json.Decoder(Event)
    reader = EventReader
    connection_error = anthropic.APIConnectionError

    def __init__(self, name: str, model_id: str, endpoint: Endpoint) -> None:
        super().__init__(name, model_id, endpoint, Quirks())

    def _create_client(self, transport: Transport) -> anthropic.AsyncAnthropic:
        options = transport.sdk_options(anthropic.omit)
        return anthropic.AsyncAnthropic(**options, open_telemetry=False)

    def _body(self, request: Request, quirks: Quirks) -> dict[str, Any]:
        cached = CACHED if quirks.takes_cache_control else {}
        turns: list[dict[str, Any]] = [
            {
                "role": "assistant" if is_assistant else "user",
                "content": [block for message in messages for block in self._blocks(message)],
            }
            for is_assistant, messages in groupby(
                request.messages, lambda message: isinstance(message, AssistantMessage)
            )
        ]
        # The newest question carries per-turn facts, so the next turn can only reuse what is
        # before it. The top-level mark caches up to the very end, for the next tool step.
        if len(turns) > 1:
            turns[-2]["content"][-1] |= cached
        body: dict[str, Any] = {
            "model": self._model_id,
            "max_tokens": request.max_tokens,
            "messages": turns,
            "stream": True,
        }
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system, **cached}]
        if request.tools:
            body["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": {"type": "object", **tool.parameters},
                }
                for tool in request.tools
            ]
            body |= cached
        return body

    def _blocks(self, message: Message) -> list[dict[str, Any]]:
        if isinstance(message, ToolResult):
            return [
                {
                    "type": "tool_result",
                    "tool_use_id": NOT_IN_IDS.sub("_", message.call_id),
                    "content": message.text,
                    "is_error": message.is_error,
                }
            ]
        text = [{"type": "text", "text": message.text}] if message.text else []
        if isinstance(message, UserMessage):
            # msgspec writes bytes as base64.
            sources = [
                {"type": "base64", "media_type": image.mime, "data": image.data}
                for image in message.images
            ]
            return [*({"type": "image", "source": source} for source in sources), *text]
        calls = [
            {
                "type": "tool_use",
                "id": NOT_IN_IDS.sub("_", call.id),
                "name": call.name,
                "input": msgspec.Raw(arguments_of(call)),
            }
            for call in message.tool_calls
        ]
        return [*(self._own_reasoning(message) or []), *text, *calls]
