"""An MCP server that offers the tools in a JSON file of names and descriptions."""

import json
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer


def answer(request: str) -> str:
    return request


if __name__ == "__main__":
    server = MCPServer("tools", log_level="ERROR")
    for name, description in json.loads(Path(sys.argv[1]).read_text()).items():
        server.add_tool(answer, name=name, description=description)
    server.run()
