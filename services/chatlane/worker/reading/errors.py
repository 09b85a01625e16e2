"""Why a file cannot be read."""

from chatlane.documents.document import UnreadableError

__all__ = ["UnreadableError"]
