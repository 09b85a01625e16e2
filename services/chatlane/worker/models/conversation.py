"""Puts a conversation in the form that the strictest servers demand."""

from typing import Any

import msgspec

from chatlane.worker.models.base import (
    AssistantMessage,
    Message,
    ToolCall,
    ToolResult,
    UserMessage,
)

BLANK = "(empty)"
LEFT_OUT = "(Earlier messages are left out.)"


def take_turns(messages: list[Message]) -> list[Message]:
    """The user first, no blank message, and nobody twice in a row."""
    turns: list[Message] = []
    for message in messages:
        if isinstance(message, UserMessage) and message.facts:
            message = UserMessage(_paragraphs(message.text, message.facts), message.images)
        if not message.text or message.text.isspace():
            has_more = getattr(message, "images", None) or getattr(message, "tool_calls", None)
            message = msgspec.structs.replace(message, text="" if has_more else BLANK)
        if turns and type(turns[-1]) is type(message) and not isinstance(message, ToolResult):
            turns[-1] = _merge(turns[-1], message)
        else:
            turns.append(message)
    if turns and isinstance(turns[0], AssistantMessage):
        turns.insert(0, UserMessage(LEFT_OUT))
    return turns


def _merge(first: Message, second: Message) -> Message:
    text = _paragraphs(first.text, second.text)
    if isinstance(first, UserMessage) and isinstance(second, UserMessage):
        return UserMessage(text, first.images + second.images)
    return msgspec.structs.replace(second, text=text)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def arguments_of(call: ToolCall) -> str:
    """A JSON object. A malformed call sent back as written would fail the whole request."""
    try:
        msgspec.json.decode(call.arguments, type=dict[str, Any])
    except (ValueError, RecursionError):
        return "{}"
    return call.arguments


def tool_steps_as_text(messages: list[Message]) -> list[Message]:
    """The conversation for a server that would refuse tool calls in it."""
    return [_as_text(message) for message in messages]


def _as_text(message: Message) -> Message:
    if isinstance(message, ToolResult):
        return UserMessage(f"[The tool {'failed' if message.is_error else 'gave'}: {message.text}]")
    if isinstance(message, AssistantMessage) and message.tool_calls:
        calls = [f"[Used {call.name} with {call.arguments}]" for call in message.tool_calls]
        return AssistantMessage("\n".join([message.text, *calls]).strip())
    return message
