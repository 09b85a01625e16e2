"""Why a file cannot be read."""


class UnreadableError(Exception):
    """The message is for the user, and completes "I could not read report.pdf: "."""
