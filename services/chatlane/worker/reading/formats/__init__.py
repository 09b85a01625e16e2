"""Each module's `read(data, max_chars)` yields a file's text, for as long as more is wanted."""

UNSUPPORTED = (
    "I cannot open this type of file. Send it as a PDF, a Word file (.docx), or text such as CSV."
)
TOO_LARGE = "it unpacks to far more than I can read. Send a smaller part of it."
LOCKED = "it is protected by a password. Send a copy without one."
