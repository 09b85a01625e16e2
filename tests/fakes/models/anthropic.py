"""A fake of Anthropic's Messages API."""

from aiohttp import web
from msgspec.json import encode

from tests.fakes.models.server import NAME, FakeModel, decode_image, quote, require, unmarked

FIELDS = {
    *("model", "messages", "max_tokens", "stream", "system", "tools", "tool_choice", "thinking"),
    *("cache_control", "metadata", "stop_sequences", "service_tier", "output_config"),
}
BLOCK_FIELDS = {
    "text": {"text", "cache_control"},
    "image": {"source", "cache_control"},
    "tool_use": {"id", "name", "input", "cache_control"},
    "tool_result": {"tool_use_id", "content", "is_error", "cache_control"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
}
ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class FakeAnthropic(FakeModel):
    def __init__(self, *args, takes_system_role=True, **options):
        super().__init__(*args, **options)
        self.takes_system_role = takes_system_role
        self.signed = {}
        """By signature: the thinking block, and the request that it is bound to."""

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def env(self):
        return {
            "CHATLANE_MODEL": f"anthropic:{self.model}",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.key or "any",
        }

    def routes(self):
        return [
            web.post("/v1/messages", self.refusing(self.answer)),
            web.get("/v1/models", self.refusing(self._list_models)),
        ]

    def key_of(self, request):
        # Either header will do, but no wrong key may come beside the right one.
        return ",".join(filter(None, [super().key_of(request), request.headers.get("X-Api-Key")]))

    def error_body(self, status, message, error_type):
        usual = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": error_type or usual, "message": message}}

    def parse(self, request, asked):
        body = asked.body
        require("anthropic-version" in request.headers, "anthropic-version: header is required")
        for name in body:
            require(name in FIELDS, f"{name}: Extra inputs are not permitted")
        system = as_blocks(body.get("system") or [])
        asked.system = "".join(self._parse_block(block, asked) for block in system)
        self._parse_messages(body["messages"], asked)
        self._check_thinking(body)
        for tool in body.get("tools", []):
            require(tool["input_schema"]["type"] == "object", "input_schema must be an object")
            asked.tools.append(tool["name"])
        blocks = [block for message in body["messages"] for block in as_blocks(message["content"])]
        marks = sum(
            "cache_control" in part for part in [body, *body.get("tools", []), *system, *blocks]
        )
        require(marks <= 4, "A maximum of 4 blocks with cache_control may be provided")

        require("max_tokens" in body, "max_tokens: Field required")
        cap = asked.max_tokens = body["max_tokens"]
        require(
            cap <= self.output_limit,
            f"max_tokens: {cap} > {self.output_limit}, which is the maximum allowed number of "
            f"output tokens for {self.model}",
        )
        tokens, window = asked.tokens, self.context_tokens
        require(tokens <= window, f"prompt is too long: {tokens} tokens > {window} maximum")
        require(
            tokens + cap <= window,
            f"input length and `max_tokens` exceed context limit: {tokens} + {cap} > {window}",
        )

    def _parse_messages(self, messages, asked):
        require(messages, "messages: at least one message is required")
        require(messages[0]["role"] == "user", 'the first message must use the "user" role')
        require(
            messages[-1]["role"] != "assistant", "The conversation must end with a user message"
        )
        calls, ids = [], []
        roles = [message["role"] for message in messages]
        for place, message in enumerate(messages):
            role, blocks = message["role"], as_blocks(message["content"])
            require(role in ("user", "assistant", "system"), f'Unexpected role "{role}"')
            if role == "system":
                require(self.takes_system_role, "role 'system' is not supported on this model")
                require(
                    roles[place - 1] == "user" and roles[place + 1 : place + 2] != ["user"],
                    "role 'system' must follow a user turn, and end the array or precede a reply",
                )
            require(blocks, "all messages must have non-empty content")
            text = "".join(self._parse_block(block, asked) for block in blocks)
            results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(
                sorted(results) == sorted(calls)
                and all(block["type"] == "tool_result" for block in blocks[: len(calls)]),
                "`tool_use` ids need their `tool_result` blocks immediately after",
            )
            calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
            ids += calls
            require(len(ids) == len(set(ids)), "`tool_use` ids must be unique")
            if len(blocks) > len(results):
                asked.add(role, text)

    def _check_thinking(self, body):
        """A thinking block may be left out, but not edited, nor sent after an edited prefix."""
        for place, message in enumerate(body["messages"]):
            for block in as_blocks(message["content"]):
                if block["type"] == "thinking":
                    invalid = f"messages.{place}.content.0: Invalid `signature` in `thinking` block"
                    written, bound_to = self.signed.get(block["signature"], (None, None))
                    require(block == written, invalid)
                    require(
                        prefix(body, place) == bound_to,
                        f"{invalid}. The block is bound to a different conversation.",
                    )

    def _parse_block(self, block, asked):
        unknown = block.keys() - {"type"} - BLOCK_FIELDS[block["type"]]
        require(not unknown, f"{unknown}: Extra inputs are not permitted")
        match block["type"]:
            case "text":
                require(block["text"].strip(), "text blocks must contain non-whitespace text")
            case "image":
                source = block["source"]
                asked.images.append(decode_image(source["media_type"], source["data"], 5 * 2**20))
            case "tool_use":
                require(NAME.fullmatch(block["id"]), "tool_use.id: String should match pattern")
                require(isinstance(block["input"], dict), "tool_use.input: should be a dictionary")
            case "tool_result":
                parts = as_blocks(block.get("content") or [])
                asked.messages.append(("tool", "".join(self._parse_block(p, asked) for p in parts)))
        return block.get("text", "")

    def stream(self, asked, reply, number):
        return EventStream(self, asked, reply, number)

    def whole(self, asked, reply):
        deltas = list(reply.deltas)
        return {
            "id": "msg_0",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [{"type": "text", "text": "".join(deltas)}] if deltas else [],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": asked.tokens, "output_tokens": len(deltas)},
        }

    async def _list_models(self, request):
        self.authorize(request)
        model = {
            "type": "model",
            "id": self.model,
            "display_name": self.model,
            "created_at": "2025-01-01T00:00:00Z",
        }
        page = {"data": [model], "has_more": False, "first_id": self.model, "last_id": self.model}
        return web.json_response(page)


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def prefix(body, messages=None):
    return unmarked([body.get("system"), body.get("tools"), body["messages"][:messages]])


def event(kind, **fields):
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), encode({"type": kind, **fields}))


