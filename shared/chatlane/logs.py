"""One log format for chatlane and its libraries, with secrets removed."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from chatlane.secrets import redact


def configure_logging(level: str) -> None:
    renderer = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), pad_event_to=0)

    def render(logger: WrappedLogger, method: str, event: EventDict) -> str:
        return redact(renderer(logger, method, event))

    processors: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*processors, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=processors,
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, render],
        )
    )
    # Below WARNING, client libraries log URLs and request bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
