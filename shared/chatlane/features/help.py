"""/help."""

from chatlane.extension import Command, CommandContext, Feature


async def show_help(context: CommandContext) -> str:
    lines = [f"/{command.name} - {command.description}" for command in context.menu]
    return "\n".join(["Write to me and I will answer. You can also use:", "", *lines])


FEATURE = Feature("help", commands=[Command("help", "List the commands", show_help)])
