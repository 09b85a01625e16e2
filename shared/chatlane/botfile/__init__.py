"""Reads a bot file, and keeps up with edits to it."""

from chatlane.botfile.reader import load_bot
from chatlane.botfile.watcher import BotFile

__all__ = ["BotFile", "load_bot"]
