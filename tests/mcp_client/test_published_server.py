"""The published mcp-server-time, which uv installs in an environment of its own."""

import json
import subprocess

import pytest
from uv import find_uv_bin

from chatlane.planner.definition import McpServer
from tests.mcp_client.support import call, offered


# The older one is built on the first generation of the SDK, and speaks the older protocol.
@pytest.fixture(params=[("mcp-server-time==2026.10.19",), ("mcp-server-time==2025.9.25", "mcp<2")])
def program(request, tmp_path):
    uv = find_uv_bin()
    subprocess.run([uv, "venv", "--quiet", tmp_path], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "-p", tmp_path, *request.param], check=True)
    return str(tmp_path / "bin" / "mcp-server-time")


async def test_it_converts_a_time(servers, program):
    tools = await offered(servers, {"time": McpServer(command=(program,), env={"TZ": "UTC"})})
    assert tools.keys() == {"get_current_time", "convert_time"}
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    answer = await call(tools["convert_time"], time="09:00", **zones)
    assert "T18:00:00+09:00" in json.loads(answer.text)["target"]["datetime"]
    assert (await call(tools["get_current_time"], timezone="Middle/Earth")).is_error
