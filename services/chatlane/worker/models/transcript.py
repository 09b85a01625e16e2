"""Collects what a model streams: the visible answer, and the hidden rest, both within bounds."""

from collections.abc import Callable
from io import StringIO
from typing import Any, Literal
from uuid import uuid4

from chatlane.worker.models.base import Answer, AssistantMessage, Draft, ToolCall, Usage

Finish = Literal["complete", "tools", "length", "refused"]

THINK_OPEN, THINK_CLOSE = "<think>", "</think>"
MAX_HIDDEN_CHARS = 1_000_000
"""Reasoning and tool calls together: several times what any model writes in one answer."""
CHARS_PER_PART = 1000
"""Charged for each call or block, which bounds their number."""


class TranscriptFullError(Exception):
    """Time to hang up."""


class PendingCall:
    def __init__(self, given_id: str | None, is_usable: bool) -> None:
        self.given_id = given_id
        self.id = given_id if given_id and is_usable else f"call_{uuid4().hex[:24]}"
        self.name = ""
        self.arguments = StringIO()


class Transcript:
    def __init__(self, draft: Draft) -> None:
        self.finish: Finish | None = None
        self.usage: Usage | None = None
        self.calls: list[PendingCall] = []
        self.inline_thoughts = StringIO()
        self._visible = draft.utf8
        self._visible_room = draft.max_chars
        self._hidden_room = MAX_HIDDEN_CHARS
        self._is_thinking = False
        self._held = ""

    def say(self, text: str) -> None:
        if not self._visible:
            text = self._skip_thoughts(text)
        if not text:
            return
        self._visible_room -= len(text)
        if self._visible_room < 0:
            self._visible += text[: self._visible_room].encode()
            raise TranscriptFullError
        self._visible += text.encode()

    def hide(self, text: str, into: StringIO) -> None:
        self.charge(len(text))
        into.write(text)

    def charge(self, hidden_chars: int) -> None:
        self._hidden_room -= hidden_chars
        if self._hidden_room < 0:
            raise TranscriptFullError

    def start_call(self, call_id: str | None) -> PendingCall:
        self.charge(CHARS_PER_PART + len(call_id or ""))
        # Some servers give calls no id, or all the same one, yet a result must name its call.
        self.calls.append(PendingCall(call_id, all(call.id != call_id for call in self.calls)))
        return self.calls[-1]

    def answer(self, finish: Finish, reasoning: Callable[[], dict[str, Any] | None]) -> Answer:
        if self._held and not self._is_thinking:
            self._visible += self._held[: self._visible_room].encode()
        text = self._visible.decode()
        # Calls in an answer that was cut off may be cut off themselves, and must not run.
        if finish != "complete" or not self.calls:
            return Answer(AssistantMessage(text), finish, self.usage)
        calls = tuple(ToolCall(c.id, c.name, c.arguments.getvalue() or "{}") for c in self.calls)
        return Answer(AssistantMessage(text, calls, reasoning()), "tools", self.usage)

    def _skip_thoughts(self, text: str) -> str:
        """What `text` adds to the answer. Only a tag before the answer marks reasoning."""
        text, self._held = self._held + text, ""
        while True:
            if self._is_thinking:
                thought, closed, text = text.partition(THINK_CLOSE)
                if not closed:  # Its end may be the start of the closing tag.
                    thought, self._held = thought[: -len(THINK_CLOSE)], thought[-len(THINK_CLOSE) :]
                self.hide(thought, self.inline_thoughts)
                if not closed:
                    return ""
            text = text.lstrip()
            self._is_thinking = text.startswith(THINK_OPEN)
            if self._is_thinking:
                self.charge(CHARS_PER_PART)
                text = text.removeprefix(THINK_OPEN)
            elif THINK_OPEN.startswith(text):
                self._held = text
                return ""
            else:
                return text
