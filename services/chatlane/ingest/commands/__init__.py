"""Commands never wait in the inbox, so they work while every worker is busy or down."""

from chatlane.adapter import CommandInfo
from chatlane.ingest.call import Command
from chatlane.ingest.commands.context import CONTEXT
from chatlane.ingest.commands.help import HELP
from chatlane.ingest.commands.new import NEW
from chatlane.ingest.commands.start import START
from chatlane.ingest.commands.status import STATUS
from chatlane.ingest.commands.stop import STOP

COMMANDS: dict[str, Command] = {
    command.name: command for command in (STOP, NEW, STATUS, CONTEXT, HELP, START)
}
MENU = [CommandInfo(c.name, c.description) for c in COMMANDS.values() if c.in_menu]
