"""Reading a platform's JSON, in which one malformed item must not sink the rest."""

import json
from typing import Any, TypeVar

import msgspec
import structlog

T = TypeVar("T")

log = structlog.get_logger()


def decoded(data: Any, kind: type[T], **facts: object) -> T | None:
    """None, and a line in the log with the `facts`, if `data` is not a `kind`.

    Platforms stray from their documentation, so a number may be a string, and null counts as
    absent. Any other wrong field refuses the item, which could mean something else without it.
    """
    try:
        text = _encoded(data)
        try:
            return msgspec.json.decode(text, type=kind, strict=False)
        except msgspec.ValidationError:
            return msgspec.convert(json.loads(text, object_hook=_without_nulls), kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        log.warning("Skipped a malformed item", kind=kind.__name__, reason=str(error), **facts)
        return None


def decoded_json(text: str | bytes, kind: type[T]) -> T | None:
    """`decoded`, for an item that is still text. Raises `ValueError` if that is no JSON."""
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except msgspec.DecodeError:
        return decoded(json.loads(text), kind)


def _encoded(data: Any) -> bytes:
    try:
        return msgspec.json.encode(data)
    except UnicodeEncodeError:  # Half a surrogate pair could not be stored, so it is replaced.
        return json.dumps(data, ensure_ascii=False).encode(errors="replace")


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
