"""What a feature can add to the bot: commands, tools, context, timed jobs and Redis keys."""

from chatlane.extension.commands import Command, CommandContext, Notice
from chatlane.extension.context import ChatLease, ContextRequest, ContextSource, Role, TurnContext
from chatlane.extension.features import Feature, Job, Registry
from chatlane.extension.search import Found, Passage, SearchRequest, SearchSource
from chatlane.extension.tools import Tool, ToolError, ToolOutput, ToolSpec, ToolUse, typed_tool

__all__ = [
    "ChatLease",
    "Command",
    "CommandContext",
    "ContextRequest",
    "ContextSource",
    "Feature",
    "Found",
    "Job",
    "Notice",
    "Passage",
    "Registry",
    "Role",
    "SearchRequest",
    "SearchSource",
    "Tool",
    "ToolError",
    "ToolOutput",
    "ToolSpec",
    "ToolUse",
    "TurnContext",
    "typed_tool",
]
