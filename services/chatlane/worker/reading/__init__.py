"""Turns the files that users send into text or images for the model."""

from chatlane.worker.reading.reader import Reader

__all__ = ["Reader"]
