"""What keeps processes quick to start."""

import subprocess
import sys

import click

from chatlane.cli.main import main

HELP = """
import sys
from chatlane.cli.main import main
main(["--help"], standalone_mode=False, terminal_width=200)
assert not [name for name in sys.modules if name.startswith("chatlane.cli.commands.")]
"""


def test_help_describes_every_command_without_importing_any():
    shown = subprocess.check_output([sys.executable, "-c", HELP], text=True)
    context = click.Context(main)
    for name in main.list_commands(context):
        assert main.get_command(context, name).get_short_help_str(180) in shown


def test_a_documents_process_does_not_load_the_worker():
    code = "import sys, chatlane.documents.process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"asyncio", "chatlane.settings"}.intersection(loaded)
