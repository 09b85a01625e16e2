"""Fits a conversation into a model's window. Ollama would otherwise cut it silently."""

from collections.abc import Sequence

from msgspec import Struct, json

from chatlane.planner.tokens import size_of, tokens_in
from chatlane.worker.models.base import (
    AssistantMessage,
    Message,
    Request,
    ToolSpec,
    Usage,
    UserMessage,
)
from chatlane.worker.state import CannotAnswerError

IMAGE_TOKENS = 1200
MESSAGE_TOKENS = 4
SHORTEST_REPLY_TOKENS = 128
SHORTEST_RESULT = 400
MARGIN = 4 / 3
"""Code takes about a third more tokens than the estimate, so history is fitted with this margin."""


class Prompt(Struct):
    system: str
    past: list[list[Message]]
    """Whole turns, oldest first."""
    current: list[Message]
    tools: tuple[ToolSpec, ...] = ()


def fit(prompt: Prompt, window: int, reply_tokens: int) -> Request:
    """Leave out the oldest turns until the rest leaves room for a reply."""
    fixed = _fixed_bytes(prompt.system, prompt.tools)
    needed = _tokens(fixed, prompt.current)
    if needed + SHORTEST_REPLY_TOKENS > window:
        raise CannotAnswerError(
            f"That is too long for the model: about {needed:,} tokens, and its window is "
            f"{window:,} (CHATLANE_CONTEXT_TOKENS). Please send less at a time.",
            "it does not fit the model's window",
        )
    free = window - _tokens(fixed, prompt.current, MARGIN)
    reserve = min(reply_tokens, window // 4)
    kept: list[list[Message]] = []
    for turn in reversed(prompt.past):
        cost = _tokens(0, turn, MARGIN)
        if free - cost < reserve:
            if not kept and free - reserve > SHORTEST_REPLY_TOKENS:
                # "Shorter, please" needs the turn before it, however long that was.
                kept.append([_abridged(m, (free - reserve) // len(turn)) for m in turn])
                free = reserve
            break
        free -= cost
        kept.append(turn)
    messages = [message for turn in reversed(kept) for message in turn]
    max_tokens = min(reply_tokens, max(free, min(reserve, window - needed)))
    # The next turn repeats what comes before the question, and the next tool step everything.
    marks = [0, len(messages)] + ([len(messages) + len(prompt.current)] if prompt.tools else [])
    return Request(
        prompt.system, [*messages, *prompt.current], max_tokens, prompt.tools, tuple(marks)
    )


def estimate_usage(request: Request, answer: str) -> Usage:
    """For a call that was cut short, or a server that reports no usage."""
    return Usage(
        _tokens(_fixed_bytes(request.system, request.tools), request.messages),
        _tokens(len(answer.encode()), ()),
    )


def chars_for_result(prompt: Prompt, window: int) -> int:
    """Characters for the next tool result: half of what is left, so that more can follow."""
    fixed = _fixed_bytes(prompt.system, prompt.tools)
    left = window * 3 // 4 - _tokens(fixed, prompt.current, MARGIN)
    return max(size_within(left) // 2, SHORTEST_RESULT)


def size_within(tokens: int) -> int:
    """How many bytes are sure to fit."""
    return round(size_of(tokens) / MARGIN)


def _abridged(message: Message, tokens: int) -> Message:
    """Its beginning and its end, without images."""
    data, half = message.text.encode(), size_within(tokens - 2 * MESSAGE_TOKENS) // 2
    if len(data) > 2 * half:
        data = b"%s [...] %s" % (data[:half], data[-half:])
    kind = UserMessage if isinstance(message, UserMessage) else AssistantMessage
    return kind(data.decode(errors="ignore"))


def _fixed_bytes(system: str, tools: tuple[ToolSpec, ...]) -> int:
    return len(system.encode()) + (len(json.encode(tools)) if tools else 0)


def _tokens(size: int, messages: Sequence[Message], margin: float = 1) -> int:
    extra = 0
    for message in messages:
        size += len(message.text.encode())
        extra += MESSAGE_TOKENS
        if isinstance(message, UserMessage):
            extra += IMAGE_TOKENS * len(message.images)
        elif isinstance(message, AssistantMessage):
            size += sum(len(call.arguments) for call in message.tool_calls)
    return tokens_in(round(size * margin)) + extra
