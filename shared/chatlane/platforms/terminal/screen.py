"""Writes replies to a terminal or a pipe."""

import re
import shutil
import sys

import click
import wcwidth

from chatlane.messages import Reply
from chatlane.text import Document, document_of

# A model's text must not be able to move the cursor, retitle the window or set the clipboard.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
ERASE_LINE = "\r\x1b[K"
STYLES = {
    "bold": ("\x1b[1m", "\x1b[22m"),
    "italic": ("\x1b[3m", "\x1b[23m"),
    "quote": ("\x1b[3m", "\x1b[23m"),
    "strike": ("\x1b[9m", "\x1b[29m"),
    "code": ("\x1b[36m", "\x1b[39m"),
    "pre": ("\x1b[36m", "\x1b[39m"),
}


class Screen:
    def __init__(self) -> None:
        self.is_terminal = sys.stdout.isatty()
        self._has_status = False

    def render(self, reply: Reply) -> str:
        """A pipe gets the Markdown as it was written."""
        if self.is_terminal:
            text = _styled(document_of(reply).unlink(lambda url: False)) + "\n"
        else:
            text = _printable(reply.text)
        extras = [f"{button.label}: {button.command}" for button in reply.buttons]
        return "\n".join([text, *map(_printable, extras)])

    def write(self, text: str) -> None:
        self.status("")
        click.echo(text, color=True)

    def prompt(self) -> None:
        self.status("")
        click.echo("> ", nl=False, err=True)

    def status(self, text: str) -> None:
        """One line that the next output replaces."""
        if not self.is_terminal or not (text or self._has_status):
            return
        columns = shutil.get_terminal_size().columns - 1
        line = _printable(" ".join(text.split()))[-columns:]
        while wcwidth.wcswidth(line) > columns:
            line = line[1:]
        click.echo(ERASE_LINE + click.style(line, dim=True), nl=False)
        self._has_status = bool(text)


def _printable(text: str) -> str:
    return CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _styled(document: Document) -> str:
    marks = [
        (position, code)
        for span in document.spans
        for position, code in zip((span.start, span.end), STYLES[span.style], strict=True)
    ]
    pieces, done = [], 0
    for position, code in sorted(marks, key=lambda mark: mark[0]):
        pieces += [_printable(document.text[done:position]), code]
        done = position
    return "".join([*pieces, _printable(document.text[done:])])
