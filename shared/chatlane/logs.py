"""One log format for chatlane and its libraries, with secrets removed."""

import functools
import logging
import sys
import time
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec
import structlog
from structlog.typing import EventDict, WrappedLogger

from chatlane.environment import Environment
from chatlane.secrets import redact

COLOURS = {"warning": 33, "error": 31, "critical": 31}


class LogSettings(msgspec.Struct, frozen=True):
    format: Annotated[Literal["text", "json"], msgspec.Meta(description="text or json")] = "text"


def configure_logging(level: str, env: Environment) -> None:
    settings = env.read(LogSettings, "CHATLANE_LOG_")
    as_text = functools.partial(_as_text, coloured=sys.stderr.isatty())
    write: Callable[[str, EventDict], str] = _as_json if settings.format == "json" else as_text

    # Three lines are logged for each turn, and structlog's own renderers take three times as long.
    def render(logger: WrappedLogger, method: str, event: EventDict) -> str:
        if "exc_info" in event:
            event = structlog.processors.format_exc_info(logger, method, event)
        level = "error" if method == "exception" else method
        line = write(level, event)
        if "\\" in line:  # Escaping may have disguised a secret.
            line = write(level, {name: _redacted(value) for name, value in event.items()})
        return redact(line)

    structlog.configure(
        processors=[structlog.contextvars.merge_contextvars, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[structlog.contextvars.merge_contextvars],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, render],
        )
    )
    # Below WARNING, client libraries log URLs and request bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)


def inert(text: str) -> str:
    """`text` on one line, with nothing in it that could steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


_encoder = msgspec.json.Encoder(enc_hook=str)


def _as_json(level: str, event: EventDict) -> str:
    record = {"timestamp": _timestamp(), "level": level, **event}
    try:
        return _encoder.encode(record).decode()
    except UnicodeEncodeError:  # A lone surrogate, as in a file name that is not UTF-8.
        return _encoder.encode({name: inert(str(v)) for name, v in record.items()}).decode()


def _as_text(level: str, event: EventDict, coloured: bool) -> str:
    line = str(event["event"])
    for name, value in event.items():
        if name != "event" and name != "exception":
            text = str(value)
            line += f" {name}={text!r}" if " " in text else f" {name}={text}"
    label = f"\x1b[{COLOURS.get(level, 2)}m{level:<7}\x1b[0m" if coloured else level.ljust(7)
    line = f"{_timestamp()} {label} {inert(line)}"
    if "exception" in event:
        line += "".join(f"\n    {inert(row)}" for row in event["exception"].split("\n"))
    return line


def _redacted(value: object) -> object:
    return value if value is None or isinstance(value, int | float) else redact(str(value))


def _timestamp() -> str:
    second, millisecond = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_format_second(second)}.{millisecond:03}Z"


@functools.lru_cache(maxsize=1)
def _format_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
