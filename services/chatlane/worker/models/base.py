"""What the Runner asks of a model, whoever provides it.

ModelError
├── ModelOutageError      the provider serves nobody just now; the question waits
│   └── ModelServerError  a 5xx, which one particular request can also cause
├── ModelGlitchError      the stream broke or ended unfinished; asking again may work
└── ModelRejectedError    this request will never be accepted
    └── ContextOverflowError
"""

from typing import Any, Literal, Protocol

from msgspec import Struct

from chatlane.extension import ToolSpec as ToolSpec


class Image(Struct, frozen=True):
    mime: str
    data: bytes


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, which may be malformed."""


class UserMessage(Struct, frozen=True, tag="user"):
    text: str
    images: tuple[Image, ...] = ()
    facts: str = ""
    """True of this turn only, such as the time. They come last, after all that can be cached."""


class AssistantMessage(Struct, frozen=True, tag="assistant"):
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: dict[str, Any] | None = None
    """Hidden from users. Some providers want it back within a tool loop."""


class ToolResult(Struct, frozen=True, tag="tool"):
    call_id: str
    text: str
    is_error: bool = False


Message = UserMessage | AssistantMessage | ToolResult


class Request(Struct, frozen=True):
    system: str
    messages: list[Message]
    max_tokens: int
    tools: tuple[ToolSpec, ...] = ()


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    """Cached ones included."""
    output_tokens: int = 0
    cached_tokens: int = 0


class Answer(Struct, frozen=True):
    message: AssistantMessage
    finish: Literal["complete", "tools", "length", "refused"]
    usage: Usage | None
    """None if the server reported none."""


class Draft:
    """The visible answer while it is written. Previews read it; nothing is called per delta."""

    def __init__(self, max_chars: int) -> None:
        self.max_chars = max_chars
        # A tenth of the memory that a list of deltas takes, with thousands of streams open.
        self.utf8 = bytearray()

    def text(self) -> str:
        return self.utf8.decode()


class Model(Protocol):
    @property
    def name(self) -> str:
        """As written in CHATLANE_MODEL."""

    @property
    def context_tokens(self) -> int:
        """The window to assume when CHATLANE_CONTEXT_TOKENS is unset."""

    async def ask(self, request: Request, draft: Draft) -> Answer:
        """Stream one answer into an empty `draft`, with freshly read credentials.

        Past `draft.max_chars` it hangs up and finishes with "length". Cancelling closes the
        connection. It neither retries outages nor sets a deadline: the Runner does both.
        """

    async def close(self) -> None: ...


class ModelError(Exception):
    """The message is one line, free of secrets."""


class ModelOutageError(ModelError):
    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class ModelServerError(ModelOutageError):
    pass


class ModelGlitchError(ModelError):
    pass


class ModelRejectedError(ModelError):
    pass


class ContextOverflowError(ModelRejectedError):
    pass
