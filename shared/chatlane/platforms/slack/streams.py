"""What to append to a streamed message, which can only grow. Pure."""

import re
from typing import NamedTuple, Self
from zlib import crc32

from chatlane.messages import Activity

MAX_CHARS = 8000
"""With the joiners below, within Slack's 12,000. The rest is seen when the answer arrives."""
_CHECKED_CHARS = 32
# Slack reads a stream as Markdown with mentions, and has no way to turn link previews off in one.
# An invisible joiner after these characters leaves no mention, address, link or entity to find.
_ACTIVE = re.compile(r"[.@](?=\w)|<(?=\S)|&(?=[#\w])|:(?=/)|\](?=[(:\[])")
_UNDECIDED = ".@<&:]"


class Stream(NamedTuple):
    ts: str
    shown: int = 0
    """How many of the answer's characters it has."""
    check: int = 0
    """Of the last of them, to notice when the model starts again."""

    @classmethod
    def parse(cls, message: str) -> Self:
        ts, *numbers = message.split("/")
        return cls(ts, *map(int, numbers))

    def __str__(self) -> str:
        return "/".join(map(str, self))

    def grown(self, activity: Activity) -> tuple[str, "Stream"]:
        """The Markdown to append, and the stream that has it."""
        text = activity.preview[: max(MAX_CHARS - activity.skipped, 0)].rstrip(_UNDECIDED)
        known = self.shown - activity.skipped
        if known < _CHECKED_CHARS and activity.skipped:
            new = f" … {text}"  # Frames were dropped, and the text between them is not here.
        elif known <= len(text) and _check(text[:known]) == self.check:
            new = text[known:]
        else:
            new = f"\n\n{text}"
        if not text or not new:
            return "", self
        grown = Stream(self.ts, activity.skipped + len(text), _check(text))
        return _ACTIVE.sub("\\g<0>\u2060", new), grown


def _check(text: str) -> int:
    return crc32(text[-_CHECKED_CHARS:].encode(errors="replace"))
