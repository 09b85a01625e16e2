from chatlane.ingest.call import Call, Command


async def show_help(call: Call) -> None:
    lines = [f"/{command.name} - {command.description}" for command in call.desk.menu]
    await call.say("\n".join(["Write to me and I will answer. You can also use:", "", *lines]))


HELP = Command("help", "List the commands", show_help)
