"""Commands never wait in the inbox, so they work while every worker is busy or down."""

from chatlane.adapter import CommandInfo
from chatlane.ingest.call import Command
from chatlane.ingest.commands.context import CONTEXT
from chatlane.ingest.commands.forget import FORGET
from chatlane.ingest.commands.help import HELP
from chatlane.ingest.commands.listen import LISTEN
from chatlane.ingest.commands.memory import MEMORY
from chatlane.ingest.commands.model import MODEL
from chatlane.ingest.commands.new import NEW
from chatlane.ingest.commands.reminders import REMINDERS
from chatlane.ingest.commands.start import START
from chatlane.ingest.commands.status import STATUS
from chatlane.ingest.commands.stop import STOP
from chatlane.ingest.commands.timezone import TIMEZONE
from chatlane.ingest.commands.usage import USAGE

EVERYDAY = (STOP, NEW, MEMORY, REMINDERS, STATUS, USAGE)
OCCASIONAL = (CONTEXT, MODEL, TIMEZONE, LISTEN, FORGET, HELP, START)
COMMANDS: dict[str, Command] = {command.name: command for command in (*EVERYDAY, *OCCASIONAL)}
MENU = [CommandInfo(c.name, c.description) for c in COMMANDS.values()]
