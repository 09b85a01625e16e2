"""Why a file cannot be read."""

REFUSED = 3
"""The exit status with which the extracting process prints a reason instead of the text."""


class UnreadableError(Exception):
    """The message is for the user, and completes "I could not read report.pdf: "."""
