"""What a provider would charge for a run of requests. It shares no code with the product."""

import json
from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

CHARS = 4
"""In a token."""
LEAST, STEP = 1024 * CHARS, 128 * CHARS
READ_PRICE, WRITE_PRICE, OUTPUT_PRICE = 0.1, 1.25, 4


@dataclass
class Prompt:
    text: str
    """Its tools, system prompt and messages, in that order."""
    marks: list[int]
    """Where each part that carries a cache marker ends."""

    @classmethod
    def of(cls, body: dict) -> "Prompt":
        """From a request in OpenAI's or Anthropic's form."""
        parts = [(json.dumps(tool, separators=(",", ":")), False) for tool in body.get("tools", [])]
        for content in (body.get("system"), *(message["content"] for message in body["messages"])):
            blocks = [{"text": content}] if isinstance(content, str) else content or []
            parts += [(block.get("text", ""), "cache_control" in block) for block in blocks]
        ends = accumulate(len(text) for text, _ in parts)
        marks = [end for end, (_, is_marked) in zip(ends, parts, strict=True) if is_marked]
        return cls("".join(text for text, _ in parts), marks)


class Provider:
    """It has no cache. `charge` gives a prompt's billed tokens."""

    def __init__(self) -> None:
        self.held: set[tuple[int, int]] = set()

    def expire(self) -> None:
        self.held.clear()

    def charge(self, prompt: Prompt) -> float:
        read, written = self.use_cache(prompt)
        rest = len(prompt.text) - read - written
        return (rest + read * READ_PRICE + written * WRITE_PRICE) / CHARS

    def use_cache(self, prompt: Prompt) -> tuple[int, int]:
        return 0, 0

    def _prefix(self, prompt: Prompt, end: int) -> tuple[int, int]:
        return end, crc32(prompt.text[:end].encode())


class Automatic(Provider):
    """Every prefix is cached, in steps, at no charge."""

    def use_cache(self, prompt: Prompt) -> tuple[int, int]:
        prefixes = {self._prefix(prompt, end) for end in range(LEAST, len(prompt.text) + 1, STEP)}
        read = max((end for end, _ in prefixes & self.held), default=0)
        self.held |= prefixes
        return read, 0


class Marked(Provider):
    """Only marked prefixes are cached, at a surcharge, and only a marked request reads one."""

    def use_cache(self, prompt: Prompt) -> tuple[int, int]:
        marks = [mark for mark in prompt.marks if mark >= LEAST]
        last = max(marks, default=0)
        ends = {end for end, _ in self.held if end <= last}
        read = max((end for end in ends if self._prefix(prompt, end) in self.held), default=0)
        self.held |= {self._prefix(prompt, mark) for mark in marks}
        return read, last - read
