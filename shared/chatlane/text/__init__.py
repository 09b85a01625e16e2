"""A reply's text, parsed once and split by one algorithm.

A platform supplies only its way of measuring a chunk, and its rendering of the spans.
"""

from chatlane.text.document import Document, Formula, Span, Style, Table
from chatlane.text.markdown import document_of, parse_markdown
from chatlane.text.splitting import split
from chatlane.text.spoilers import with_spoilers
from chatlane.text.utf16 import utf16_length, utf16_spans

__all__ = [
    "Document",
    "Formula",
    "Span",
    "Style",
    "Table",
    "document_of",
    "parse_markdown",
    "split",
    "utf16_length",
    "utf16_spans",
    "with_spoilers",
]
