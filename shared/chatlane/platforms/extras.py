"""Platforms whose client library is an install extra."""

from importlib.util import find_spec

from chatlane.errors import SetupError


def require_extra(extra: str, module: str, setting: str) -> None:
    if find_spec(module) is None:
        raise SetupError(
            f"{setting} is set, but the {extra} extra is not installed. "
            f"Install it with: pip install 'chatlane[{extra}]'"
        )
