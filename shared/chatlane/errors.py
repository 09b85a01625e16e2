"""Errors that reach the operator."""


class SetupError(Exception):
    """Start-up cannot go on. The message is one line that names the cause and the cure."""
