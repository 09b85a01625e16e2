import asyncio

import pytest

from chatlane.extension import ToolError
from chatlane.planner.definition import McpServer
from tests.fakes.mcp_launch import TOOL_COUNT, http_server
from tests.mcp_client.support import call, local, offered, once_offered
from tests.waiting import eventually


@pytest.fixture(params=["stdio", "stdio --legacy", "http", "http --legacy"])
async def config(request, notes):
    transport, *options = *request.param.split(), "--page", "4"
    if transport == "stdio":
        yield {"desk": local(*options, env={"NOTES_FILE": str(notes)})}
        return
    async with http_server(*options, "--token", "tracker-secret-1", notes=notes) as url:
        yield {"desk": McpServer(url=url, bearer_token_env="TRACKER_TOKEN")}


async def test_a_servers_life_on_each_transport_and_protocol(servers, config, notes):
    first = await servers.tools(config)
    tools = await offered(servers, config)
    assert len(tools) == TOOL_COUNT
    add, write = tools["add"], tools["write_note"]
    assert (add.group, add.audience, add.component.id) == ("desk", "trusted", "mcp.desk.add")
    assert (add.needs_approval, write.needs_approval) == (False, True)

    assert (await call(add, a=2, b=3)).text == "5"
    await call(write, text="milk")
    assert notes.read_text() == "milk\n"
    failure = await call(tools["fail"])
    assert failure.is_error and "on fire" in failure.text
    assert len((await call(tools["huge"])).text) == 2_000_000
    (picture,) = (await call(tools["picture"], padding=3_000_000)).files
    assert (picture.name, picture.data[:4]) == ("picture-1.png", b"\x89PNG")

    slow = asyncio.create_task(call(tools["slow_write"], text="tea", seconds=600))
    await eventually(lambda: "tea" in notes.read_text())
    assert (await call(add, a=1, b=1)).text == "2"
    slow.cancel()
    await eventually(lambda: "cancelled" in notes.read_text())
    assert await servers.tools(dict(config)) is first

    await call(tools["grow"], name="plus")
    async with asyncio.timeout(40):  # Sooner than the routine check would find it.
        plus = await once_offered(servers, config, "plus")
    assert (await call(plus, a=4, b=4)).text == "8"

    with pytest.raises(ToolError, match="may have run"):
        await call(tools["crash"])
