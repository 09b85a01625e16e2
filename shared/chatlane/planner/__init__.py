"""Chooses the context that each message needs. Deterministic; no Redis and no network."""

from chatlane.planner.bot import Bot
from chatlane.planner.core import plan
from chatlane.planner.definition import (
    BotComponent,
    Conversation,
    DetachedComponent,
    Knowledge,
    McpServer,
    Topic,
)
from chatlane.planner.inputs import Signals
from chatlane.planner.result import Plan
from chatlane.planner.telegram import Governed, derive_signals, govern_update
from chatlane.planner.turn import Stats, TurnPlan, carry_over
from chatlane.planner.validation import PlanError

__all__ = [
    "Bot",
    "BotComponent",
    "Conversation",
    "DetachedComponent",
    "Governed",
    "Knowledge",
    "McpServer",
    "Plan",
    "PlanError",
    "Signals",
    "Stats",
    "Topic",
    "TurnPlan",
    "carry_over",
    "derive_signals",
    "govern_update",
    "plan",
]
