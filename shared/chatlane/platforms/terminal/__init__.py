"""A chat on standard input and output, behind `chatlane chat`."""

from chatlane.platforms.terminal.adapter import CHANNEL, USER, TerminalAdapter

__all__ = ["CHANNEL", "USER", "TerminalAdapter"]
