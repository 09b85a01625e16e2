"""Turns the files that users send into text or images for the model."""

from typing import TYPE_CHECKING

from chatlane.worker.reading.errors import UnreadableError

__all__ = ["Reader", "UnreadableError"]

if TYPE_CHECKING:
    from chatlane.worker.reading.reader import Reader
else:
    # Each document's process imports this package, and the reader would double its start-up.
    def __getattr__(name: str) -> object:
        if name != "Reader":
            raise AttributeError(name)
        from chatlane.worker.reading.reader import Reader

        return Reader
