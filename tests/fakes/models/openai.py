"""A fake of an OpenAI-compatible server: Chat Completions, Responses and transcription."""

import json
import re

from aiohttp import web
from msgspec.json import encode

from tests.fakes.models import responses
from tests.fakes.models.server import FakeModel, RefusedError, decode_data_url, quote, require

FIELDS = {
    *("model", "messages", "stream", "stream_options", "max_tokens", "max_completion_tokens"),
    *("tools", "tool_choice", "parallel_tool_calls", "temperature", "top_p", "stop", "n", "seed"),
    *("frequency_penalty", "presence_penalty", "response_format", "reasoning_effort", "user"),
    *("prompt_cache_key", "prompt_cache_options"),
}
MESSAGE_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id", "refusal"}
AUDIO_SUFFIX = re.compile(r".*\.(flac|m4a|mp3|mp4|mpeg|mpga|oga|ogg|wav|webm)")


class FakeOpenAI(FakeModel):
    provider = "openai"
    """The name that `env` reaches it by."""

    def __init__(self, *args, refuses=(), reasoning_field="reasoning_content", **options):
        super().__init__(*args, **options)
        self.refuses = set(refuses)
        """Top-level fields that this server does not know."""
        self.reasoning_field = reasoning_field
        self.transcript = "A fake transcript."
        """Or a function of the recording."""
        self.recordings: list[bytes] = []
        self.reasoning_by_call = {}
        self.stored = []
        """The requests that the provider would have kept."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def env(self):
        prefix = self.provider.upper()
        key = {f"{prefix}_API_KEY": self.key} if self.key else {}
        model = f"{self.provider}:{self.model}"
        return {"CHATLANE_MODEL": model, f"{prefix}_BASE_URL": self.url, **key}

    def routes(self):
        return [
            web.post("/v1/chat/completions", self.refusing(self.answer)),
            web.post("/v1/responses", self.refusing(self.answer)),
            web.get("/v1/models", self.refusing(self._list_models)),
            web.post("/v1/audio/transcriptions", self.refusing(self._transcribe)),
        ]

    def error_body(self, status, message, error_type):
        usual = "server_error" if status >= 500 else "invalid_request_error"
        error = {"message": message, "type": error_type or usual, "param": None, "code": None}
        return {"error": error}

    def parse(self, request, asked):
        if responses.is_asked(asked):
            responses.parse(self, asked)
        else:
            self._parse_chat(asked)
        known = responses.FIELDS if responses.is_asked(asked) else FIELDS
        for name in asked.body:
            is_known = name in known and name not in self.refuses
            require(is_known, f"Unrecognized request argument supplied: {name}")
        require(
            len(asked.tools) <= 128,
            "Invalid 'tools': array too long. Expected an array with maximum length 128, but got "
            f"an array with length {len(asked.tools)} instead.",
        )
        self._check_length(asked)

    def _parse_chat(self, asked):
        body = asked.body
        require(body["messages"], "Invalid 'messages': empty array")
        unanswered = set()
        users = [n for n, message in enumerate(body["messages"]) if message["role"] == "user"]
        turn_start = max(users, default=0)
        for position, message in enumerate(body["messages"]):
            # Providers ask for reasoning back only within the turn that is going on.
            self._parse_message(message, asked, unanswered, is_past=position < turn_start)
        require(not unanswered, "Each 'tool_calls' entry must be followed by a tool message")
        require(body.get("tools") != [], "Invalid 'tools': empty array")
        asked.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
        require(not {"max_tokens", "max_completion_tokens"} <= body.keys(), "Set only one limit")
        asked.max_tokens = body.get("max_tokens", body.get("max_completion_tokens"))

    def _check_length(self, asked):
        require(asked.max_tokens is None or asked.max_tokens > 0, "The limit must be positive")
        cap = asked.max_tokens or 0
        require(
            cap <= self.output_limit,
            f"max_tokens is too large: {cap}. This model supports at most {self.output_limit} "
            f"completion tokens, whereas you provided {cap}.",
        )
        require(
            asked.tokens + cap <= self.context_tokens,
            f"This model's maximum context length is {self.context_tokens} tokens. However, you "
            f"requested {asked.tokens + cap} tokens ({asked.tokens} in the messages, {cap} in the "
            "completion).",
        )

    def _parse_message(self, message, asked, unanswered, is_past):
        role, content = message["role"], message.get("content")
        unknown = message.keys() - MESSAGE_FIELDS - {self.reasoning_field}
        require(not unknown, f"Unknown message fields {unknown}")
        require(content or message.get("tool_calls"), "Message content must not be empty")
        text = content if isinstance(content, str) else self._parse_parts(content or [], asked)
        if role == "tool":
            require(message["tool_call_id"] in unanswered, "A tool message must answer a call")
            unanswered.remove(message["tool_call_id"])
        else:
            require(not unanswered, "Each 'tool_calls' entry must be followed by a tool message")
        for call in message.get("tool_calls", []):
            unanswered.add(call["id"])
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise RefusedError("invalid tool call arguments") from None
            if not is_past and (thought := self.reasoning_by_call.get(call["id"])):
                field = self.reasoning_field
                require(message.get(field) == thought, f"The `{field}` must be passed back")
        if role in ("system", "developer"):
            require(not asked.messages, "System message must be at the beginning")
            asked.system += text
            return
        require(role in ("user", "assistant", "tool"), f"Invalid role {role!r}")
        previous = asked.messages[-1][0] if asked.messages else "assistant"
        require(role == "tool" or role != previous, "Conversation roles must alternate")
        asked.add(role, text)

    def _parse_parts(self, parts, asked):
        for part in parts:
            if part["type"] != "text":
                asked.images.append(decode_data_url(part["image_url"]["url"]))
        return "".join(part["text"] for part in parts if part["type"] == "text")

    def stream(self, asked, reply, number):
        kind = responses.EventStream if responses.is_asked(asked) else ChunkStream
        return kind(self, asked, reply, number)

    def new_call(self, number, index):
        """The fields by which the server will know a call again."""
        return {"id": f"call_{number}_{index}"}

    def usage(self, asked, reply, deltas):
        details = {"cached_tokens": reply.cached_tokens}
        return {
            "prompt_tokens": asked.tokens,
            "completion_tokens": deltas,
            "total_tokens": asked.tokens + deltas,
            "prompt_tokens_details": details | {"cache_write_tokens": reply.cache_write_tokens},
        }

    def whole(self, asked, reply):
        deltas = list(reply.deltas)
        message = {"role": "assistant", "content": "".join(deltas)}
        return {
            "id": "chatcmpl-0",
            "object": "chat.completion",
            "created": 0,
            "model": self.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": self.usage(asked, reply, len(deltas)),
        }

    async def _list_models(self, request):
        self.authorize(request)
        model = {"id": self.model, "object": "model", "created": 0, "owned_by": "fake"}
        return web.json_response({"object": "list", "data": [model]})

    async def _transcribe(self, request):
        self.authorize(request)
        form = await request.post()
        require(form.get("model"), "you must provide a model parameter")
        require(isinstance(form.get("file"), web.FileField), "file is required")
        with form["file"].file as file:
            audio = file.read()
        require(audio and AUDIO_SUFFIX.fullmatch(form["file"].filename), "Invalid file format")
        require(len(audio) <= 25 * 2**20, "Maximum content size limit exceeded", 413)
        self.recordings.append(audio)
        words = self.transcript(audio) if callable(self.transcript) else self.transcript
        if form.get("response_format") == "text":
            return web.Response(text=words)
        return web.json_response({"text": words})


class ChunkStream:
    def __init__(self, server, asked, reply, number):
        self.server, self.asked, self.reply, self.number = server, asked, reply, number
        self.head = (
            b'data: {"id":"chatcmpl-%d","object":"chat.completion.chunk","created":1700000000,'
            b'"model":%b,"system_fingerprint":"fp_fake","choices":' % (number, quote(server.model))
        )
        self.deltas = 0

    def opening(self):
        yield self._chunk(b'{"role":"assistant","content":"","refusal":null}')
        for thought in self.reply.reasoning:
            yield self._chunk(encode({self.server.reasoning_field: thought}))
        yield from self._text(self.reply.deltas)
        for index, (name, pieces) in enumerate(self.reply.calls):
            call = self.server.new_call(self.number, index)
            self.server.reasoning_by_call[call["id"]] = "".join(self.reply.reasoning)
            function = {"name": name, "arguments": ""}
            start = {"index": index, **call, "type": "function", "function": function}
            yield self._chunk(encode({"tool_calls": [start]}))
            for piece in pieces:
                more = {"index": index, "function": {"arguments": piece}}
                yield self._chunk(encode({"tool_calls": [more]}))

    def closing(self, deltas):
        yield from self._text(deltas)
        finish = self.reply.finish or ("tool_calls" if self.reply.calls else "stop")
        yield self._chunk(b"{}", quote(finish))
        if self.asked.body.get("stream_options", {}).get("include_usage"):
            counts = encode(self.server.usage(self.asked, self.reply, self.deltas))
            yield b'%b[],"usage":%b}\n\n' % (self.head, counts)
        yield b"data: [DONE]\n\n"

    def error(self, body):
        return b"data: %b\n\n" % encode(body)

    def _text(self, deltas):
        for delta in deltas:
            self.deltas += 1
            yield self._chunk(b'{"content":%b}' % quote(delta))

    def _chunk(self, delta, finish=b"null"):
        choice = b'%b[{"index":0,"delta":%b,"logprobs":null,"finish_reason":%b}]}\n\n'
        return choice % (self.head, delta, finish)
