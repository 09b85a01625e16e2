"""Reading a platform's JSON, in which one malformed item must not sink the rest."""

import json
from typing import Any, TypeVar

import msgspec
import structlog

T = TypeVar("T")

log = structlog.get_logger()


def decoded(data: Any, kind: type[T], **facts: object) -> T | None:
    """None, and a line in the log with the `facts`, if `data` is not a `kind`."""
    try:
        # Encoding replaces half a surrogate pair, which could not be stored.
        text = json.dumps(data, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        log.warning("Skipped a malformed item", kind=kind.__name__, reason=str(error), **facts)
        return None
