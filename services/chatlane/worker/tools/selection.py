"""The tools on offer in one turn, and the `load` tool, which makes a planner's miss recoverable."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from chatlane.extension import Tool, ToolError
from chatlane.planner import TurnPlan
from chatlane.worker.models.base import ToolSpec
from chatlane.worker.tools.registry import LOAD, Assistant

LOAD_NAME = "load"
MOST_NAMED_PER_SERVER = 8
"""A larger server is listed by its own name, or its list would cost what the plan has saved."""
_LOAD_SCHEMA = {
    "type": "object",
    "properties": {"names": {"type": "array", "items": {"type": "string"}}},
    "required": ["names"],
}


class LoadList:
    """What a plan left out. Tools that this user may not use are deferred, and so not in it."""

    def __init__(self, assistant: Assistant, omitted: tuple[str, ...]) -> None:
        self.ids_by_name: dict[str, list[str]] = {}
        servers: dict[str, list[Tool]] = {}
        listed = []
        for name in omitted:
            component = assistant.bot.components[name]
            if tool := assistant.tools.get(name):
                servers.setdefault(tool.group, []).append(tool)
                self.ids_by_name[tool.spec.name] = [name]
            elif component.type in ("skill", "tool", "memory") and name not in assistant.per_turn:
                self.ids_by_name[name] = [name]
                about = component.summary or component.title
                listed.append(f"{name} ({about})" if about else name)
        for server, tools in servers.items():
            self.ids_by_name.setdefault(server, []).extend(tool.component.id for tool in tools)
            if len(tools) <= MOST_NAMED_PER_SERVER:
                listed += [tool.spec.name for tool in tools]
            else:
                listed.append(f"{server} ({len(tools)} tools, such as {tools[0].spec.name})")
        description = f"Load skills or tools, only if this message needs them: {', '.join(listed)}"
        self.spec = ToolSpec(LOAD_NAME, description, _LOAD_SCHEMA) if listed else None


_load_list = lru_cache(maxsize=256)(LoadList)


class ToolSelection:
    """The tools that one turn offers the model, and those that it may still load."""

    def __init__(self, assistant: Assistant, plan: TurnPlan) -> None:
        self._assistant = assistant
        self._load_list = _load_list(assistant, plan.omitted)
        self._selected = plan.selected
        self._permitted = (*plan.selected, *plan.omitted)
        self.load_spec = self._load_list.spec if LOAD.id in plan.selected else None
        self.loaded: dict[str, None] = {}

    def specs(self) -> tuple[ToolSpec, ...]:
        tools = self._assistant.tools
        names = dict.fromkeys((*self._selected, *self.loaded))
        specs = [tools[name].spec for name in names if name in tools and name in self._permitted]
        return (*specs, self.load_spec) if self.load_spec else tuple(specs)

    def find(self, name: str) -> Tool:
        """A model that knows a tool's name from an earlier turn need not load it first."""
        tool = self._assistant.by_name.get(name)
        if tool is None or tool.component.id not in self._permitted:
            raise ToolError(f"There is no tool called {name} that can be used here.")
        return tool

    def look_up(self, arguments: dict[str, Any]) -> tuple[str, list[str]]:
        """What a call to `load` gives: text for the model, and the components to add."""
        given = arguments.get("names")
        names = [str(name) for name in given] if isinstance(given, list) else [str(given)]
        known = self._load_list.ids_by_name
        ids = list(dict.fromkeys(found for name in names for found in known.get(name, ())))
        lines = [*self._describe(ids), *(f"Cannot load {n}." for n in names if n not in known)]
        return "\n\n".join(lines), ids

    def _describe(self, ids: Iterable[str]) -> Iterable[str]:
        for name in ids:
            tool = self._assistant.tools.get(name)
            yield (
                f"Loaded {tool.spec.name}."
                if tool
                else self._assistant.bot.components[name].section
            )
