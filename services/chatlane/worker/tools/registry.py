"""The bot file, extended with every tool and source of context."""

from collections.abc import Iterable
from dataclasses import replace

from chatlane.botfile import BotFile
from chatlane.extension import Registry, Tool
from chatlane.planner import Bot, DetachedComponent
from chatlane.worker.tools.mcp import McpServers

LOAD = DetachedComponent(id="builtin.load", type="scaffold", body="-")


class Assistant:
    """All that a turn can draw on. It is built once for each bot file and list of tools."""

    def __init__(self, bot: Bot, registry: Registry, served: Iterable[Tool]) -> None:
        governed = [
            replace(t, component=bot.governed(t.group, t.component)) for t in registry.tools
        ]
        self.tools = {tool.component.id: tool for tool in (*governed, *served)}
        self.by_name = {tool.spec.name: tool for tool in self.tools.values()}
        self.sources = registry.context
        # Their size differs from turn to turn, so the plan is given their real cost afterwards.
        per_turn = [bot.governed(source.group, source.component) for source in self.sources]
        per_turn.append(bot.governed("load", LOAD))
        self.per_turn = {component.id for component in per_turn}
        self.bot = bot.extended([*(tool.component for tool in self.tools.values()), *per_turn])
        trusted_only = {name for name, tool in self.tools.items() if tool.audience == "trusted"}
        self._for_guests = self.bot.tool_ids - trusted_only

    def usable_by(self, role: str) -> frozenset[str]:
        return self._for_guests if role == "guest" else self.bot.tool_ids


class ToolRegistry:
    """Keeps the `Assistant` in step with edits to the bot file and with the MCP servers."""

    def __init__(self, bot_file: BotFile, registry: Registry, servers: McpServers) -> None:
        self._bot_file = bot_file
        self._registry = registry
        self._servers = servers
        self._latest: tuple[Bot, tuple[Tool, ...], Assistant] | None = None

    async def assistant(self) -> Assistant:
        bot = self._bot_file.current()
        served = await self._servers.tools(bot.mcp)
        if not (self._latest and self._latest[0] is bot and self._latest[1] is served):
            self._latest = bot, served, Assistant(bot, self._registry, served)
        return self._latest[2]
