"""Builds a Document from left to right, keeping its layout tidy and its spans valid."""

from msgspec import Struct

from chatlane.text.document import Document, Span, Style, Table

LINE, PARAGRAPH = 1, 2
"""Breaks, as numbers of newlines."""

# Deeper levels share a margin: they would not fit a phone, and would cost depth × lines.
MAX_MARGIN = 16


class _Styled(Struct, gc=False):
    """A span under way. It starts at the first text written in it."""

    style: Style
    detail: str
    start: int | None = None
    end: int = 0


class Writer:
    """A Document in the making, with the styles and indents that are open at its end."""

    def __init__(self) -> None:
        self.length = 0
        self.visible_pieces = 0
        """Goes up whenever more than whitespace is written."""
        self._pieces: list[str] = []
        self._styled: list[_Styled] = []
        self._open: list[_Styled] = []
        self._margins = [""]
        # Breaks and markers wait for text, so that none dangles at the end of a span.
        self._newlines = 0
        self._markers: list[str] = []
        self._at_line_start = True

    def write(self, text: str) -> None:
        if self._at_line_start:
            self._begin_line(self._margins[-1])
        start = self.length
        self.length += len(text)
        self._pieces.append(text)
        for styled in self._open:
            if styled.start is None:
                self._begin(styled, start)
            styled.end = self.length
        if text and not text.isspace():
            self.visible_pieces += 1

    def write_lines(self, text: str) -> None:
        for line in text.splitlines():
            self.write(line)
            self.separate(LINE)

    def write_code(self, text: str) -> None:
        """Telegram allows code in nothing but a quote: emphasis pauses, and a link wins."""
        if self.is_in("link"):
            self.write(text)
            return
        outer = self._open
        quotes = [styled for styled in outer if styled.style == "quote"]
        self._open = [*quotes, _Styled("code", "")]
        self.write(text)
        self._open = [s if s.style == "quote" else _Styled(s.style, s.detail) for s in outer]

    def write_code_block(self, text: str, language: str = "") -> None:
        """Without a margin, so that the code can be copied as it is."""
        if self._markers:
            self.write("")
        self.separate(LINE)
        self._begin_line("")
        self.open("pre", language)
        self.write(text)
        self.close()

    def write_document(self, document: Document) -> None:
        """Copy inline text with its styles."""
        self.write("")
        offset = self.length
        self.write(document.text)
        self._styled += (
            _Styled(span.style, span.detail, offset + span.start, offset + span.end)
            for span in document.spans
        )

    def separate(self, newlines: int) -> None:
        """Put at least this break before the next text, unless a marker is waiting for it."""
        if not self._markers:
            self._at_line_start = True
            if newlines > self._newlines:
                self._newlines = newlines

    def is_in(self, style: Style) -> bool:
        return bool(self._open) and any(styled.style == style for styled in self._open)

    def open(self, style: Style, detail: str = "") -> None:
        self._open.append(_Styled(style, detail))

    def close(self) -> None:
        self._open.pop()

    def indent(self, marker: str, margin: str) -> None:
        """Start the next line with `marker`, and those after it with `margin`."""
        outer = self._margins[-1]
        self._markers.append(marker if self._markers else outer + marker)
        self._margins.append(outer + margin if len(outer) < MAX_MARGIN else outer)

    def dedent(self) -> None:
        if self._markers:
            self.write("")
        self._margins.pop()

    def finish(self, tables: tuple[Table, ...] = ()) -> Document:
        text = "".join(self._pieces).rstrip()
        spans = []
        for styled in self._styled:
            start = styled.start or 0
            covered = text[start : styled.end]
            if not covered or covered.isspace():
                continue
            end = start + len(covered)
            if styled.style not in ("code", "pre", "quote"):
                # Markdown dialects ignore emphasis that starts or ends with a space.
                start, end = end - len(covered.lstrip()), start + len(covered.rstrip())
            spans.append(Span(start, end, styled.style, styled.detail))
        if len(spans) > 1:
            spans.sort(key=lambda span: (span.start, -span.end))
        return Document(text, tuple(spans), tables)

    def _begin_line(self, margin: str) -> None:
        lead = "\n" * self._newlines if self.length else ""
        if self._open and (outer := self._open[0]).style == "quote" and outer.start is None:
            # A quote covers whole lines, so it takes in their margin.
            self._begin(outer, self.length + len(lead))
        if self._markers:
            margin, self._markers = "".join(self._markers), []
        self._pieces.append(lead := lead + margin)
        self.length += len(lead)
        self._newlines = 0
        self._at_line_start = False

    def _begin(self, styled: _Styled, start: int) -> None:
        styled.start = start
        self._styled.append(styled)
