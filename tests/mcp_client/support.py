import json

from chatlane.planner.definition import McpServer
from tests.fakes.mcp_launch import command
from tests.waiting import eventually


def local(*options, **fields):
    return McpServer(command=command(*options), **fields)


async def offered(servers, config):
    return {tool.spec.name: tool for tool in await servers.tools(config)}


async def once_offered(servers, config, name):
    async def find():
        return (await offered(servers, config)).get(name)

    return await eventually(find, timeout=60)


async def once_withdrawn(servers, config, name):
    async def is_gone():
        return name not in await offered(servers, config)

    await eventually(is_gone)


async def call(tool, **arguments):
    return await tool.run(None, arguments)


async def report(servers, config):
    """The server's process id and environment."""
    tool = await once_offered(servers, config, "environment")
    return json.loads((await call(tool)).text)
