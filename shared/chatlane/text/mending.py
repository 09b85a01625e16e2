"""JSON from a program that cut an emoji in half, as JavaScript's `slice` does."""

import json


def mended_json(data: str | bytes | bytearray) -> bytes:
    """With "?" for each half character, which strict parsers refuse. Raises `ValueError`."""
    text = data if isinstance(data, str) else data.decode(errors="surrogateescape")
    try:
        return json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace")
    except RecursionError:
        raise ValueError("The JSON is nested too deeply") from None
