"""A server's tool as we keep it, without the SDK's types."""

from typing import Any

from msgspec import Struct


class Listed(Struct, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]
    is_read_only: bool


Listing = dict[str, Listed]
"""By the server's own name for each."""
