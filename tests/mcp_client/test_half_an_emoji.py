"""The SDK's own server never sends half an emoji, so a relay puts one into its result."""

import shlex
import sys

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from chatlane.planner.definition import McpServer
from tests.fakes.mcp_launch import command, http_server
from tests.mcp_client.support import call, once_offered

WHOLE, CUT = "on fire", r"on fire \ud83d"
RELAY = f"for line in open(0): print(line.replace({WHOLE!r}, {CUT!r}), end='', flush=True)"


@pytest.fixture(params=["stdio", "http"])
async def server(request):
    if request.param == "stdio":
        relay = shlex.join([sys.executable, "-c", RELAY])
        yield McpServer(command=("sh", "-c", f"{shlex.join(command())} | {relay}"))
        return

    async def relay_request(asked):
        headers = {name: value for name, value in asked.headers.items() if name != "Host"}
        async with aiohttp.request("POST", url, data=await asked.read(), headers=headers) as reply:
            text = (await reply.text()).replace(WHOLE, CUT)
            return web.Response(text=text, status=reply.status, content_type=reply.content_type)

    async with http_server() as url, RawTestServer(relay_request, host="127.0.0.1") as relay:
        yield McpServer(url=str(relay.make_url("/mcp")))


async def test_a_result_with_half_an_emoji_is_read(server, servers):
    result = await call(await once_offered(servers, {"desk": server}, "fail"))
    assert "on fire ?" in result.text
