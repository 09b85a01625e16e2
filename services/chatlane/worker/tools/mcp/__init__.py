"""Tools from the MCP servers that the bot file names."""

from chatlane.worker.tools.mcp.link import check_server
from chatlane.worker.tools.mcp.servers import McpServers

__all__ = ["McpServers", "check_server"]
