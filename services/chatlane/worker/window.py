"""Fits a conversation into a model's window. Ollama would otherwise cut it silently."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, json

from chatlane.extension import ToolSpec
from chatlane.planner.tokens import size_of, tokens_in
from chatlane.worker.models.base import AssistantMessage, Message, Request, UserMessage
from chatlane.worker.state import CannotAnswerError

IMAGE_TOKENS = 1200
MESSAGE_TOKENS = 4
SHORTEST_REPLY_TOKENS = 128
SHORTEST_RESULT = 400
MARGIN = 4 / 3
"""Code takes about a third more tokens than the estimate, so history is fitted with this margin."""


Caching = Literal["all", "opening", "tool rounds", "nothing"]
"""What is worth writing to a cache that charges for it. Each includes those after it."""


class Prompt(Struct):
    system: str
    past: list[list[Message]]
    """Whole turns, oldest first."""
    current: list[Message]
    tools: tuple[ToolSpec, ...] = ()
    opening: int = 1
    """How many of `current` come before the model's first tool call."""
    turns: int = 0
    """How many turns `past` began with."""
    relied_on: Sequence[Message] = ()
    """What the message needs from the additions to those turns. It is sent if any is left out."""
    caching: Caching = "nothing"
    cache_key: str = ""

    @property
    def steps(self) -> list[Message]:
        """This turn's tool calls and their results."""
        return self.current[self.opening :]


def fit(prompt: Prompt, window: int, reply_tokens: int) -> Request:
    """Leave out the oldest turns until the rest leaves space for a reply."""
    fixed, current = _fixed_bytes(prompt.system, prompt.tools), prompt.current
    needed = _tokens(fixed, current)
    if needed + SHORTEST_REPLY_TOKENS > window:
        raise CannotAnswerError(
            f"That is too long for the model: about {needed:,} tokens, and its window is "
            f"{window:,} (CHATLANE_CONTEXT_TOKENS). Please send less at a time.",
            "it does not fit the model's window",
        )
    free = window - _tokens(fixed, current, MARGIN)
    reserve = _reserve(window, reply_tokens)
    costs = [_tokens(0, turn, MARGIN) for turn in prompt.past]
    is_cut = len(costs) < prompt.turns or free - sum(costs) < reserve
    if is_cut and (again := _tokens(0, prompt.relied_on, MARGIN)) < free - reserve:
        current, free = [*prompt.relied_on, *current], free - again
    kept: list[list[Message]] = []
    for turn, cost in zip(reversed(prompt.past), reversed(costs), strict=True):
        if free - cost < reserve:
            if not kept and free - reserve > SHORTEST_REPLY_TOKENS:
                # "Shorter, please" needs the turn before it, however long that was.
                question = next(m for m in reversed(turn) if isinstance(m, UserMessage))
                kept.append([_abridged(m, (free - reserve) // 2) for m in (question, turn[-1])])
                free = reserve
            break
        free -= cost
        kept.append(turn)
    messages = [*(message for turn in reversed(kept) for message in turn), *current]
    max_tokens = min(reply_tokens, max(free, min(reserve, window - needed)))
    marks = _cache_marks(prompt, messages)
    return Request(prompt.system, messages, max_tokens, prompt.tools, marks, prompt.cache_key)


def fits(prompt: Prompt, window: int, reply_tokens: int) -> bool:
    """Whether `fit` would keep every turn."""
    taken = _tokens(_fixed_bytes(prompt.system, prompt.tools), prompt.current, MARGIN)
    taken += sum(_tokens(0, turn, MARGIN) for turn in prompt.past)
    return taken + _reserve(window, reply_tokens) <= window


def space_for_past(other_tokens: int, window: int, reply_tokens: int) -> int:
    return round((window - _reserve(window, reply_tokens)) / MARGIN) - other_tokens


def tokens_of(messages: Sequence[Message]) -> int:
    return _tokens(0, messages)


def prompt_tokens(prompt: Prompt) -> int:
    fixed = _tokens(_fixed_bytes(prompt.system, prompt.tools), prompt.current)
    return fixed + sum(map(tokens_of, prompt.past))


def _reserve(window: int, reply_tokens: int) -> int:
    return min(reply_tokens, window // 4)


def _cache_marks(prompt: Prompt, messages: list[Message]) -> tuple[int, ...]:
    if prompt.caching == "all" or (prompt.steps and prompt.caching != "nothing"):
        # The request before this one ended where the model last spoke. A mark there finds it.
        spoke = [place for place, m in enumerate(messages) if isinstance(m, AssistantMessage)]
        return (0, *spoke[-1:], len(messages))
    return (0,) if prompt.caching == "opening" else ()


def input_tokens(request: Request) -> int:
    return _tokens(_fixed_bytes(request.system, request.tools), request.messages)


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
        if isinstance(message, UserMessage):
            extra += IMAGE_TOKENS * len(message.images)
        elif isinstance(message, AssistantMessage):
            # Messages in a row are sent as one, so it is each change of speaker that costs.
            extra += 2 * MESSAGE_TOKENS
            size += sum(len(call.arguments) for call in message.tool_calls)
    return tokens_in(round(size * margin)) + extra
