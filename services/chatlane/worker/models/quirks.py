"""What a server will not accept, learned from the words of its refusals."""

import re

from msgspec import Struct
from msgspec.structs import replace

from chatlane.worker.models.base import Request
from chatlane.worker.models.conversation import take_turns, tool_steps_as_text
from chatlane.worker.models.failures import OVERFLOW, RefusalError

SHORTEST_USEFUL_REPLY = 256

UNWANTED = re.compile(
    r"unsupported|not supported|unrecognized|unknown|unexpected|not permitted|not allowed", re.I
)
NO_TOOLS = re.compile(
    r"support (tools|tool[ _](use|call)|function.call)|enable-auto-tool-choice|requires --jinja"
    r"|\b(tools|tool (use|calling)|function calling)\W* (is |are )?(not |un)(supported|enabled)"
    r"|(argument supplied|(unknown|unsupported) (parameter|field)):? \W?tools(?![\w.\[])"
    r"|extra_forbidden\W+loc\W+body\W+tools\W+msg",
    re.I,
)
CAP_FIELD = re.compile(r"max_(completion_|new_|output_)?tokens", re.I)
TOO_LARGE = re.compile(r"too (large|high|big)|range|exceed|maximum|less than|at most|<=", re.I)
CAP_LIMIT = re.compile(r"(?:at most|> |\[1, |less than or equal to|<=)\W*(\d+)")
WINDOW = re.compile(
    r"(?:context length is|\d \+ \d+ >|_new_tokens` must be <=|max_model_len=[a-z_=]*) ?(\d+)"
)
PROMPT = re.compile(r"(\d+) (?:in the messages|input tokens|of text input|`inputs` tokens|\+ \d)")


class Quirks(Struct, frozen=True):
    cap_field: str = "max_tokens"
    output_limit: int | None = None
    takes_tools: bool = True
    takes_stream_options: bool = True
    takes_cache_control: bool = True

    def fit(self, request: Request) -> Request:
        if self.output_limit and request.max_tokens > self.output_limit:
            request = replace(request, max_tokens=self.output_limit)
        if not self.takes_tools:
            request = replace(request, tools=(), messages=tool_steps_as_text(request.messages))
        return replace(request, messages=take_turns(request.messages))


def adapt(quirks: Quirks, sent: Request, refusal: RefusalError) -> tuple[Quirks, Request] | None:
    """What to try next, if the refusal names something that can be done without."""
    text = refusal.text
    # Not only with a 400: OpenRouter says it with 404, llama.cpp with 500.
    if sent.tools and NO_TOOLS.search(text):
        return replace(quirks, takes_tools=False), sent
    if refusal.status not in (400, 422):
        return None
    if quirks.takes_stream_options and re.search("stream_options|include_usage", text):
        return replace(quirks, takes_stream_options=False), sent
    if quirks.takes_cache_control and "cache_control" in text:
        return replace(quirks, takes_cache_control=False), sent
    if OVERFLOW.search(text) or WINDOW.search(text):
        return _leave_room_for_prompt(quirks, sent, text)
    if CAP_FIELD.search(text) and TOO_LARGE.search(text):
        stated = CAP_LIMIT.search(text)
        limit = int(stated[1]) if stated else sent.max_tokens // 2
        is_usable = SHORTEST_USEFUL_REPLY <= limit < sent.max_tokens
        return (replace(quirks, output_limit=limit), sent) if is_usable else None
    if quirks.cap_field in text and UNWANTED.search(text):
        other = "max_completion_tokens" if quirks.cap_field == "max_tokens" else "max_tokens"
        return replace(quirks, cap_field=other), sent
    return None


def _leave_room_for_prompt(
    quirks: Quirks, sent: Request, text: str
) -> tuple[Quirks, Request] | None:
    """Some servers refuse a prompt that fits if the longest reply would not fit beside it."""
    window, prompt = WINDOW.search(text), PROMPT.search(text)
    if not window or not (prompt or CAP_FIELD.search(text)):
        return None
    # Halved at least, because vLLM may state only a lower bound for the prompt.
    room = min(int(window[1]) - (int(prompt[1]) if prompt else 0), sent.max_tokens // 2)
    if room < SHORTEST_USEFUL_REPLY:
        return None
    # Only the window is remembered: one chat's long prompt must not shorten others' replies.
    limit = min(int(window[1]) // 2, quirks.output_limit or int(window[1]))
    return replace(quirks, output_limit=limit), replace(sent, max_tokens=room)
