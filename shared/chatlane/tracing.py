"""OpenTelemetry traces. They hold ids and figures, never text. While off, nothing is imported."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import entry_points, version
from typing import TYPE_CHECKING, Literal

import structlog

from chatlane.environment import Environment

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

log = structlog.get_logger()

Attributes = Mapping[str, str | int | bool | Sequence[str]]
Kind = Literal["INTERNAL", "CLIENT", "PRODUCER", "CONSUMER"]

TURNED_ON_BY = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_TRACES_EXPORTER",
)
PROVIDER_NAMES = {
    "azure": "azure.ai.openai",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
"""Where the GenAI conventions' name is not ours."""

_OFF = nullcontext()
_tracer: "Tracer | None" = None


def start_tracing(env: Environment) -> None:
    """As the `OTEL_*` variables say. The SDK sends what is left when the process exits."""
    global _tracer
    variables = env.starting_with("OTEL_")
    names = variables.get("OTEL_TRACES_EXPORTER", "otlp").replace(",", " ").split()
    is_disabled = variables.get("OTEL_SDK_DISABLED", "").lower() == "true" or "none" in names
    if is_disabled or not variables.keys() & TURNED_ON_BY:
        return
    protocol = variables.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    is_grpc = variables.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", protocol) == "grpc"
    names = [f"otlp_proto_{'grpc' if is_grpc else 'http'}" if n == "otlp" else n for n in names]
    exporters = entry_points(group="opentelemetry_traces_exporter")
    if missing := set(names) - exporters.names:
        # These variables are often set for a whole cluster, so they must not stop the bot.
        log.warning(
            f"No traces are sent: the exporter {min(missing)} is not installed. "
            "Install chatlane[otel], and for gRPC also opentelemetry-exporter-otlp-proto-grpc."
        )
        return

    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # The SDK reads only the process's environment, and takes an empty variable for a value.
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
    os.environ.update(variables)
    if "service.name" not in variables.get("OTEL_RESOURCE_ATTRIBUTES", ""):
        os.environ.setdefault("OTEL_SERVICE_NAME", "chatlane")
    # Not the global provider, which libraries would use for spans that may quote users.
    provider = TracerProvider()
    for name in names:
        provider.add_span_processor(BatchSpanProcessor(exporters[name].load()()))
    _tracer = provider.get_tracer("chatlane", version("chatlane"))


def span(
    name: str, attributes: Attributes, kind: Kind = "INTERNAL", *, parent: str | None = None
) -> AbstractContextManager["Span | None"]:
    """Within the current span, or else the `parent` that `traceparent` gave. "" starts a trace."""
    return _span(_tracer, name, attributes, kind, parent) if _tracer else _OFF


def traceparent() -> str | None:
    """Names the current span, for the next service to carry on from."""
    if _tracer is None:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return carrier.get("traceparent")


def mark_failed(current: "Span", error_type: str) -> None:
    from opentelemetry.trace import StatusCode

    current.set_status(StatusCode.ERROR)
    current.set_attribute("error.type", error_type)


@contextmanager
def _span(
    tracer: "Tracer", name: str, attributes: Attributes, kind: Kind, parent: str | None
) -> Iterator["Span"]:
    from opentelemetry.trace import SpanKind
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier = {"traceparent": parent}
    context = None if parent is None else TraceContextTextMapPropagator().extract(carrier)
    # An error's message can quote a user, so only its type is recorded.
    with tracer.start_as_current_span(
        name,
        context,
        SpanKind[kind],
        attributes,
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Exception as error:
            mark_failed(current, type(error).__name__)
            raise
