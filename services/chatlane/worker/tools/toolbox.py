"""The bot file, extended with every tool and with the context that a chat brings along."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from chatlane.botfile import BotFile
from chatlane.planner import Bot, DetachedComponent
from chatlane.planner.registry import Families
from chatlane.worker.tools.base import Tool
from chatlane.worker.tools.mcp import McpServers

FACTS = "builtin.facts"
SUMMARY = "builtin.summary"
TALK = "builtin.group-talk"
LOAD = "builtin.load"

_GREETINGS: Families = ("simple_greeting",)
# Their size differs from turn to turn, so the plan is given their real cost afterwards.
PER_TURN = {
    "memory": DetachedComponent(
        id=FACTS, type="memory", body="-", default_action="include", safe_to_omit_when=_GREETINGS
    ),
    "summary": DetachedComponent(
        id=SUMMARY, type="history", body="-", safe_to_omit_when=_GREETINGS
    ),
    "talk": DetachedComponent(id=TALK, type="history", body="-"),
    "load": DetachedComponent(id=LOAD, type="scaffold", body="-"),
}


class Kit:
    """What a turn can draw on. It is built once for each bot file and list of tools."""

    def __init__(self, bot: Bot, built_ins: Iterable[Tool], served: Iterable[Tool]) -> None:
        governed = [replace(t, component=bot.governed(t.server, t.component)) for t in built_ins]
        self.tools = {tool.component.id: tool for tool in (*governed, *served)}
        self.by_name = {tool.spec.name: tool for tool in self.tools.values()}
        per_turn = [bot.governed(group, component) for group, component in PER_TURN.items()]
        self.bot = bot.extended([*(tool.component for tool in self.tools.values()), *per_turn])
        self.summarises = self.bot.components[SUMMARY].default_action != "defer"
        trusted_only = {name for name, tool in self.tools.items() if tool.audience == "trusted"}
        self._for_guests = self.bot.tool_ids - trusted_only

    def usable_by(self, role: str) -> frozenset[str]:
        return self._for_guests if role == "guest" else self.bot.tool_ids


class Toolbox:
    def __init__(
        self, bot_file: BotFile, built_ins: Mapping[str, Sequence[Tool]], servers: McpServers
    ) -> None:
        """`built_ins` are grouped under the names that a bot file's `builtin` table uses."""
        self._bot_file = bot_file
        self._built_ins = [
            replace(tool, server=group) for group, tools in built_ins.items() for tool in tools
        ]
        self._servers = servers
        self._latest: tuple[Bot, tuple[Tool, ...], Kit] | None = None

    async def kit(self) -> Kit:
        bot = self._bot_file.current()
        served = await self._servers.tools(bot.mcp)
        if not (self._latest and self._latest[0] is bot and self._latest[1] is served):
            self._latest = bot, served, Kit(bot, self._built_ins, served)
        return self._latest[2]