class EventStream:
    def __init__(self, server, asked, reply, number):
        self.server, self.asked, self.reply, self.number = server, asked, reply, number
        self.index = -1
        self.open_block = None
        self.deltas = 0

    def opening(self):
        cached, written = self.reply.cached_tokens, self.reply.cache_write_tokens
        usage = {
            "input_tokens": self.asked.tokens - cached - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": cached,
            "output_tokens": 1,
        }
        message = {"id": f"msg_{self.number}", "type": "message", "role": "assistant"}
        message |= {"model": self.server.model, "content": [], "stop_reason": None, "usage": usage}
        yield event("message_start", message=message) + event("ping")
        signature = f"signature-{self.number}"
        if self.reply.reasoning:
            yield self._start(type="thinking", thinking="", signature="")
            block = {"type": "thinking", "thinking": "", "signature": signature}
            self.server.signed[signature] = block, prefix(self.asked.body)
            for thought in self.reply.reasoning:
                block["thinking"] += thought
                yield self._delta(type="thinking_delta", thinking=thought)
            yield self._delta(type="signature_delta", signature=signature)
        yield from self._text(self.reply.deltas)
        for place, (name, pieces) in enumerate(self.reply.calls):
            call_id = f"toolu_{self.number}_{place}"
            yield self._start(type="tool_use", id=call_id, name=name, input={})
            for piece in pieces:
                yield self._delta(type="input_json_delta", partial_json=piece)

    def closing(self, deltas):
        yield from self._text(deltas)
        reason = self.reply.finish or ("tool_use" if self.reply.calls else "end_turn")
        delta = {"stop_reason": reason, "stop_sequence": None}
        yield self._stop() + event(
            "message_delta", delta=delta, usage={"output_tokens": self.deltas}
        )
        yield event("message_stop")

    def error(self, body):
        return event("error", error=body["error"])

    def _text(self, deltas):
        template = (
            b'event: content_block_delta\ndata: {"type":"content_block_delta","index":%d,'
            b'"delta":{"type":"text_delta","text":%b}}\n\n'
        )
        for delta in deltas:
            if self.open_block != "text":
                yield self._start(type="text", text="")
            self.deltas += 1
            yield template % (self.index, quote(delta))

    def _start(self, **block):
        stop = self._stop()
        self.index += 1
        self.open_block = block["type"]
        return stop + event("content_block_start", index=self.index, content_block=block)

    def _delta(self, **delta):
        return event("content_block_delta", index=self.index, delta=delta)

    def _stop(self):
        return event("content_block_stop", index=self.index) if self.open_block else b""
