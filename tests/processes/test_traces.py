import subprocess
import sys

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.redis_server import free_port
from tests.waiting import eventually


class Collector:
    """Receives OTLP over HTTP, and reads it with OpenTelemetry's own schema."""

    def __init__(self):
        self.port, self.spans, self.bodies = free_port(), [], b""

    async def receive(self, request):
        assert request.headers["x-team"] == "tea"
        self.bodies += (body := await request.read())
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return web.Response(content_type="application/x-protobuf")

    def named(self, start):
        return sorted(
            (span for span in self.spans if span.name.startswith(start)),
            key=lambda span: span.start_time_unix_nano,
        )


@pytest.fixture
async def collector():
    server, app = Collector(), web.Application()
    app.router.add_post("/v1/traces", server.receive)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", server.port).start()
    yield server
    await runner.cleanup()


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


async def test_one_trace_follows_a_message_and_holds_none_of_its_text(
    deployment, collector, telegram, model, tmp_path
):
    (tmp_path / ".env").write_text(
        f"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:{collector.port}\n"
        "OTEL_EXPORTER_OTLP_HEADERS=x-team=tea\nOTEL_BSP_SCHEDULE_DELAY=100\n"
    )
    for service in ("ingest", "worker", "sender"):
        await deployment.start(service)
    ada = telegram.user("Ada")
    model.will_call("remember", {"fact": "likes oolong"}, also=[("forget_memory", {"oolong": 1})])
    model.will_say("Noted: oolong.")
    ada.says("I like oolong")
    await ada.sees("Noted", timeout=90)
    await eventually(lambda: len(collector.spans) >= 7)

    [accept], [turn], [send] = map(collector.named, ("accept", "invoke_agent", "send telegram"))
    calls, (saved, failed) = collector.named("chat "), collector.named("execute_tool")
    assert {span.trace_id for span in collector.spans} == {accept.trace_id}
    assert turn.parent_span_id == accept.span_id
    assert {span.parent_span_id for span in (*calls, saved, failed, send)} == {turn.span_id}
    assert attributes(turn)["gen_ai.conversation.id"] == f"telegram:{ada.id}"
    assert [attributes(call)["gen_ai.usage.input_tokens"] > 0 for call in calls] == [True, True]
    assert attributes(saved)["gen_ai.tool.name"] == "remember"
    assert attributes(failed)["error.type"] == "ToolError"
    assert b"oolong" not in collector.bodies


def test_without_an_address_nothing_of_opentelemetry_is_imported():
    code = (
        "import sys, chatlane.worker.service; from chatlane import environment, tracing;"
        "tracing.start_tracing(environment.Environment({'OTEL_SERVICE_NAME': 'x'}));"
        "print(*sys.modules)"
    )
    assert "opentelemetry" not in subprocess.check_output([sys.executable, "-c", code], text=True)
