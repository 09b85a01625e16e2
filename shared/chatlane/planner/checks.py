"""Finds what is wrong, or probably not meant, between the parts of a bot."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from chatlane.planner.definition import PRIORITIES, Governance
from chatlane.planner.ladder import Situation, decide
from chatlane.planner.registry import FAMILIES
from chatlane.planner.validation import PlanError, suggest

if TYPE_CHECKING:
    from chatlane.planner.bot import Bot


def _governed(bot: "Bot") -> Iterator[tuple[str, Governance]]:
    yield from ((f"component {name!r}", c) for name, c in bot.components.items())
    yield from ((f"MCP server {name!r}", server) for name, server in bot.mcp.items())
    yield from ((f"knowledge {name!r}", folder) for name, folder in bot.knowledge.items())
    yield from ((f"builtin {name!r}", rules) for name, rules in bot.builtin.items())


def check_topics(bot: "Bot") -> None:
    for name in bot.topics:
        if name in FAMILIES:
            raise PlanError(f"topic {name!r} has the name of a family. Rename it.")
    for where, governed in _governed(bot):
        for name in governed.topics:
            if name not in bot.topics:
                cure = suggest(name, bot.topics) if bot.topics else "Declare it under topics."
                raise PlanError(f"{where}: topics names {name!r}, which is not declared. {cure}")


def find_warnings(bot: "Bot", families: Iterable[str]) -> Iterator[str]:
    situations = [Situation(family=family) for family in families]
    for entry in bot.registry:
        if not entry.topics and all(decide(entry, s).action != "include" for s in situations):
            yield (
                f"No message can select component {entry.id!r}. "
                'Give it topics, requiredWhen or defaultAction "include".'
            )
    used: set[str] = set()
    for where, governed in _governed(bot):
        used.update(governed.topics)
        if both := sorted(set(governed.required_when) & set(governed.safe_to_omit_when)):
            yield f"The {where} is both required and safe to omit for {both[0]}: it is sent."
        if governed.budget_priority not in (None, *PRIORITIES):
            yield f"The {where} has a budgetPriority outside 1 to 10: the default is used."
    for name in sorted(bot.topics.keys() - used):
        yield f"Topic {name!r} selects nothing. Name it in a component's topics."
